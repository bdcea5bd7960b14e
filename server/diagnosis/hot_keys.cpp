#include "server/diagnosis/hot_keys.h"

#include <algorithm>

#include "common/text.h"

namespace mayfly {
namespace {

constexpr auto kWindow = 2s;
constexpr std::size_t kCounters = 256;
constexpr std::size_t kShown = 10;
constexpr std::size_t kSamplesPerStride = 2048;
constexpr std::size_t kLongestName = 256;
constexpr std::size_t kMostKeysOfACommand = 256;

}  // namespace

// The stride grows as samples come, so a window takes a few thousand at any rate of commands. The
// gaps are random, so that they cannot fall into step with a client's loop.
void HotKeys::sample(DbIndex db, const Command& command, Args args) {
  std::size_t keys = 0;
  command.keys.for_each(args, [&](std::string_view key) {
    if (++keys <= kMostKeysOfACommand) count(db, key);
  });
  samples_ += std::clamp<std::size_t>(keys, 1, kMostKeysOfACommand);
  if (samples_ >= kSamplesPerStride) {
    samples_ = 0;
    stride_ *= 4;
  }
  until_sample_ = 1 + random_.below(2 * stride_ - 1);
}

void HotKeys::count(DbIndex db, std::string_view key) {
  counts_[{db, std::string{key.substr(0, kLongestName)}}] += stride_;
  if (counts_.size() <= kCounters) return;
  for (auto next = counts_.begin(); next != counts_.end();) {
    next->second -= std::min(next->second, stride_);
    next = next->second == 0 ? counts_.erase(next) : std::next(next);
  }
}

void HotKeys::advance(SteadyTime now) {
  if (now - window_start_ < kWindow) return;
  const double seconds = std::chrono::duration<double>{now - window_start_}.count();
  hottest_.clear();
  for (const auto& [key, uses] : counts_) {
    hottest_.push_back({key.first, key.second, static_cast<double>(uses) / seconds});
  }
  std::ranges::stable_sort(hottest_, std::greater{}, &Key::uses_per_second);
  hottest_.resize(std::min(hottest_.size(), kShown));
  for (Key& key : hottest_) key.name = printable(key.name, kLongestName);
  counts_.clear();
  stride_ = until_sample_ = 1;
  samples_ = 0;
  window_start_ = now;
}

}  // namespace mayfly
