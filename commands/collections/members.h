// What hashes, sets and sorted sets do alike: count, remove, sample and scan their members.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "commands/call.h"
#include "common/event.h"

namespace mayfly::collections {

// For the `differs` of a command that `reply_random_members` serves.
inline constexpr std::string_view kRepeatsAreLimited =
    "A negative count is refused if it asks for more than 10 million elements or about 512 MB.";

template <typename T>
void reply_size(Call& call) {
  const auto found = call.db().read<T>(call.arg(1));
  if (call.refuse_wrong_type(found)) return;
  call.reply().count(found ? found->size() : 0);
}

// key member [member ...]
template <typename T>
void remove_members(Call& call, Event event) {
  auto value = call.db().edit<T>(call.arg(1));
  if (call.refuse_wrong_type(value)) return;
  std::size_t removed = 0;
  if (value) {
    auto change = value.change(event);
    for (const auto member : call.args().subspan(2)) removed += change->erase(member) ? 1 : 0;
  }
  call.reply().count(removed);
}

// These are for Hash, Set and SortedSet.

// Visits `count` different members, which must not be more than there are. Each choice of members
// is equally likely.
template <typename T>
void sample_distinct(const T& value, std::size_t count, Random& random, ElementVisitor visit);

// key [count [WITHVALUES|WITHSCORES]]
template <typename T>
void reply_random_members(Call& call);

// key cursor [MATCH pattern] [COUNT count] [NOVALUES]
template <typename T>
void reply_scan(Call& call);

// Writes a member with its score or, with `with_scores` false, alone.
class ScoredReply {
 public:
  ScoredReply(Reply& reply, bool with_scores, std::size_t size);
  void operator()(const Element& element) const;

 private:
  Reply& reply_;
  bool with_scores_;
};

}  // namespace mayfly::collections
