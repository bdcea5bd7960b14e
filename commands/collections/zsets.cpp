// The sorted-set commands that work on members by name.
#include <cmath>

#include "commands/collections/arguments.h"
#include "commands/collections/groups.h"
#include "commands/collections/members.h"
#include "common/numbers.h"
#include "store/types/sorted_set.h"

namespace mayfly::collections {
namespace {

struct AddOptions {
  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;
  bool ch = false;
  bool incr = false;
  Args pairs;  // Each score is valid.
  double first_score = 0;

  bool is_conditional() const { return nx || xx || gt || lt; }
  bool allows(std::optional<double> old, double score) const {
    if (!old) return !xx;
    return !nx && !(gt && score <= *old) && !(lt && score >= *old);
  }

  bool* flag_named(std::string_view word) {
    if (equals_ignoring_case(word, "nx")) return &nx;
    if (equals_ignoring_case(word, "xx")) return &xx;
    if (equals_ignoring_case(word, "gt")) return &gt;
    if (equals_ignoring_case(word, "lt")) return &lt;
    if (equals_ignoring_case(word, "ch")) return &ch;
    return equals_ignoring_case(word, "incr") ? &incr : nullptr;
  }
};

std::optional<AddOptions> add_args(Call& call, AddOptions options) {
  std::size_t i = 2;
  for (; i < call.argc(); ++i) {
    bool* flag = options.flag_named(call.arg(i));
    if (flag == nullptr) break;
    *flag = true;
  }
  options.pairs = call.args().subspan(i);
  if (options.pairs.empty() || options.pairs.size() % 2 != 0) return refuse(call, kSyntaxError);
  if (options.nx && options.xx) {
    return refuse(call, "ERR XX and NX options at the same time are not compatible");
  }
  if (int{options.gt} + int{options.lt} + int{options.nx} > 1) {
    return refuse(call, "ERR GT, LT, and/or NX options at the same time are not compatible");
  }
  if (options.incr && options.pairs.size() > 2) {
    return refuse(call, "ERR INCR option supports a single increment-element pair");
  }
  const auto first_score = call.double_arg(i);
  if (!first_score) return std::nullopt;
  options.first_score = *first_score;
  for (i += 2; i < call.argc(); i += 2) {
    if (!call.double_arg(i)) return std::nullopt;
  }
  return options;
}

void increment(Call& call, Edit<SortedSet>& zset, const AddOptions& options) {
  const auto member = options.pairs[1];
  const auto old = zset->view().score(member);
  const double score = old ? *old + options.first_score : options.first_score;
  if (!options.allows(old, score)) return call.reply().null();
  if (std::isnan(score)) return call.reply().error("ERR resulting score is not a number (NaN)");
  if (old != score) {
    zset.change({EventClass::zset, "zincr"})->set(member, score);
    call.log_as("ZADD", call.arg(1), NumberText{score}, member);
  }
  call.reply().real(score);
}

// Returns the count that ZADD replies with.
std::size_t set_scores(Edit<SortedSet>& zset, const AddOptions& options) {
  auto change = zset.change({EventClass::zset, "zadd"});
  change->expect(options.pairs.size() / 2);
  std::size_t added = 0;
  std::size_t changed = 0;
  for (std::size_t i = 0; i < options.pairs.size(); i += 2) {
    const double score = i == 0 ? options.first_score : *parse_double(options.pairs[i]);
    const auto member = options.pairs[i + 1];
    if (options.is_conditional() && !options.allows(zset->view().score(member), score)) continue;
    const auto old = change->set(member, score);
    if (!old) ++added;
    if (old != score) ++changed;
  }
  return options.ch ? changed : added;
}

void add(Call& call, const AddOptions& implied) {
  const auto options = add_args(call, implied);
  if (!options) return;
  const auto if_missing = options->xx ? DbView::IfMissing::leave : DbView::IfMissing::create;
  Edit<SortedSet> zset{call.db(), call.arg(1), if_missing};
  if (call.refuse_wrong_type(zset)) return;
  if (!zset) return options->incr ? call.reply().null() : call.reply().integer(0);
  options->incr ? increment(call, zset, *options) : call.reply().count(set_scores(zset, *options));
}

void zadd(Call& call) { add(call, {}); }
void zincrby(Call& call) { add(call, {.incr = true}); }
void zrem(Call& call) { remove_members<SortedSet>(call, {EventClass::zset, "zrem"}); }

void reply_score(Reply& reply, const Found<SortedSet>& zset, std::string_view member) {
  const auto score = zset ? zset->score(member) : std::nullopt;
  score ? reply.real(*score) : reply.null();
}

void zscore(Call& call) {
  const auto zset = call.db().read<SortedSet>(call.arg(1));
  if (call.refuse_wrong_type(zset)) return;
  reply_score(call.reply(), zset, call.arg(2));
}

void zmscore(Call& call) {
  const auto zset = call.db().read<SortedSet>(call.arg(1));
  if (call.refuse_wrong_type(zset)) return;
  call.reply().array(call.argc() - 2);
  for (const auto member : call.args().subspan(2)) reply_score(call.reply(), zset, member);
}

template <Direction kDirection>
void rank(Call& call) {
  if (call.argc() > 4) return call.reply_wrong_arity();
  const bool with_score = call.argc() == 4;
  if (with_score && !call.arg_is(3, "withscore")) return call.reply().error(kSyntaxError);
  const auto zset = call.db().read<SortedSet>(call.arg(1));
  if (call.refuse_wrong_type(zset)) return;
  const auto score = zset ? zset->score(call.arg(2)) : std::nullopt;
  if (!score) return with_score ? call.reply().null_array() : call.reply().null();
  const std::size_t before = zset->count_before(*score, call.arg(2));
  if (with_score) call.reply().array(2);
  call.reply().count(kDirection == Direction::forward ? before : zset->size() - 1 - before);
  if (with_score) call.reply().real(*score);
}

constexpr Command kRows[] = {
    {.name = "zadd",
     .run = zadd,
     .arity = -4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]",
     .summary = "Gives members their scores, and counts those that are new."},
    {.name = "zcard",
     .run = reply_size<SortedSet>,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .needs = kNeedsNoRights,
     .syntax = "key",
     .summary = "Counts a sorted set's members."},
    {.name = "zincrby",
     .run = zincrby,
     .arity = 4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = kOneKey,
     .syntax = "key increment member",
     .summary = "Adds to a member's score, which starts at 0."},
    {.name = "zmscore",
     .run = zmscore,
     .arity = -3,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = "key member [member ...]",
     .summary = "Reads several scores, with a null for each member that is missing."},
    {.name = "zrandmember",
     .run = reply_random_members<SortedSet>,
     .arity = -2,
     .flags = kReadOnly,
     .keys = kOneKey,
     .tips = {Tip::nondeterministic_output},
     .syntax = "key [count [WITHSCORES]]",
     .summary = "Picks members at random, with repeats if the count is negative.",
     .differs = kRepeatsAreLimited},
    {.name = "zrank",
     .run = rank<Direction::forward>,
     .arity = -3,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = "key member [WITHSCORE]",
     .summary = "Counts the members that come before one."},
    {.name = "zrem",
     .run = zrem,
     .arity = -3,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsToErase,
     .syntax = "key member [member ...]",
     .summary = "Removes members, and counts those that were there."},
    {.name = "zrevrank",
     .run = rank<Direction::backward>,
     .arity = -3,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = "key member [WITHSCORE]",
     .summary = "Counts the members that come after one."},
    {.name = "zscan",
     .run = reply_scan<SortedSet>,
     .arity = -3,
     .flags = kReadOnly,
     .keys = kOneKey,
     .tips = {Tip::nondeterministic_output},
     .syntax = "key cursor [MATCH pattern] [COUNT count] [NOSCORES]",
     .summary = "Reads a sorted set a few members at a time.",
     .differs = "Also has Valkey 8's NOSCORES."},
    {.name = "zscore",
     .run = zscore,
     .arity = 3,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = "key member",
     .summary = "Reads one member's score."},
};

}  // namespace

std::span<const Command> zset_commands() { return kRows; }

}  // namespace mayfly::collections
