#include "commands/collections/members.h"

#include <charconv>
#include <string>
#include <unordered_set>
#include <vector>

#include "commands/collections/arguments.h"
#include "commands/scan_options.h"
#include "common/numbers.h"
#include "store/types/hash.h"
#include "store/types/set.h"
#include "store/types/sorted_set.h"

namespace mayfly::collections {
namespace {

constexpr std::size_t kMostRepeats = 10'000'000;
constexpr std::size_t kMostRepeatedBytes = std::size_t{512} << 20;

struct Picks {
  SignedCount count;  // If negative, members may repeat.
  bool paired = false;
};

// How the three types differ here. Any other type fails to compile until it has an entry.
template <typename T>
struct Members;

template <>
struct Members<Hash> {
  static constexpr ScanTarget kScanTarget = ScanTarget::hash;
  // The option that pairs each random member with its value or score, if the type has one.
  static constexpr std::string_view kPairOption = "withvalues";
  static void write_paired(Reply& reply, const Element& each) { reply.bulk(each.value); }
  static void write_scanned(Reply& reply, const Element& each, const Entry& /*hash*/) {
    reply.bulk(each.value);
  }
};

template <>
struct Members<Set> {
  static constexpr ScanTarget kScanTarget = ScanTarget::set;
  static constexpr std::string_view kPairOption{};
};

template <>
struct Members<SortedSet> {
  static constexpr ScanTarget kScanTarget = ScanTarget::zset;
  static constexpr std::string_view kPairOption = "withscores";
  static void write_paired(Reply& reply, const Element& each) { reply.real(each.score); }
  // Redis 7.4 gives 17 digits here for a large sorted set, and the fewest everywhere else.
  static void write_scanned(Reply& reply, const Element& each, const Entry& zset) {
    if (!zset.is_large()) return reply.bulk(NumberText{each.score});
    char text[32];
    const auto written =
        std::to_chars(text, std::end(text), each.score, std::chars_format::general, 17);
    reply.bulk({text, written.ptr});
  }
};

template <typename T>
constexpr bool kHasPairs = !Members<T>::kPairOption.empty();

std::optional<Picks> picks_args(Call& call, std::string_view pair_option) {
  if (pair_option.empty() && call.argc() > 3) return refuse(call, kSyntaxError);
  const auto count = signed_count_arg(call, 2);
  if (!count) return std::nullopt;
  if (call.argc() == 3) return Picks{*count};
  if (call.argc() > 4 || !call.arg_is(3, pair_option)) {
    return refuse(call, kSyntaxError);
  }
  if (count->size > INT64_MAX / 2) return refuse(call, "ERR value is out of range");
  return Picks{*count, true};
}

// A draw may walk a packed value, or pass over hidden fields, so many are made from a copy.
template <typename T>
void sample_with_repeats(const Found<T>& found, std::size_t count, Random& random,
                         ElementVisitor visit) {
  if (count < found->size()) {
    while (count-- > 0) found->visit_random(random, visit);
    return;
  }
  std::vector<std::pair<std::string, Element>> all;
  found->for_each([&](const Element& each) { all.emplace_back(each.name, each); });
  for (auto& [name, element] : all) element.name = name;
  while (count-- > 0) visit(all[random.below(all.size())].second);
}

}  // namespace

template <typename T>
void sample_distinct(const T& value, std::size_t count, Random& random, ElementVisitor visit) {
  std::size_t left = value.size();
  // A draw costs about as much as passing this many members.
  constexpr std::size_t kDrawCost = 8;
  if (count > left / kDrawCost) {
    return value.for_each([&](const Element& each) {
      if (random.below(left--) >= count) return;
      --count;
      visit(each);
    });
  }
  std::unordered_set<std::string> seen;
  while (seen.size() < count) {
    value.visit_random(random, [&](const Element& each) {
      if (seen.emplace(each.name).second) visit(each);
    });
  }
}

template <typename T>
void reply_random_members(Call& call) {
  Reply& reply = call.reply();
  const bool counted = call.argc() > 2;
  const auto picks = counted ? picks_args(call, Members<T>::kPairOption) : Picks{};
  if (!picks) return;
  const auto found = call.db().read<T>(call.arg(1));
  if (call.refuse_wrong_type(found)) return;
  if (!found) return counted ? reply.array(0) : reply.null();

  const auto write = [&](const Element& each) {
    if (picks->paired) reply.pair();
    reply.bulk(each.name);
    if constexpr (kHasPairs<T>) {
      if (picks->paired) Members<T>::write_paired(reply, each);
    }
  };
  if (!counted) return found->visit_random(call.random(), write);

  const auto [asked, repeats] = picks->count;
  const std::size_t average_bytes = found.entry().memory() / found->size() + 1;
  if (repeats && asked > std::min(kMostRepeats, kMostRepeatedBytes / average_bytes)) {
    return reply.error("ERR value is out of range, the reply would be too large");
  }
  const std::size_t count = repeats ? asked : std::min(asked, found->size());
  picks->paired ? reply.pairs(count) : reply.array(count);
  if (repeats) return sample_with_repeats(found, count, call.random(), write);
  sample_distinct(*found, count, call.random(), write);
}

template <typename T>
void reply_scan(Call& call) {
  if (!parse_cursor(call, 2)) return;
  const auto found = call.db().read<T>(call.arg(1));
  if (call.refuse_wrong_type(found)) return;
  const auto options = found ? parse_scan(call, 2, Members<T>::kScanTarget) : ScanOptions{};
  if (!options) return;

  // The cursor comes first in the reply, but is known last.
  ByteBuffer body;
  Reply elements{body};
  const bool paired = kHasPairs<T> && !options->no_values;
  std::size_t visited = 0;
  std::size_t matched = 0;
  const auto write = [&](const Element& each) {
    ++visited;
    if (!options->matches(each.name)) return;
    ++matched;
    elements.bulk(each.name);
    if constexpr (kHasPairs<T>) {
      if (paired) Members<T>::write_scanned(elements, each, found.entry());
    }
  };
  std::uint64_t cursor = options->cursor;
  if (found) {
    std::size_t steps = 0;  // A step may find only hidden fields.
    do {
      cursor = found->scan(cursor, write);
    } while (cursor != 0 && std::max(visited, ++steps) < options->count);
  }
  call.reply().array(2);
  call.reply().bulk(NumberText{cursor});
  call.reply().array(paired ? 2 * matched : matched);
  call.reply().raw(body.view());
}

template void sample_distinct(const Set&, std::size_t, Random&, ElementVisitor);
template void reply_random_members<Hash>(Call&);
template void reply_random_members<Set>(Call&);
template void reply_random_members<SortedSet>(Call&);
template void reply_scan<Hash>(Call&);
template void reply_scan<Set>(Call&);
template void reply_scan<SortedSet>(Call&);

ScoredReply::ScoredReply(Reply& reply, bool with_scores, std::size_t size)
    : reply_{reply}, with_scores_{with_scores} {
  with_scores ? reply.pairs(size) : reply.array(size);
}

void ScoredReply::operator()(const Element& element) const {
  if (with_scores_) reply_.pair();
  reply_.bulk(element.name);
  if (with_scores_) reply_.real(element.score);
}

}  // namespace mayfly::collections
