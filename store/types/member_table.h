// The hash table of a large hash, set or sorted set.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "common/function_ref.h"
#include "common/random.h"
#include "store/record.h"
#include "store/types/chunk.h"

namespace mayfly {

// A name and its value in an allocation of their own, which only `relocate` moves.
class MemberNode {
 public:
  std::string_view name() const { return {start(), name_size_}; }
  std::string_view value() const { return {start() + name_size_, value_size_}; }
  char* writable_value() { return const_cast<char*>(value().data()); }

 private:
  friend class MemberTable;

  const char* start() const { return reinterpret_cast<const char*>(this + 1); }
  std::size_t byte_size() const { return sizeof *this + name_size_ + value_size_; }

  std::uint32_t name_size_ = 0;
  std::uint32_t value_size_ = 0;
};

// Maps names to values by linear hashing, so it grows and shrinks a bucket at a time. A bucket is
// one chunk that holds about eight short members whole, and a pointer for each long one. So a short
// member costs neither an allocation nor a pointer. Any change invalidates views of short members.
class MemberTable {
 public:
  using Visitor = FunctionRef<void(const Element&)>;

  explicit MemberTable(std::uint64_t seed);
  MemberTable(const MemberTable&) = delete;
  MemberTable& operator=(const MemberTable&) = delete;
  ~MemberTable();

  std::uint64_t seed() const { return seed_; }
  std::size_t size() const { return size_; }
  // What it has allocated, without itself.
  std::size_t memory() const { return memory_ + capacity_memory(pages_); }

  std::optional<std::string_view> find(std::string_view name) const;
  // Every member is equally likely. The table must not be empty.
  Element random(Random& random) const;
  // Visits a bucket or two, and returns the next cursor, which is 0 at the end. A member that is
  // present from the first call to the last is visited, and only once if nothing changes.
  std::uint64_t scan(std::uint64_t cursor, Visitor visit) const;
  void for_each(Visitor visit) const;

  // Where a name comes in an order that keeps each bucket's members together, whatever the size.
  std::uint64_t place_of(std::string_view name) const;
  // Visits the members of a few buckets, from `place` on in that order. Returns the place after
  // them, or nothing at the end.
  std::optional<std::uint64_t> visit_from(std::uint64_t place, Visitor visit) const;

  // Adds or overwrites, and returns whether the name is new.
  bool put(std::string_view name, std::string_view value);
  // The name's node, made with `value` if the name is new, and whether it is. For a table that
  // `put` is never used on.
  std::pair<MemberNode*, bool> emplace_node(std::string_view name, std::string_view value);
  // `name` may view the member itself.
  bool erase(std::string_view name);
  // See LargeValue::relocate. `moved` is given each node's copy while the original is still there.
  std::uint64_t relocate(std::uint64_t cursor, FunctionRef<void(const MemberNode&)> moved);

 private:
  class Record;

  static constexpr std::size_t kPageBuckets = 256;

  const Chunk& bucket(std::size_t i) const { return pages_[i / kPageBuckets][i % kPageBuckets]; }
  Chunk& bucket(std::size_t i) { return pages_[i / kPageBuckets][i % kPageBuckets]; }
  std::size_t bucket_of(std::uint64_t hash) const;
  void for_each_in(std::size_t bucket, Visitor visit) const;

  MemberNode* make_node(std::string_view name, std::string_view value);
  void free_node(MemberNode* node);
  char* add_record(Chunk& chunk, std::size_t size);
  void remove_record(Chunk& chunk, Record record);
  void push_bucket(Chunk chunk);
  Chunk pop_bucket();
  void split_if_crowded();
  void merge_while_sparse();

  std::vector<std::vector<Chunk>> pages_;
  std::uint64_t seed_;
  std::size_t bucket_count_ = 0;
  std::size_t size_ = 0;
  std::size_t memory_ = 0;
  std::size_t fullest_ = 0;  // No bucket has more members than this.
};

}  // namespace mayfly
