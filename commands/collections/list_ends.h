// What the two files of list commands share.
#pragma once

#include "common/event.h"
#include "common/resp/reply.h"
#include "store/types/list.h"

namespace mayfly::collections {

constexpr Event push_event(Direction from) {
  return {EventClass::list, from == Direction::forward ? "lpush" : "rpush"};
}

constexpr Event pop_event(Direction from) {
  return {EventClass::list, from == Direction::forward ? "lpop" : "rpop"};
}

// Writes the items, with no array around them.
inline void reply_items(Reply& reply, const List& list, RankRange range, Direction direction) {
  list.visit_while(range, direction, [&](std::string_view item) {
    reply.bulk(item);
    return true;
  });
}

}  // namespace mayfly::collections
