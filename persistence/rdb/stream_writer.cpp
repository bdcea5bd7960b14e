#include "persistence/rdb/stream_writer.h"

#include <algorithm>
#include <bit>

#include "common/numbers.h"
#include "common/overloaded.h"
#include "persistence/rdb/output.h"

namespace mayfly::rdb {
namespace {

namespace part = stream_part;

void put_byte(ByteBuffer& out, std::uint64_t bits) {
  put_fixed(out, static_cast<std::uint8_t>(bits));
}

void put_raw_id(ByteBuffer& out, StreamId id) {
  put_fixed(out, __builtin_bswap64(id.ms));
  put_fixed(out, __builtin_bswap64(id.sequence));
}

void put_id(ByteBuffer& out, StreamId id) {
  put_length(out, id.ms);
  put_length(out, id.sequence);
}

void put_count(ByteBuffer& out, std::int64_t count) {
  put_length(out, static_cast<std::uint64_t>(count));
}

}  // namespace

void StreamWriter::begin(bool has_extras) {
  has_extras_ = has_extras;
  base_.reset();
}

void StreamWriter::add(const StreamPart& part) {
  const Overloaded put{[&](const part::Nodes& nodes) { put_length(out_, nodes.count); },
                       [&](const part::Node& node) {
                         end_node();
                         base_ = node.base;
                         entries_ = item_count_ = 0;
                         items_.truncate(0);
                       },
                       [&](const part::Entry& entry) { add_entry(entry); },
                       [&](const part::Summary& summary) {
                         end_node();
                         items_.clear();
                         put_length(out_, summary.counters.length);
                         put_id(out_, summary.counters.last_id);
                         put_id(out_, summary.counters.first_id);
                         put_id(out_, summary.counters.max_deleted_id);
                         put_count(out_, summary.counters.entries_added);
                         put_length(out_, summary.groups);
                       },
                       [&](const part::Group& group) {
                         put_string(out_, group.name);
                         put_id(out_, group.progress.last_id);
                         put_count(out_, group.progress.entries_read.value_or(-1));
                         put_length(out_, group.pending);
                       },
                       [&](const part::Pending& pending) {
                         put_raw_id(out_, pending.id);
                         put_fixed(out_, pending.delivered_at);
                         put_count(out_, pending.deliveries);
                       },
                       [&](const part::Consumers& consumers) { put_length(out_, consumers.count); },
                       [&](const part::Consumer& consumer) {
                         put_string(out_, consumer.name);
                         put_fixed(out_, consumer.seen_at);
                         put_fixed(out_, consumer.active_at);
                         put_length(out_, consumer.owned);
                       },
                       [&](const part::Owned& owned) { put_raw_id(out_, owned.id); },
                       [&](const part::Releases& releases) { put_length(out_, releases.count); },
                       [&](const part::Released& released) { put_raw_id(out_, released.id); },
                       [&](const part::Producers& producers) {
                         put_length(out_, producers.window.seconds);
                         put_length(out_, producers.window.messages);
                         put_length(out_, producers.count);
                       },
                       [&](const part::Producer& producer) {
                         put_string(out_, producer.name);
                         put_length(out_, producer.messages);
                       },
                       [&](const part::Message& message) {
                         put_string(out_, message.name);
                         put_id(out_, message.id);
                       },
                       [&](const part::Tallies& tallies) {
                         put_length(out_, tallies.messages);
                         put_length(out_, tallies.repeats);
                       }};
  std::visit(put, part.held);
}

// StreamReader::unpack describes a node's items.
void StreamWriter::add_entry(const part::Entry& entry) {
  const std::size_t count = entry.fields.size() / 2;
  if (entries_++ == 0) {
    names_.resize(count);
    put_number(count);
    for (std::size_t i = 0; i < count; ++i) put_text(names_[i] = entry.fields[2 * i]);
    put_number(0);
  }
  bool shares_names = count == names_.size();
  for (std::size_t i = 0; shares_names && i < count; ++i) {
    shares_names = names_[i] == entry.fields[2 * i];
  }
  const std::uint64_t items_before = item_count_;
  put_number(shares_names ? kStreamEntrySharesNames : 0);
  put_number(entry.id.ms - base_->ms);
  put_number(entry.id.sequence - base_->sequence);
  if (!shares_names) put_number(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (!shares_names) put_text(entry.fields[2 * i]);
    put_text(entry.fields[2 * i + 1]);
  }
  put_number(item_count_ - items_before);
}

void StreamWriter::end_node() {
  if (!base_) return;
  // A file of Redis's can have a node whose entries were all deleted. It has no names.
  for (int i = 0; entries_ == 0 && i < 2; ++i) put_number(0);
  // The counts of live and deleted entries are made last, and go first.
  const std::size_t counts_at = items_.size();
  put_number(entries_);
  put_number(0);

  constexpr std::size_t kFraming = sizeof(std::uint32_t) + sizeof(std::uint16_t) + 1;
  put_length(out_, 2 * sizeof(std::uint64_t));
  put_raw_id(out_, *base_);
  put_length(out_, items_.size() + kFraming);
  put_fixed(out_, static_cast<std::uint32_t>(items_.size() + kFraming));
  put_fixed(out_, static_cast<std::uint16_t>(std::min<std::uint64_t>(item_count_, UINT16_MAX)));
  out_.append(items_.view().substr(counts_at));
  out_.append(items_.view().substr(0, counts_at));
  put_byte(out_, 0xff);
  base_.reset();
}

void StreamWriter::put_number(std::uint64_t number) {
  const std::size_t start = items_.size();
  const bool negative = static_cast<std::int64_t>(number) < 0;
  const auto bits = static_cast<std::size_t>(std::bit_width(negative ? ~number : number)) + 1;
  if (number < 0x80) {
    put_byte(items_, number);
  } else if (bits <= 13) {
    put_byte(items_, 0xc0 | (number >> 8 & 0x1f));
    put_byte(items_, number);
  } else {
    const std::size_t width = bits <= 32 ? (bits + 7) / 8 : 8;
    put_byte(items_, width == 8 ? 0xf4 : 0xf1 + width - 2);
    items_.append({reinterpret_cast<const char*>(&number), width});
  }
  end_item(start);
}

void StreamWriter::put_text(std::string_view text) {
  if (const auto number = parse_integer(text.substr(0, 21))) {
    return put_number(static_cast<std::uint64_t>(*number));
  }
  const std::size_t start = items_.size();
  if (text.size() < 0x40) {
    put_byte(items_, 0x80 | text.size());
  } else if (text.size() < 0x1000) {
    put_byte(items_, 0xe0 | text.size() >> 8);
    put_byte(items_, text.size());
  } else {
    put_byte(items_, 0xf0);
    put_fixed(items_, static_cast<std::uint32_t>(text.size()));
  }
  items_.append(text);
  end_item(start);
}

// An item ends with its own size, seven bits to a byte. Redis 7 leads a size with a zero if it
// fills two or more bytes to the last bit, and Redis 8.8 does not.
void StreamWriter::end_item(std::size_t start) {
  const std::uint64_t size = items_.size() - start;
  const std::uint64_t measured = size < 0x80 || has_extras_ ? size : size + 1;
  const int top = (static_cast<int>(std::bit_width(measured)) - 1) / 7 * 7;
  put_byte(items_, size >> top);
  for (int shift = top - 7; shift >= 0; shift -= 7) put_byte(items_, size >> shift | 0x80);
  ++item_count_;
}

}  // namespace mayfly::rdb
