// The sorted-set commands that read, count, copy or remove a range.
#include "commands/collections/groups.h"
#include "commands/collections/members.h"
#include "commands/collections/zset_interval.h"

namespace mayfly::collections {
namespace {

// What a command's name says about its range. Its options may say the rest.
struct Form {
  std::optional<By> by;
  std::optional<Direction> direction;
  bool stores = false;
};

struct Query {
  Interval interval;
  Direction direction;
  Limit limit;
  bool with_scores;

  RankRange within(const SortedSet& zset) const {
    return limit.of(interval.within(zset), direction);
  }
};

std::optional<Query> query_args(Call& call, Form form) {
  const std::size_t interval_at = form.stores ? 3 : 2;
  bool with_scores = false;
  std::optional<Limit> limit = Limit{};
  for (std::size_t i = interval_at + 2; i < call.argc(); ++i) {
    if (!form.stores && call.arg_is(i, "withscores")) {
      with_scores = true;
    } else if (call.arg_is(i, "limit") && i + 2 < call.argc()) {
      limit = limit_args(call, i + 1);
      if (!limit) return std::nullopt;
      i += 2;
    } else if (!form.direction && call.arg_is(i, "rev")) {
      form.direction = Direction::backward;
    } else if (!form.by && call.arg_is(i, "bylex")) {
      form.by = By::name;
    } else if (!form.by && call.arg_is(i, "byscore")) {
      form.by = By::score;
    } else {
      return refuse(call, kSyntaxError);
    }
  }
  const By by = form.by.value_or(By::rank);
  const Direction direction = form.direction.value_or(Direction::forward);
  if (by == By::rank && limit->count != -1) {
    return refuse(call,
                  "ERR syntax error, LIMIT is only supported in combination with either BYSCORE "
                  "or BYLEX");
  }
  if (by == By::name && with_scores) {
    return refuse(call, "ERR syntax error, WITHSCORES not supported in combination with BYLEX");
  }
  const auto interval = Interval::parse(call, interval_at, by, direction);
  if (!interval) return std::nullopt;
  return Query{*interval, direction, by == By::rank ? Limit{} : *limit, with_scores};
}

void reply_range(Call& call, const Form& form) {
  const auto query = query_args(call, form);
  if (!query) return;
  const auto zset = call.db().read<SortedSet>(call.arg(1));
  if (call.refuse_wrong_type(zset)) return;
  if (!zset) return call.reply().array(0);
  const RankRange range = query->within(*zset);
  const ScoredReply write{call.reply(), query->with_scores, range.size()};
  zset->for_each(range, query->direction, write);
}

void zrange(Call& call) { reply_range(call, {}); }

template <By kBy, Direction kDirection>
void fixed_range(Call& call) {
  reply_range(call, {kBy, kDirection});
}

void zrangestore(Call& call) {
  const auto query = query_args(call, {.stores = true});
  if (!query) return;
  const auto zset = call.db().read<SortedSet>(call.arg(2));
  if (call.refuse_wrong_type(zset)) return;
  auto result = call.db().new_value<SortedSet>(call.arg(1));
  if (zset) {
    const RankRange range = query->within(*zset);
    result->expect(range.size());
    zset->for_each(range, Direction::forward,
                   [&](const Element& each) { result->set(each.name, each.score); });
  }
  call.reply().count(result->view().size());
  result.store({EventClass::zset, "zrangestore"});
}

template <By kBy>
void count_range(Call& call) {
  const auto interval = Interval::parse(call, 2, kBy);
  if (!interval) return;
  const auto zset = call.db().read<SortedSet>(call.arg(1));
  if (call.refuse_wrong_type(zset)) return;
  call.reply().count(zset ? interval->within(*zset).size() : 0);
}

template <By kBy>
void remove_range(Call& call) {
  const auto interval = Interval::parse(call, 2, kBy);
  if (!interval) return;
  auto zset = call.db().edit<SortedSet>(call.arg(1));
  if (call.refuse_wrong_type(zset)) return;
  const RankRange range = zset ? interval->within(zset->view()) : RankRange{};
  call.reply().count(range.size());
  if (range.size() == 0) return;
  zset.change({EventClass::zset, call.command().name})->erase(range);
}

constexpr Command kRows[] = {
    {.name = "zcount",
     .run = count_range<By::score>,
     .arity = 4,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = "key min max",
     .summary = "Counts the members between two scores."},
    {.name = "zlexcount",
     .run = count_range<By::name>,
     .arity = 4,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = "key min max",
     .summary = "Counts the members between two names, where all scores are equal."},
    {.name = "zrange",
     .run = zrange,
     .arity = -4,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count] [WITHSCORES]",
     .summary = "Reads the members between two ranks, scores or names."},
    {.name = "zrangebylex",
     .run = fixed_range<By::name, Direction::forward>,
     .arity = -4,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key min max [LIMIT offset count]",
     .summary = "The older form of ZRANGE with BYLEX."},
    {.name = "zrangebyscore",
     .run = fixed_range<By::score, Direction::forward>,
     .arity = -4,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key min max [WITHSCORES] [LIMIT offset count]",
     .summary = "The older form of ZRANGE with BYSCORE."},
    {.name = "zrangestore",
     .run = zrangestore,
     .arity = -5,
     .flags = kWrite | kDenyOom,
     .keys = kTwoKeys,
     .needs = kNeedsToStore,
     .syntax = "destination source start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count]",
     .summary = "Like ZRANGE, but writes the result to a key."},
    {.name = "zremrangebylex",
     .run = remove_range<By::name>,
     .arity = 4,
     .flags = kWrite,
     .keys = kOneKey,
     .needs = kNeedsToErase,
     .syntax = "key min max",
     .summary = "Removes the members between two names, where all scores are equal."},
    {.name = "zremrangebyrank",
     .run = remove_range<By::rank>,
     .arity = 4,
     .flags = kWrite,
     .keys = kOneKey,
     .needs = kNeedsToErase,
     .syntax = "key start stop",
     .summary = "Removes the members between two ranks."},
    {.name = "zremrangebyscore",
     .run = remove_range<By::score>,
     .arity = 4,
     .flags = kWrite,
     .keys = kOneKey,
     .needs = kNeedsToErase,
     .syntax = "key min max",
     .summary = "Removes the members between two scores."},
    {.name = "zrevrange",
     .run = fixed_range<By::rank, Direction::backward>,
     .arity = -4,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key start stop [WITHSCORES]",
     .summary = "The older form of ZRANGE with REV."},
    {.name = "zrevrangebylex",
     .run = fixed_range<By::name, Direction::backward>,
     .arity = -4,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key max min [LIMIT offset count]",
     .summary = "The older form of ZRANGE with BYLEX REV."},
    {.name = "zrevrangebyscore",
     .run = fixed_range<By::score, Direction::backward>,
     .arity = -4,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key max min [WITHSCORES] [LIMIT offset count]",
     .summary = "The older form of ZRANGE with BYSCORE REV."},
};

}  // namespace

std::span<const Command> zset_range_commands() { return kRows; }

}  // namespace mayfly::collections
