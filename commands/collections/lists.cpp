// The list commands that push, read, or edit by position or value.
#include <algorithm>
#include <vector>

#include "commands/collections/arguments.h"
#include "commands/collections/groups.h"
#include "commands/collections/list_ends.h"
#include "commands/collections/members.h"

namespace mayfly::collections {
namespace {

template <Direction kFrom, DbView::IfMissing kIfMissing>
void push(Call& call) {
  Edit<List> list{call.db(), call.arg(1), kIfMissing};
  if (call.refuse_wrong_type(list)) return;
  if (!list) return call.reply().integer(0);
  list.change(push_event(kFrom))->push(kFrom, call.args().subspan(2));
  call.reply().count(list->view().size());
}

std::optional<std::size_t> position_of(std::int64_t index, const List& list) {
  if (index < 0) index += static_cast<std::int64_t>(list.size());
  const auto position = static_cast<std::size_t>(index);
  return index >= 0 && position < list.size() ? std::optional{position} : std::nullopt;
}

// Gives `found` the index of each item equal to `wanted`, until it returns false.
void find_each(const List& list, RankRange range, Direction direction, std::string_view wanted,
               FunctionRef<bool(std::size_t)> found) {
  std::size_t passed = 0;
  list.visit_while(range, direction, [&](std::string_view item) {
    ++passed;
    if (item != wanted) return true;
    return found(direction == Direction::forward ? range.first + passed - 1 : range.end - passed);
  });
}

void lindex(Call& call) {
  const auto list = call.db().read<List>(call.arg(1));
  if (call.refuse_wrong_type(list)) return;
  if (!list) return call.reply().null();
  const auto index = call.integer_arg(2);
  if (!index) return;
  const auto position = position_of(*index, *list);
  position ? call.reply().bulk(list->at(*position)) : call.reply().null();
}

void lset(Call& call) {
  auto list = call.db().edit<List>(call.arg(1));
  if (call.refuse_wrong_type(list)) return;
  if (!list) return call.reply().error(kNoSuchKey);
  const auto index = call.integer_arg(2);
  if (!index) return;
  const auto position = position_of(*index, list->view());
  if (!position) return call.reply().error("ERR index out of range");
  list.change({EventClass::list, "lset"})->replace(*position, call.arg(3));
  call.reply().ok();
}

void linsert(Call& call) {
  const auto side = end_arg(call, 2, {"before", "after"});
  if (!side) return;
  auto list = call.db().edit<List>(call.arg(1));
  if (call.refuse_wrong_type(list)) return;
  if (!list) return call.reply().integer(0);
  std::optional<std::size_t> pivot;
  find_each(list->view(), list->view().all(), Direction::forward, call.arg(3), [&](std::size_t i) {
    pivot = i;
    return false;
  });
  if (!pivot) return call.reply().integer(-1);
  list.change({EventClass::list, "linsert"})
      ->insert(*side == Direction::forward ? *pivot : *pivot + 1, call.arg(4));
  call.reply().count(list->view().size());
}

void lrange(Call& call) {
  const auto indexes = index_range_args(call, 2);
  if (!indexes) return;
  const auto list = call.db().read<List>(call.arg(1));
  if (call.refuse_wrong_type(list)) return;
  if (!list) return call.reply().array(0);
  const RankRange range = indexes->within(list->size());
  call.reply().array(range.size());
  reply_items(call.reply(), *list, range, Direction::forward);
}

void ltrim(Call& call) {
  const auto indexes = index_range_args(call, 2);
  if (!indexes) return;
  auto list = call.db().edit<List>(call.arg(1));
  if (call.refuse_wrong_type(list)) return;
  if (list) {
    const RankRange kept = indexes->within(list->view().size());
    auto change = list.change({EventClass::list, "ltrim"});
    change.announce_anyway();
    // The tail goes first, so that the ranks of the head still hold.
    change->erase({kept.end, list->view().size()});
    change->erase({0, kept.first});
  }
  call.reply().ok();
}

void lrem(Call& call) {
  const auto most = signed_count_arg(call, 2);
  if (!most) return;
  auto list = call.db().edit<List>(call.arg(1));
  if (call.refuse_wrong_type(list)) return;
  if (!list) return call.reply().integer(0);
  std::vector<std::size_t> matches;
  find_each(list->view(), list->view().all(), most->direction(), call.arg(3), [&](std::size_t i) {
    matches.push_back(i);
    return matches.size() != most->size;
  });
  // Matches are erased from the back, so that the other indexes hold, and neighbours go together.
  if (!most->negative) std::ranges::reverse(matches);
  {
    auto change = list.change({EventClass::list, "lrem"});
    for (auto match = matches.begin(); match != matches.end();) {
      RankRange run{*match, *match + 1};
      while (++match != matches.end() && *match + 1 == run.first) --run.first;
      change->erase(run);
    }
  }
  call.reply().count(matches.size());
}

// A count or a length of 0 is no limit.
struct Search {
  SignedCount rank{1};
  std::optional<std::size_t> count;
  std::size_t max_length = 0;
};

std::optional<Search> search_args(Call& call) {
  Search search;
  for (std::size_t i = 3; i < call.argc(); i += 2) {
    if (i + 1 == call.argc()) return refuse(call, kSyntaxError);
    if (call.arg_is(i, "rank")) {
      const auto rank = signed_count_arg(call, i + 1);
      if (!rank) return std::nullopt;
      if (rank->size == 0) {
        return refuse(call,
                      "ERR RANK can't be zero: use 1 to start from the first match, 2 from the "
                      "second ... or use negative to start from the end of the list");
      }
      search.rank = *rank;
    } else if (call.arg_is(i, "count")) {
      search.count = count_arg(call, i + 1, "ERR COUNT can't be negative");
      if (!search.count) return std::nullopt;
    } else if (call.arg_is(i, "maxlen")) {
      const auto length = count_arg(call, i + 1, "ERR MAXLEN can't be negative");
      if (!length) return std::nullopt;
      search.max_length = *length;
    } else {
      return refuse(call, kSyntaxError);
    }
  }
  return search;
}

void lpos(Call& call) {
  const auto search = search_args(call);
  if (!search) return;
  const auto list = call.db().read<List>(call.arg(1));
  if (call.refuse_wrong_type(list)) return;
  const std::size_t position = call.reply().position();
  std::size_t seen = 0;
  std::size_t given = 0;
  if (list) {
    const Direction direction = search->rank.direction();
    const std::size_t length = search->max_length == 0 ? list->size() : search->max_length;
    const RankRange range = list->all().slice(direction, 0, length);
    find_each(*list, range, direction, call.arg(2), [&](std::size_t i) {
      if (++seen < search->rank.size) return true;
      call.reply().count(i);
      return ++given != search->count.value_or(1);
    });
  }
  if (search->count) return call.reply().array_since(position, given);
  if (given == 0) call.reply().null();
}

constexpr Command kRows[] = {
    {.name = "lindex",
     .run = lindex,
     .arity = 3,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key index",
     .summary = "Reads the item at an index, which counts from the end if negative."},
    {.name = "linsert",
     .run = linsert,
     .arity = 5,
     .flags = kWrite | kDenyOom,
     .keys = kOneKey,
     .needs = kNeedsToInsert,
     .syntax = "key BEFORE|AFTER pivot element",
     .summary = "Puts an item next to the first one that equals the pivot."},
    {.name = "llen",
     .run = reply_size<List>,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .needs = kNeedsNoRights,
     .syntax = "key",
     .summary = "Counts a list's items."},
    {.name = "lpos",
     .run = lpos,
     .arity = -3,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key element [RANK rank] [COUNT count] [MAXLEN length]",
     .summary = "Finds where an item is in a list."},
    {.name = "lpush",
     .run = push<Direction::forward, DbView::IfMissing::create>,
     .arity = -3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = kOneKey,
     .needs = kNeedsToInsert,
     .syntax = "key element [element ...]",
     .summary = "Puts each item in turn at the front of a list."},
    {.name = "lpushx",
     .run = push<Direction::forward, DbView::IfMissing::leave>,
     .arity = -3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = kOneKey,
     .needs = kNeedsToInsert,
     .syntax = "key element [element ...]",
     .summary = "Like LPUSH, but never creates the list."},
    {.name = "lrange",
     .run = lrange,
     .arity = 4,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key start stop",
     .summary = "Reads the items from one index to another."},
    {.name = "lrem",
     .run = lrem,
     .arity = 4,
     .flags = kWrite,
     .keys = kOneKey,
     .needs = kNeedsToErase,
     .syntax = "key count element",
     .summary = "Removes equal items: the first few, the last few if negative, or all if 0."},
    {.name = "lset",
     .run = lset,
     .arity = 4,
     .flags = kWrite | kDenyOom,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key index element",
     .summary = "Replaces the item at an index."},
    {.name = "ltrim",
     .run = ltrim,
     .arity = 4,
     .flags = kWrite,
     .keys = kOneKey,
     .needs = kNeedsToErase,
     .syntax = "key start stop",
     .summary = "Keeps only the items from one index to another."},
    {.name = "rpush",
     .run = push<Direction::backward, DbView::IfMissing::create>,
     .arity = -3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = kOneKey,
     .needs = kNeedsToInsert,
     .syntax = "key element [element ...]",
     .summary = "Puts each item in turn at the back of a list."},
    {.name = "rpushx",
     .run = push<Direction::backward, DbView::IfMissing::leave>,
     .arity = -3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = kOneKey,
     .needs = kNeedsToInsert,
     .syntax = "key element [element ...]",
     .summary = "Like RPUSH, but never creates the list."},
};

}  // namespace

std::span<const Command> list_commands() { return kRows; }

}  // namespace mayfly::collections
