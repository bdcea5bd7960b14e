#include "server/diagnosis/survey.h"

#include <algorithm>
#include <numeric>

#include "common/prefetch.h"
#include "common/text.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

constexpr std::size_t kLargestKept = 10;
constexpr std::size_t kLongestName = 256;
constexpr std::uint64_t kLeastAvalanche = 1000;
constexpr std::size_t kSecondsAhead = 24 * 60 * 60;

}  // namespace

Survey::Survey(Keyspace& keyspace)
    : keyspace_{keyspace}, started_{keyspace.clock().now()}, expiring_(kSecondsAhead) {}

bool Survey::advance(TimeBudget& budget) {
  while (db_ < keyspace_.database_count() && budget.step()) {
    Table& table = keyspace_.database(db_).table();
    cursor_ = table.size() == 0 ? 0 : table.scan(cursor_, [&](std::size_t bucket) {
      table.for_each(bucket, [](const EntryRef& ref) { prefetch_line(ref.entry()); });
      table.for_each(bucket, [&](const EntryRef& ref) { note(*ref.entry()); });
    });
    if (cursor_ == 0) ++db_;
  }
  return db_ < keyspace_.database_count();
}

void Survey::note(const Entry& entry) {
  ++seen_;
  if (entry.deadline().is_due(started_)) return;
  const auto second = static_cast<std::size_t>((entry.deadline().ms() - unix_ms(started_)) / 1000);
  if (second < kSecondsAhead) ++expiring_[second];

  const std::size_t memory = entry.memory() + sizeof(EntryRef);
  if (largest_.size() == kLargestKept && memory <= largest_.back().memory) return;
  SurveyReport::Key key{db_, printable(entry.key(), kLongestName), entry.type(), memory,
                        record_header(db_, entry).size};
  // A table that shrinks shows some keys twice.
  std::erase_if(largest_, [&](const auto& old) { return old.db == db_ && old.name == key.name; });
  largest_.insert(
      std::ranges::upper_bound(largest_, memory, std::greater{}, &SurveyReport::Key::memory),
      std::move(key));
  if (largest_.size() > kLargestKept) largest_.pop_back();
}

SurveyReport Survey::report() const {
  SurveyReport report{.started = started_, .coverage = 1, .largest = largest_};
  if (db_ < keyspace_.database_count()) {
    const auto all = static_cast<double>(std::max<std::size_t>(keyspace_.size(), 1));
    report.coverage = std::min(static_cast<double>(seen_) / all, 0.99);
  }
  if (seen_ == 0) return report;
  const auto scaled = [&](std::uint64_t keys) {
    return static_cast<std::uint64_t>(static_cast<double>(keys) / report.coverage);
  };
  for (auto& forecast : report.forecasts) {
    auto from = expiring_.begin();
    for (std::uint64_t& keys : forecast.keys) {
      keys = scaled(std::reduce(from, from + forecast.step.count(), std::uint64_t{0}));
      from += forecast.step.count();
    }
  }

  constexpr auto kLength = static_cast<std::size_t>(SurveyReport::kWaveLength.count());
  std::uint64_t in_window = 0;
  std::uint64_t most = 0;
  std::size_t start = kSecondsAhead - 1;
  for (std::size_t second = kSecondsAhead; second-- > 0;) {
    in_window += expiring_[second];
    if (second + kLength < kSecondsAhead) in_window -= expiring_[second + kLength];
    if (expiring_[second] == 0 || in_window < most) continue;
    most = in_window;
    start = second;
  }
  report.wave_keys = scaled(most);
  report.wave_starts_in = std::chrono::seconds{most == 0 ? 0 : start};
  // In steady traffic no later second has more due than this one, however short the TTLs.
  report.avalanche = report.wave_keys >= kLeastAvalanche && most >= seen_ / 5 &&
                     most / kLength > 5 * std::uint64_t{expiring_.front()};
  return report;
}

}  // namespace mayfly
