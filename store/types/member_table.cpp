#include "store/types/member_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <new>

#include "common/check.h"
#include "common/copy_bytes.h"
#include "common/hash.h"
#include "common/prefetch.h"
#include "store/types/bytes.h"

namespace mayfly {
namespace {

// Members per bucket, on average.
constexpr std::size_t kMostLoad = 8;
constexpr std::size_t kLeastLoad = 3;
// A name and value of more bytes than this go in a node.
constexpr std::size_t kLongestShort = 56;
// With members of this size, one bucket is enough work for a step.
constexpr std::size_t kLongMember = 1024;

// The cursor counts from its highest bit down, so that the buckets which one splits into, or is
// merged with, are next to it in the order.
std::uint64_t next_cursor(std::uint64_t cursor, std::uint64_t mask) {
  const std::uint64_t zeros = ~cursor & mask;
  if (zeros == 0) return 0;
  const std::uint64_t bit = std::bit_floor(zeros);
  return (cursor & (bit - 1)) | bit;
}

std::uint64_t reverse_bits(std::uint64_t word) {
  word = (word & 0x5555555555555555) << 1 | (word >> 1 & 0x5555555555555555);
  word = (word & 0x3333333333333333) << 2 | (word >> 2 & 0x3333333333333333);
  word = (word & 0x0f0f0f0f0f0f0f0f) << 4 | (word >> 4 & 0x0f0f0f0f0f0f0f0f);
  return __builtin_bswap64(word);
}

}  // namespace

// A member in its bucket: a byte of its hash, the record's size, the name's size, and then the name
// and value. In place of those two there may be the address of a node.
class MemberTable::Record {
 public:
  static constexpr std::size_t kHeader = 3;
  static constexpr std::size_t kNodeSize = kHeader + sizeof(void*);

  explicit Record(const char* start) : start_{start} {}

  static std::optional<Record> find(const Chunk& chunk, std::uint64_t hash, std::string_view name) {
    chunk.prefetch();
    for (Record record = first(chunk); record.within(chunk); record = record.next()) {
      if (record.byte(0) == tag_of(hash) && record.name() == name) return record;
    }
    return std::nullopt;
  }

  static void write(char* out, std::uint64_t hash, std::string_view name, std::string_view value) {
    out = write_header(out, hash, kHeader + name.size() + value.size(), name.size());
    copy_bytes(value, copy_bytes(name, out));
  }
  static void write(char* out, std::uint64_t hash, MemberNode* node) {
    bytes::store(write_header(out, hash, kNodeSize, kInNode), node);
  }

  static Record first(const Chunk& chunk) { return Record{chunk.view().data()}; }
  bool within(const Chunk& chunk) const { return start_ != chunk.view().end(); }
  Record next() const { return Record{start_ + size()}; }

  std::string_view view() const { return {start_, size()}; }
  std::size_t size() const { return byte(1); }
  bool in_node() const { return byte(2) == kInNode; }
  MemberNode* node() const { return bytes::load<MemberNode*>(start_ + kHeader); }
  std::string_view name() const {
    return in_node() ? node()->name() : std::string_view{start_ + kHeader, byte(2)};
  }
  std::string_view value() const {
    return in_node() ? node()->value() : std::string_view{name().end(), start_ + size()};
  }
  Element element() const { return {.name = name(), .value = value()}; }

 private:
  static constexpr std::size_t kInNode = UINT8_MAX;

  static std::size_t tag_of(std::uint64_t hash) { return hash >> 56; }
  static char* write_header(char* out, std::uint64_t hash, std::size_t size, std::size_t name) {
    for (const std::size_t field : {tag_of(hash), size, name}) *out++ = static_cast<char>(field);
    return out;
  }
  std::size_t byte(std::size_t i) const { return static_cast<std::uint8_t>(start_[i]); }

  const char* start_;
};

MemberTable::MemberTable(std::uint64_t seed) : seed_{seed} { push_bucket({}); }

MemberTable::~MemberTable() {
  for (std::size_t i = 0; i < bucket_count_; ++i) {
    for (auto record = Record::first(bucket(i)); record.within(bucket(i)); record = record.next()) {
      if (record.in_node()) free_node(record.node());
    }
  }
}

std::size_t MemberTable::bucket_of(std::uint64_t hash) const {
  const std::size_t half = std::bit_floor(bucket_count_);
  const std::size_t index = hash & (2 * half - 1);
  return index < bucket_count_ ? index : index - half;
}

std::optional<std::string_view> MemberTable::find(std::string_view name) const {
  const std::uint64_t hash = hash_bytes(name, seed_);
  const auto record = Record::find(bucket(bucket_of(hash)), hash, name);
  return record ? std::optional{record->value()} : std::nullopt;
}

// Draws among equal buckets of `fullest_` places each, until it hits a place that is taken.
Element MemberTable::random(Random& random) const {
  MAYFLY_CHECK(size_ > 0);
  while (true) {
    const Chunk& chunk = bucket(random.below(bucket_count_));
    std::size_t place = random.below(fullest_);
    if (place >= chunk.count()) continue;
    Record record = Record::first(chunk);
    while (place-- > 0) record = record.next();
    return record.element();
  }
}

std::uint64_t MemberTable::scan(std::uint64_t cursor, Visitor visit) const {
  const std::size_t half = std::bit_floor(bucket_count_);
  for (std::size_t i = cursor & (half - 1); i < bucket_count_; i += half) for_each_in(i, visit);
  return next_cursor(cursor, half - 1);
}

void MemberTable::for_each(Visitor visit) const {
  for (std::size_t i = 0; i < bucket_count_; ++i) for_each_in(i, visit);
}

std::uint64_t MemberTable::place_of(std::string_view name) const {
  return reverse_bits(hash_bytes(name, seed_));
}

// A bucket has the hashes that end in certain bits, and so the places that begin with them. Buckets
// that follow one another so are far apart in memory, which is why several are fetched together.
std::optional<std::uint64_t> MemberTable::visit_from(std::uint64_t place, Visitor visit) const {
  const std::size_t half = std::bit_floor(bucket_count_);
  std::array<const Chunk*, 8> chunks{};
  const std::size_t most = memory_ > size_ * kLongMember ? 1 : chunks.size();
  std::size_t count = 0;
  std::uint64_t next = place;
  bool straddles = false;  // Whether a merge has put members from before `place` in the first.
  do {
    const std::size_t index = bucket_of(reverse_bits(next));
    const bool was_split = index >= half || index + half < bucket_count_;
    const std::uint64_t rest = UINT64_MAX >> (std::countr_zero(half) + (was_split ? 1 : 0));
    straddles |= (next & rest) != 0;
    next = (next | rest) + 1;
    prefetch_line(chunks[count++] = &bucket(index));
  } while (next != 0 && count < most);
  for (std::size_t i = 0; i < count; ++i) chunks[i]->prefetch();
  for (std::size_t i = 0; i < count; ++i) {
    for (auto record = Record::first(*chunks[i]); record.within(*chunks[i]);
         record = record.next()) {
      if (!straddles || place_of(record.name()) >= place) visit(record.element());
    }
  }
  return next != 0 ? std::optional{next} : std::nullopt;
}

void MemberTable::for_each_in(std::size_t index, Visitor visit) const {
  if (index + 1 < bucket_count_) bucket(index + 1).prefetch();
  const Chunk& chunk = bucket(index);
  for (auto record = Record::first(chunk); record.within(chunk); record = record.next()) {
    visit(record.element());
  }
}

bool MemberTable::put(std::string_view name, std::string_view value) {
  const std::uint64_t hash = hash_bytes(name, seed_);
  Chunk& chunk = bucket(bucket_of(hash));
  const auto old = Record::find(chunk, hash, name);
  if (old && old->value().size() == value.size()) {
    copy_bytes(value, const_cast<char*>(old->value().data()));
    return false;
  }
  if (old) remove_record(chunk, *old);
  if (const std::size_t size = name.size() + value.size(); size <= kLongestShort) {
    Record::write(add_record(chunk, Record::kHeader + size), hash, name, value);
  } else {
    Record::write(add_record(chunk, Record::kNodeSize), hash, make_node(name, value));
  }
  split_if_crowded();
  return !old;
}

std::pair<MemberNode*, bool> MemberTable::emplace_node(std::string_view name,
                                                       std::string_view value) {
  const std::uint64_t hash = hash_bytes(name, seed_);
  Chunk& chunk = bucket(bucket_of(hash));
  if (const auto old = Record::find(chunk, hash, name)) return {old->node(), false};
  MemberNode* node = make_node(name, value);
  Record::write(add_record(chunk, Record::kNodeSize), hash, node);
  split_if_crowded();
  return {node, true};
}

bool MemberTable::erase(std::string_view name) {
  const std::uint64_t hash = hash_bytes(name, seed_);
  Chunk& chunk = bucket(bucket_of(hash));
  const auto record = Record::find(chunk, hash, name);
  if (!record) return false;
  remove_record(chunk, *record);
  merge_while_sparse();
  return true;
}

std::uint64_t MemberTable::relocate(std::uint64_t cursor,
                                    FunctionRef<void(const MemberNode&)> moved) {
  if (cursor >= bucket_count_) return 0;
  Chunk& chunk = bucket(cursor);
  chunk = Chunk{chunk};
  for (auto record = Record::first(chunk); record.within(chunk); record = record.next()) {
    if (!record.in_node() || record.node()->byte_size() > kLargestRelocated) continue;
    MemberNode* copy = make_node(record.name(), record.value());
    moved(*copy);
    free_node(record.node());
    bytes::store(const_cast<char*>(record.view().data()) + Record::kHeader, copy);
  }
  return cursor + 1 < bucket_count_ ? cursor + 1 : 0;
}

MemberNode* MemberTable::make_node(std::string_view name, std::string_view value) {
  MAYFLY_CHECK(name.size() <= UINT32_MAX && value.size() <= UINT32_MAX);
  auto* node = new (::operator new(sizeof(MemberNode) + name.size() + value.size())) MemberNode;
  node->name_size_ = static_cast<std::uint32_t>(name.size());
  node->value_size_ = static_cast<std::uint32_t>(value.size());
  copy_bytes(name, const_cast<char*>(node->start()));
  copy_bytes(value, node->writable_value());
  memory_ += allocation_size(node->byte_size());
  return node;
}

void MemberTable::free_node(MemberNode* node) {
  memory_ -= allocation_size(node->byte_size());
  ::operator delete(node);
}

char* MemberTable::add_record(Chunk& chunk, std::size_t size) {
  memory_ -= chunk.memory();
  char* out = chunk.insert(chunk.size(), size);
  memory_ += chunk.memory();
  fullest_ = std::max(fullest_, chunk.count());
  ++size_;
  return out;
}

void MemberTable::remove_record(Chunk& chunk, Record record) {
  if (record.in_node()) free_node(record.node());
  memory_ -= chunk.memory();
  chunk.erase(static_cast<std::size_t>(record.view().data() - chunk.data()), record.size());
  memory_ += chunk.memory();
  --size_;
}

void MemberTable::push_bucket(Chunk chunk) {
  if (bucket_count_++ % kPageBuckets == 0) pages_.emplace_back();
  memory_ += chunk.memory() - capacity_memory(pages_.back());
  pages_.back().push_back(std::move(chunk));
  memory_ += capacity_memory(pages_.back());
}

Chunk MemberTable::pop_bucket() {
  Chunk chunk = std::move(pages_.back().back());
  memory_ -= chunk.memory();
  pages_.back().pop_back();
  if (--bucket_count_ % kPageBuckets == 0) {
    memory_ -= capacity_memory(pages_.back());
    pages_.pop_back();
  }
  return chunk;
}

void MemberTable::split_if_crowded() {
  if (size_ <= bucket_count_ * kMostLoad) return;
  const std::size_t half = std::bit_floor(bucket_count_);
  Chunk& chunk = bucket(bucket_count_ - half);
  memory_ -= chunk.memory();
  for (auto record = Record::first(chunk); record.within(chunk); record = record.next()) {
    if (record.in_node()) prefetch_line(record.node());
  }
  // Brings the records that stay to the front, and cuts the rest off.
  char* boundary = chunk.data();
  std::size_t leaving = 0;
  for (char* at = boundary; at != chunk.view().end();) {
    const Record record{at};
    char* next = at + record.size();
    if ((hash_bytes(record.name(), seed_) & half) != 0) {
      ++leaving;
    } else {
      char staying[Record::kHeader + kLongestShort];
      char* staying_end = std::copy(at, next, staying);
      std::copy_backward(boundary, at, next);
      boundary = std::copy(staying, staying_end, boundary);
    }
    at = next;
  }
  Chunk moved = chunk.split(static_cast<std::size_t>(boundary - chunk.data()), leaving);
  memory_ += chunk.memory();
  push_bucket(std::move(moved));
  bucket(bucket_count_ - std::bit_floor(bucket_count_)).prefetch();
}

void MemberTable::merge_while_sparse() {
  while (bucket_count_ > 1 && size_ < bucket_count_ * kLeastLoad) {
    const Chunk last = pop_bucket();
    Chunk& chunk = bucket(bucket_count_ - std::bit_floor(bucket_count_));
    memory_ -= chunk.memory();
    chunk.append(last.view(), last.count());
    memory_ += chunk.memory();
    fullest_ = std::max(fullest_, chunk.count());
  }
}

}  // namespace mayfly
