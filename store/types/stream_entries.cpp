#include "store/types/stream_entries.h"

#include <algorithm>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <utility>

#include "common/check.h"
#include "common/numbers.h"

namespace mayfly {
namespace {

using Fields = StreamNode::Fields;

// A write may copy or move one node, so these bound its cost whatever the settings say.
constexpr std::uint64_t kMaxNodeBytes = std::uint64_t{64} << 10;
constexpr std::uint64_t kMaxNodeEntries = UINT16_MAX;

std::size_t varint_size(std::uint64_t number) {
  return (static_cast<std::size_t>(std::bit_width(number | 1)) + 6) / 7;
}

char* put_varint(char* out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
  *out++ = static_cast<char>(number);
  return out;
}

std::uint64_t take_varint(const char*& in) {
  std::uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    const std::uint64_t byte = static_cast<std::uint8_t>(*in++);
    number |= (byte & 0x7f) << shift;
    if (byte < 0x80) return number;
  }
}

std::string_view take_bytes(const char*& in, std::size_t size) {
  return {std::exchange(in, in + size), size};
}

std::size_t names_size(Fields fields) {
  std::size_t size = varint_size(fields.size() / 2);
  for (std::size_t i = 0; i < fields.size(); i += 2) {
    size += varint_size(fields[i].size()) + fields[i].size();
  }
  return size;
}

char* put_names(char* out, Fields fields) {
  out = put_varint(out, fields.size() / 2);
  for (std::size_t i = 0; i < fields.size(); i += 2) {
    out = std::ranges::copy(fields[i], put_varint(out, fields[i].size())).out;
  }
  return out;
}

// The varint that opens a value.
class ValueTag {
 public:
  explicit ValueTag(std::uint64_t bits) : bits_{bits} {}
  static ValueTag of(std::string_view value) {
    constexpr std::size_t kMaxDigits = 18;  // The two shifts below lose nothing of such a number.
    const auto number = value.size() <= kMaxDigits ? parse_integer(value) : std::nullopt;
    if (!number) return ValueTag{value.size() << 1};
    const auto doubled = static_cast<std::uint64_t>(*number) << 1;
    return ValueTag{(*number < 0 ? ~doubled : doubled) << 1 | 1};
  }

  std::uint64_t bits() const { return bits_; }
  bool is_integer() const { return (bits_ & 1) != 0; }
  std::int64_t integer() const {
    return static_cast<std::int64_t>((bits_ & 2) != 0 ? ~(bits_ >> 2) : bits_ >> 2);
  }
  std::size_t bytes_after() const { return is_integer() ? 0 : bits_ >> 1; }

 private:
  std::uint64_t bits_;
};

std::uint64_t limit_of(std::uint64_t setting, std::uint64_t most) {
  return setting == 0 ? most : std::min(setting, most);
}

bool may_go(const TrimRule& rule, StreamId id, std::uint64_t length) {
  return rule.max_length ? length > *rule.max_length : id < rule.min_id;
}

bool may_go_whole(const TrimRule& rule, const StreamNode& node, std::uint64_t length) {
  return may_go(rule, node.last_appended(), length - node.count() + 1);
}

bool passes_limit(const TrimRule& rule, std::uint64_t count) {
  return rule.limit > 0 && count > rule.limit;
}

}  // namespace

std::size_t StreamEntry::field_count() const {
  const char* in = names_;
  return take_varint(in);
}

void StreamEntry::for_each_text(FunctionRef<void(std::string_view)> visit) const {
  const char* name = names_;
  const char* value = values_;
  for (std::size_t left = take_varint(name); left > 0; --left) {
    const std::size_t size = take_varint(name);
    visit(take_bytes(name, size));
    const ValueTag tag{take_varint(value)};
    tag.is_integer() ? visit(NumberText{tag.integer()})
                     : visit(take_bytes(value, tag.bytes_after()));
  }
}

StreamNode::StreamNode(StreamId first_id, Fields fields, std::size_t room) : key{first_id} {
  const auto size = static_cast<std::uint32_t>(names_size(fields));
  block_ = new_block(std::max(room, sizeof(Block) + size));
  block_->names_size = size;
  block_->size = static_cast<std::uint32_t>(sizeof(Block) + size);
  put_names(at(sizeof(Block)), fields);
}

boost::intrusive_ptr<StreamNode::Block> StreamNode::new_block(std::size_t room) {
  const std::size_t capacity = allocation_size(room);
  MAYFLY_CHECK(capacity <= UINT32_MAX);
  return new (::operator new(capacity)) Block{.capacity = static_cast<std::uint32_t>(capacity)};
}

// Returns where the entry's names or values start, and leaves `names_` null if it has its own.
inline const char* StreamNode::skim(const char* in, StreamEntry& entry) const {
  const std::uint64_t ms = take_varint(in);
  entry.id_ = {key.ms + ms, take_varint(in) + (ms == 0 ? key.sequence : 0)};
  const std::uint64_t size = take_varint(in);
  entry.names_ = (size & 1) != 0 ? nullptr : names();
  entry.end_ = in + (size >> 1);
  return in;
}

void StreamNode::read(const char* in, StreamEntry& entry) const {
  in = skim(in, entry);
  if (entry.names_ == nullptr) {
    entry.names_ = in;
    for (std::size_t left = take_varint(in); left > 0; --left) {
      const std::size_t size = take_varint(in);
      in += size;
    }
  }
  entry.values_ = in;
}

StreamEntry StreamNode::front() const {
  StreamEntry entry;
  read(begin(), entry);
  return entry;
}

bool StreamNode::next(StreamEntry& entry) const {
  if (entry.end_ == end()) return false;
  read(entry.end_, entry);
  return true;
}

std::optional<StreamEntry> StreamNode::at_or_after(StreamId id) const {
  StreamEntry entry;
  for (const char* in = begin(), *stop = end(); in != stop; in = entry.end_) {
    skim(in, entry);
    if (entry.id_ < id) continue;
    read(in, entry);
    return entry;
  }
  return std::nullopt;
}

bool StreamNode::has_names(Fields fields) const {
  const char* in = names();
  if (take_varint(in) != fields.size() / 2) return false;
  for (std::size_t i = 0; i < fields.size(); i += 2) {
    const std::size_t size = take_varint(in);
    if (take_bytes(in, size) != fields[i]) return false;
  }
  return true;
}

void StreamNode::append(StreamId id, Fields fields) {
  const bool own_names = !has_names(fields);
  std::size_t rest = own_names ? names_size(fields) : 0;
  boost::container::small_vector<ValueTag, 16> tags;
  for (std::size_t i = 1; i < fields.size(); i += 2) {
    const ValueTag tag = tags.emplace_back(ValueTag::of(fields[i]));
    rest += varint_size(tag.bits()) + tag.bytes_after();
  }
  const std::uint64_t head[] = {id.ms - key.ms, id.sequence - (id.ms == key.ms ? key.sequence : 0),
                                rest << 1 | (own_names ? 1 : 0)};
  const std::size_t start = size();
  std::size_t grown = start + rest;
  for (const std::uint64_t number : head) grown += varint_size(number);

  if (grown > memory() || is_shared()) reallocate(std::max(grown, 2 * start));
  char* out = at(start);
  for (const std::uint64_t number : head) out = put_varint(out, number);
  if (own_names) out = put_names(out, fields);
  for (std::size_t i = 0; i < tags.size(); ++i) {
    out = put_varint(out, tags[i].bits());
    out = std::copy_n(fields[2 * i + 1].data(), tags[i].bytes_after(), out);
  }
  block_->size = static_cast<std::uint32_t>(grown);
  ++block_->count;
  ++block_->appended;
  block_->last_appended = std::max(block_->last_appended, id);
}

void StreamNode::erase(StreamId id) {
  StreamEntry entry;
  const char* in = begin();
  for (skim(in, entry); entry.id_ != id; skim(in, entry)) in = entry.end_;
  cut(in, entry.end_, 1);
}

void StreamNode::erase_front(std::size_t count) {
  StreamEntry entry;
  entry.end_ = begin();
  for (std::size_t i = 0; i < count; ++i) skim(entry.end_, entry);
  cut(begin(), entry.end_, count);
}

void StreamNode::shrink() {
  if (allocation_size(size()) < memory()) reallocate(size());
}

void StreamNode::reallocate(std::size_t room) {
  auto moved = new_block(room);
  moved->size = block_->size;
  moved->names_size = block_->names_size;
  moved->count = block_->count;
  moved->appended = block_->appended;
  moved->last_appended = block_->last_appended;
  std::copy(names(), end(), reinterpret_cast<char*>(moved.get() + 1));
  block_ = std::move(moved);
}

void StreamNode::cut(const char* from, const char* to, std::size_t count) {
  const auto start = static_cast<std::size_t>(from - at(0));
  const auto removed = static_cast<std::size_t>(to - from);
  if (is_shared()) reallocate(size());
  std::copy(at(start + removed), at(size()), at(start));
  block_->size -= static_cast<std::uint32_t>(removed);
  block_->count = static_cast<std::uint16_t>(block_->count - count);
  if (size() < memory() / 4) shrink();
}

std::optional<StreamEntry> StreamEntries::find(StreamId id) const {
  const auto node = nodes_.at_or_before(id);
  const auto entry = node ? node->at_or_after(id) : std::nullopt;
  return entry && entry->id() == id ? entry : std::nullopt;
}

std::optional<StreamEntry> StreamEntries::back() const {
  if (nodes_.empty()) return std::nullopt;
  const StreamNode& node = nodes_.back();
  StreamEntry entry = node.front();
  while (node.next(entry)) {
  }
  return entry;
}

void StreamEntries::visit_while(StreamIdRange range, Direction direction, Searcher visit) const {
  if (range.first > counters_.last_id) return;
  if (direction == Direction::forward) {
    auto node = nodes_.at_or_before(std::max(range.first, counters_.first_id));
    for (; node; node.next()) {
      auto entry = node->at_or_after(range.first);
      for (bool more = entry.has_value(); more; more = node->next(*entry)) {
        if (entry->id() > range.last || !visit(*entry)) return;
      }
    }
    return;
  }
  // A node can be read only from its front.
  boost::container::small_vector<StreamEntry, 128> run;
  for (auto node = nodes_.at_or_before(range.last); node; node.previous()) {
    run.clear();
    StreamEntry entry = node->front();
    for (bool more = true; more && entry.id() <= range.last; more = node->next(entry)) {
      run.push_back(entry);
    }
    for (auto each = run.rbegin(); each != run.rend(); ++each) {
      if (each->id() < range.first || !visit(*each)) return;
    }
  }
}

std::uint64_t StreamEntries::count_to_trim(const TrimRule& rule) const {
  if (!may_go(rule, counters_.first_id, size())) return 0;
  std::uint64_t count = 0;
  auto node = nodes_.first();
  for (; node && may_go_whole(rule, *node, size() - count); node.next()) {
    if (passes_limit(rule, count + node->count())) return count;
    count += node->count();
  }
  if (!node || rule.whole_nodes) return count;
  StreamEntry entry = node->front();
  for (bool more = true; more && may_go(rule, entry.id(), size() - count); ++count) {
    more = node->next(entry);
  }
  return count;
}

std::vector<StreamId> StreamEntries::ids_to_trim(const TrimRule& rule,
                                                 FunctionRef<bool(StreamId)> spared) const {
  std::vector<StreamId> ids;
  for (auto node = nodes_.first(); node; node.next()) {
    if (passes_limit(rule, ids.size() + node->count())) break;
    const bool is_last = !may_go_whole(rule, *node, size() - ids.size());
    StreamEntry entry = node->front();
    for (bool more = true; more; more = node->next(entry)) {
      if (!may_go(rule, entry.id(), size() - ids.size())) return ids;
      if (!spared(entry.id())) ids.push_back(entry.id());
    }
    if (is_last) break;
  }
  return ids;
}

void StreamEntries::append(StreamId id, Fields fields, StreamNodeLimits limits) {
  const std::uint64_t most_bytes = limit_of(limits.bytes, kMaxNodeBytes);
  // This is about what the entry takes, and errs high, since a node just past 4 KB wastes most.
  std::size_t entry_size = 8;
  for (const std::string_view text : fields) entry_size += text.size() + 1;

  const StreamNode* last = nodes_.empty() ? nullptr : &nodes_.back();
  const bool ended = std::exchange(node_ended_, false);
  if (last != nullptr && !ended && last->size() + entry_size <= most_bytes &&
      last->appended() < limit_of(limits.entries, kMaxNodeEntries)) {
    nodes_.edit(StreamId{last->key}, [&](StreamNode& node) { node.append(id, fields); });
  } else {
    // A node is likely to grow as large as the one before it, so it needs one allocation.
    const std::size_t room = last != nullptr && last->size() <= most_bytes ? last->size() : 0;
    shrink();
    StreamNode node{id, fields, room};
    node.append(id, fields);
    nodes_.insert(std::move(node));
  }
  if (counters_.length++ == 0) counters_.first_id = id;
  counters_.last_id = id;
  counters_.entries_added = one_more(counters_.entries_added);
}

bool StreamEntries::erase(StreamId id) {
  if (!find(id)) return false;
  const auto found = nodes_.at_or_before(id);
  const StreamId key = found->key;
  found->count() == 1 ? nodes_.erase(key)
                      : nodes_.edit(key, [&](StreamNode& node) { node.erase(id); });
  counters_.max_deleted_id = std::max(counters_.max_deleted_id, id);
  note_erased(1);
  return true;
}

void StreamEntries::erase_oldest(std::uint64_t count) {
  for (std::uint64_t left = count; left > 0;) {
    const StreamNode& oldest = nodes_.front();
    const StreamId key = oldest.key;
    if (oldest.count() > left) {
      nodes_.edit(key, [&](StreamNode& node) { node.erase_front(left); });
      break;
    }
    left -= oldest.count();
    nodes_.erase(key);
  }
  note_erased(count);
}

void StreamEntries::set_history(StreamId last_id, StreamId max_deleted_id,
                                std::int64_t entries_added) {
  counters_.last_id = last_id;
  counters_.max_deleted_id = max_deleted_id;
  counters_.entries_added = entries_added;
}

void StreamEntries::shrink() {
  if (nodes_.empty()) return;
  nodes_.edit(StreamId{nodes_.back().key}, [](StreamNode& node) { node.shrink(); });
}

void StreamEntries::note_erased(std::uint64_t count) {
  counters_.length -= count;
  counters_.first_id = nodes_.empty() ? StreamId{} : nodes_.front().front().id();
}

}  // namespace mayfly
