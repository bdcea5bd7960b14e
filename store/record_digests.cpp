#include "store/record_digests.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <initializer_list>
#include <string_view>

#include "common/hash.h"
#include "common/overloaded.h"
#include "store/types/stream_parts.h"

namespace mayfly {
namespace {

static_assert(std::endian::native == std::endian::little, "nodes compare hashes of words' bytes");

using Words = std::initializer_list<std::uint64_t>;

std::string_view bytes_of(const Words& words) {
  return {reinterpret_cast<const char*>(words.begin()), words.size() * sizeof(std::uint64_t)};
}

std::uint64_t word_of(Deadline deadline) {
  return deadline.is_set() ? static_cast<std::uint64_t>(deadline.ms()) : ~std::uint64_t{0};
}

// Adding zero makes -0 and 0 one score, as a compact encoding does.
std::uint64_t hash_of(const Element& element) {
  return hash_bytes(
      bytes_of({hash_bytes(element.name, 0), hash_bytes(element.value, 0),
                std::bit_cast<std::uint64_t>(element.score + 0.0), word_of(element.deadline)}),
      0);
}

}  // namespace

// A running hash, whose result does not depend on where the bytes were divided.
struct RecordHasher::Sequence {
  void add(std::string_view bytes) { XXH3_64bits_update(&state, bytes.data(), bytes.size()); }
  void add(Words words) { add(bytes_of(words)); }

  void add(const StreamPart& part);

  XXH3_state_t state{};
};

// This leaves out how entries are divided into nodes, when consumers were last seen, and the
// tallies of producers, since nodes with the same replication stream can differ in those. It also
// leaves out whatever the extended format says of a stream that does not need that format.
void RecordHasher::Sequence::add(const StreamPart& part) {
  const std::uint64_t kind = part.held.index();
  const auto word = [](std::int64_t number) { return static_cast<std::uint64_t>(number); };
  const auto text = [](std::string_view bytes) { return hash_bytes(bytes, 0); };
  const Overloaded take{
      [&](const stream_part::Entry& entry) {
        add(Words{kind, entry.id.ms, entry.id.sequence, entry.fields.size()});
        for (const std::string_view field : entry.fields) add(Words{text(field)});
      },
      [&](const stream_part::Summary& summary) {
        const StreamCounters& counters = summary.counters;
        add(Words{kind, counters.last_id.ms, counters.last_id.sequence, counters.max_deleted_id.ms,
                  counters.max_deleted_id.sequence, word(counters.entries_added)});
      },
      [&](const stream_part::Group& group) {
        const auto [last_id, entries_read] = group.progress;
        add(Words{kind, text(group.name), last_id.ms, last_id.sequence,
                  word(entries_read.value_or(-1))});
      },
      [&](const stream_part::Pending& pending) {
        add(Words{kind, pending.id.ms, pending.id.sequence, word(pending.delivered_at),
                  word(pending.deliveries)});
      },
      [&](const stream_part::Consumer& consumer) { add(Words{kind, text(consumer.name)}); },
      [&](const stream_part::Owned& owned) { add(Words{kind, owned.id.ms, owned.id.sequence}); },
      [&](const stream_part::Released& entry) { add(Words{kind, entry.id.ms, entry.id.sequence}); },
      [&](const stream_part::Producers& producers) {
        const RepeatWindow& window = producers.window;
        if (window != RepeatWindow{}) add(Words{kind, window.seconds, window.messages});
      },
      [&](const stream_part::Producer& producer) {
        if (producer.messages > 0) add(Words{kind, text(producer.name)});
      },
      [&](const stream_part::Message& message) {
        add(Words{kind, text(message.name), message.id.ms, message.id.sequence});
      },
      [](const auto&) {}};
  std::visit(take, part.held);
}

RecordHasher::RecordHasher() : ordered_{std::make_unique<Sequence>()} {}

RecordHasher::~RecordHasher() = default;

void RecordHasher::begin(const RecordHeader& header) {
  type_ = header.type;
  unordered_ = 0;
  XXH3_64bits_reset(&ordered_->state);
  ordered_->add(Words{header.db, static_cast<std::uint64_t>(type_), word_of(header.deadline),
                      hash_bytes(header.key, 0)});
}

void RecordHasher::add(const Element& element) {
  switch (type_) {
    case ValueType::string:
      ordered_->add(element.name);
      break;
    case ValueType::list:
      ordered_->add(Words{hash_of(element)});
      break;
    case ValueType::stream:
      ordered_->add(*element.stream);
      break;
    case ValueType::set:
    case ValueType::zset:
    case ValueType::hash:
      unordered_ += hash_of(element);
      break;
  }
}

std::uint64_t RecordHasher::finish() {
  ordered_->add(Words{unordered_});
  return XXH3_64bits_digest(&ordered_->state);
}

void RecordDigester::begin(const RecordHeader& header) {
  db_ = header.db;
  record_.begin(header);
}

Status RecordDigester::end() {
  Digest& digest = digests_[db_];
  ++digest.keys;
  digest.sum += record_.finish();
  return {};
}

}  // namespace mayfly
