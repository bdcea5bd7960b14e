// The walks over hashes, sets and sorted sets, whose members a snapshot may give in any order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>

#include "common/byte_buffer.h"
#include "store/large_value.h"
#include "store/types/member_table.h"

namespace mayfly {

// What a walk must remember of the changes ahead of it: the members as they were, to be given out
// of turn, and the names of those that have been written since, to be passed over.
class ChangesAhead {
 public:
  explicit ChangesAhead(std::uint64_t seed) : seed_{seed} {}

  // A member that the walk has yet to reach is about to be changed or removed.
  void keep(const Element& old);
  // A member is about to be written in a place that the walk has yet to reach.
  void note_written(std::string_view name);
  bool was_written(std::string_view name) const { return written_ && written_->find(name); }

  // Adds a few of the kept members. Returns false if there were none.
  bool give_kept(RecordSink& sink);
  std::size_t memory() const { return kept_memory_ + (written_ ? written_->memory() : 0); }

 private:
  std::uint64_t seed_;
  std::deque<ByteBuffer> kept_;
  std::size_t kept_memory_ = 0;
  std::optional<MemberTable> written_;
};

// Goes through a table in the order of MemberTable::place_of, which no resizing disturbs.
class MemberWalk : public LargeValue::Walk {
 public:
  explicit MemberWalk(const MemberTable& table) : table_{table}, changes_{table.seed()} {}

  bool step(RecordSink& sink) final;
  std::size_t memory() const final { return changes_.memory(); }

  void before_write(std::string_view name);
  void before_erase(std::string_view name);

 private:
  // Adds what the table does not hold of a member.
  virtual Element complete(const Element& stored) const { return stored; }
  bool is_ahead(std::string_view name) const { return next_ && table_.place_of(name) >= *next_; }

  const MemberTable& table_;
  ChangesAhead changes_;
  std::optional<std::uint64_t> next_ = 0;  // The first place that it has not passed.
};

}  // namespace mayfly
