// Unions, intersections and differences of sorted sets.
#include <string>

#include "commands/basic/source.h"
#include "commands/collections/arguments.h"
#include "commands/collections/batches.h"
#include "commands/collections/combination.h"
#include "commands/collections/groups.h"
#include "commands/collections/members.h"
#include "store/types/sorted_set.h"

namespace mayfly::collections {
namespace {

enum class Operation : std::uint8_t { unite, intersect, subtract };
enum class Output : std::uint8_t { reply, store, count };

struct Recipe {
  std::vector<Source> sources;
  Aggregate aggregate = Aggregate::sum;
  bool with_scores = false;
  std::size_t limit = 0;
};

std::optional<std::vector<Source>> read_sources(Call& call, std::size_t count_at) {
  const auto count = call.integer_arg(count_at);
  if (!count) return std::nullopt;
  if (*count < 1) {
    return refuse(call, "ERR at least 1 input key is needed for '" +
                            std::string{call.command().name} + "' command");
  }
  const Args rest = call.args().subspan(count_at + 1);
  if (*count > std::ssize(rest)) return refuse(call, kSyntaxError);
  std::vector<Source> sources;
  for (const auto key : rest.first(static_cast<std::size_t>(*count))) {
    const Entry* entry = read_source(call.db(), key);
    if (entry != nullptr && !Source::accepts(entry->type())) {
      return refuse(call, kWrongType);
    }
    sources.push_back({entry});
  }
  return sources;
}

std::optional<Aggregate> aggregate_arg(Call& call, std::size_t i) {
  if (call.arg_is(i, "sum")) return Aggregate::sum;
  if (call.arg_is(i, "min")) return Aggregate::min;
  if (call.arg_is(i, "max")) return Aggregate::max;
  if (call.arg_is(i, "count")) return Aggregate::count;
  return refuse(call, kSyntaxError);
}

std::optional<Recipe> recipe_args(Call& call, Operation operation, Output output) {
  const std::size_t count_at = output == Output::store ? 2 : 1;
  auto sources = read_sources(call, count_at);
  if (!sources) return std::nullopt;
  Recipe recipe{.sources = std::move(*sources)};
  const bool combines = operation != Operation::subtract && output != Output::count;
  for (std::size_t i = count_at + 1 + recipe.sources.size(); i < call.argc(); ++i) {
    const std::size_t following = call.argc() - i - 1;
    if (combines && following >= recipe.sources.size() && call.arg_is(i, "weights")) {
      for (Source& source : recipe.sources) {
        const auto weight = call.double_arg(++i, "ERR weight value is not a float");
        if (!weight) return std::nullopt;
        source.weight = *weight;
      }
    } else if (combines && following > 0 && call.arg_is(i, "aggregate")) {
      const auto aggregate = aggregate_arg(call, ++i);
      if (!aggregate) return std::nullopt;
      recipe.aggregate = *aggregate;
    } else if (output == Output::reply && call.arg_is(i, "withscores")) {
      recipe.with_scores = true;
    } else if (output == Output::count && following > 0 && call.arg_is(i, "limit")) {
      const auto limit = count_arg(call, ++i, kNegativeLimit);
      if (!limit) return std::nullopt;
      recipe.limit = *limit;
    } else {
      return refuse(call, kSyntaxError);
    }
  }
  return recipe;
}

void store(Call& call, const std::vector<Element>& elements) {
  auto result = call.db().new_value<SortedSet>(call.arg(1));
  result->expect(elements.size());
  for (const Element& each : elements) result->set(each.name, each.score);
  result.store({EventClass::zset, call.command().name});
  call.reply().count(elements.size());
}

void combine(Call& call, Operation operation, Output output) {
  auto recipe = recipe_args(call, operation, output);
  if (!recipe) return;
  if (output == Output::count) {
    return call.reply().count(Combination::count_common(recipe->sources, recipe->limit));
  }
  Combination combination{call.db().rules().hash_seed};
  if (operation == Operation::unite) combination.unite(recipe->sources, recipe->aggregate);
  if (operation == Operation::intersect) combination.intersect(recipe->sources, recipe->aggregate);
  if (operation == Operation::subtract) combination.subtract(recipe->sources);
  const auto elements = combination.in_order();
  if (output == Output::store) {
    // A replica older than Redis 8.8 would reject the command, and go on without the write.
    if (recipe->aggregate == Aggregate::count) log_as_sorted_set(call, call.arg(1), elements);
    return store(call, elements);
  }
  const ScoredReply write{call.reply(), recipe->with_scores, elements.size()};
  for (const Element& each : elements) write(each);
}

void zdiff(Call& call) { combine(call, Operation::subtract, Output::reply); }
void zdiffstore(Call& call) { combine(call, Operation::subtract, Output::store); }
void zinter(Call& call) { combine(call, Operation::intersect, Output::reply); }
void zintercard(Call& call) { combine(call, Operation::intersect, Output::count); }
void zinterstore(Call& call) { combine(call, Operation::intersect, Output::store); }
void zunion(Call& call) { combine(call, Operation::unite, Output::reply); }
void zunionstore(Call& call) { combine(call, Operation::unite, Output::store); }

constexpr CommandFlags kStores = kWrite | kDenyOom;
constexpr std::string_view kHasCount = "Also has Redis 8.8's AGGREGATE COUNT.";
constexpr KeyPositions kSources{.counted_at = 1};
constexpr KeyPositions kTargetAndSources{1, 1, 1, 2};

constexpr Command kRows[] = {
    {.name = "zdiff",
     .run = zdiff,
     .arity = -3,
     .flags = kReadOnly,
     .keys = kSources,
     .syntax = "numkeys key [key ...] [WITHSCORES]",
     .summary = "Lists the members of the first sorted set that are in none of the others."},
    {.name = "zdiffstore",
     .run = zdiffstore,
     .arity = -4,
     .flags = kStores,
     .keys = kTargetAndSources,
     .needs = kNeedsToStore,
     .syntax = "destination numkeys key [key ...]",
     .summary = "Like ZDIFF, but writes the result to a key."},
    {.name = "zinter",
     .run = zinter,
     .arity = -3,
     .flags = kReadOnly,
     .keys = kSources,
     .syntax =
         "numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM|MIN|MAX|COUNT] [WITHSCORES]",
     .summary = "Lists the members that are in all the sorted sets, by their combined scores.",
     .differs = kHasCount},
    {.name = "zintercard",
     .run = zintercard,
     .arity = -3,
     .flags = kReadOnly,
     .keys = kSources,
     .syntax = "numkeys key [key ...] [LIMIT limit]",
     .summary = "Counts the members that are in all the sorted sets, up to a limit."},
    {.name = "zinterstore",
     .run = zinterstore,
     .arity = -4,
     .flags = kStores,
     .keys = kTargetAndSources,
     .needs = kNeedsToStore,
     .syntax =
         "destination numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM|MIN|MAX|COUNT]",
     .summary = "Like ZINTER, but writes the result to a key.",
     .differs = kHasCount},
    {.name = "zunion",
     .run = zunion,
     .arity = -3,
     .flags = kReadOnly,
     .keys = kSources,
     .syntax =
         "numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM|MIN|MAX|COUNT] [WITHSCORES]",
     .summary = "Lists the members that are in any of the sorted sets, by their combined scores.",
     .differs = kHasCount},
    {.name = "zunionstore",
     .run = zunionstore,
     .arity = -4,
     .flags = kStores,
     .keys = kTargetAndSources,
     .needs = kNeedsToStore,
     .syntax =
         "destination numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM|MIN|MAX|COUNT]",
     .summary = "Like ZUNION, but writes the result to a key.",
     .differs = kHasCount},
};

}  // namespace

std::span<const Command> zset_algebra_commands() { return kRows; }

}  // namespace mayfly::collections
