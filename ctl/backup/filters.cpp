#include "ctl/backup/filters.h"

#include <algorithm>
#include <limits>

#include "common/glob.h"
#include "common/hash.h"

namespace mayfly::ctl {
namespace {

bool has_unique_names(ValueType type) {
  switch (type) {
    case ValueType::string:
    case ValueType::list:
    case ValueType::stream:
      return false;
    case ValueType::set:
    case ValueType::zset:
    case ValueType::hash:
      break;
  }
  return true;
}

}  // namespace

void Selection::begin(const RecordHeader& header) {
  state_ = State::dropping;
  if ((rule_.db && header.db != *rule_.db) || !glob_matches(rule_.pattern, header.key)) {
    ++unmatched_;
    return;
  }
  if (header.deadline.is_due(rule_.alive_at)) {
    ++expired_;
    return;
  }
  header_ = header;
  header_.deadline = shifted(header.deadline);
  if (!header.has_field_deadlines) return pass();
  key_ = header.key;
  header_.key = key_;
  header_.size = 0;
  state_ = State::awaiting_live_field;
}

void Selection::add(const Element& element) {
  if (state_ == State::dropping || element.deadline.is_due(rule_.alive_at)) return;
  if (state_ == State::awaiting_live_field) pass();
  Element moved = element;
  moved.deadline = shifted(element.deadline);
  next_.add(moved);
}

Status Selection::end() {
  if (state_ == State::awaiting_live_field) ++expired_;
  return state_ == State::passing ? next_.end() : Status{};
}

void Selection::pass() {
  state_ = State::passing;
  ++passed_;
  next_.begin(header_);
}

Deadline Selection::shifted(Deadline deadline) const {
  if (!deadline.is_set()) return deadline;
  return Deadline::after(UnixTime{rule_.shift}, deadline.ms(), 1ms)
      .value_or(Deadline::at_ms(std::numeric_limits<std::int64_t>::max()));
}

void RepeatCheck::begin(const RecordHeader& header) {
  has_members_ = has_unique_names(header.type);
  hashes_.clear();
  next_.begin(header);
}

void RepeatCheck::add(const Element& element) {
  if (has_members_) hashes_.push_back(hash_bytes(element.name, 0));
  next_.add(element);
}

Status RepeatCheck::end() {
  std::ranges::sort(hashes_);
  if (std::ranges::adjacent_find(hashes_) != hashes_.end()) return Error{"a member is repeated"};
  return next_.end();
}

}  // namespace mayfly::ctl
