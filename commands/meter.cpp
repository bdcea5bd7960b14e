#include "commands/meter.h"

#include <algorithm>

namespace mayfly {
namespace {

// Scripts can invent codes, so their number and spelling are limited, and the rest count as ERR.
constexpr std::size_t kMostCodes = 128;
constexpr std::size_t kLongestCode = 32;

bool is_code(std::string_view word) {
  return !word.empty() && word.size() <= kLongestCode && std::ranges::all_of(word, [](char letter) {
    return (to_lower(letter) >= 'a' && to_lower(letter) <= 'z') ||
           (letter >= '0' && letter <= '9') || letter == '_' || letter == '-';
  });
}

}  // namespace

Meter::Meter(const Clock& clock, std::size_t commands)
    : clock_{clock},
      counts_(commands),
      calibrated_from_{clock.steady()},
      ticks_then_{clock.ticks()} {}

void Meter::refused(const Command* command, std::string_view error) {
  if (command != nullptr) ++counts_[command->id].rejected;
  count_error(error);
  shared_reading_ = 0;
}

void Meter::count_error(std::string_view error) {
  ++errors_;
  std::string code{error.substr(0, std::min(error.find_first_of(" \r"), kLongestCode + 1))};
  const bool fits = errors_by_code_.size() < kMostCodes || errors_by_code_.contains(code);
  ++errors_by_code_[fits && is_code(code) ? code : "ERR"];
}

void Meter::listen(MeterListener& listener, Interest interest) {
  listener_ = &listener;
  interest_ = interest;
  if (interest.in_all) interest_.at_least = {};
}

void Meter::track_latency(bool on) {
  tracks_latency_ = on;
  if (on) return;
  for (CommandCounts& counts : counts_) counts.histogram.reset();
}

void Meter::calibrate() {
  const SteadyTime now = clock_.steady();
  const std::uint64_t ticks = clock_.ticks();
  if (ticks > ticks_then_) {
    tick_ = Elapsed{now - calibrated_from_} / static_cast<double>(ticks - ticks_then_);
  }
  if (now - calibrated_from_ < 10s) return;
  calibrated_from_ = now;
  ticks_then_ = ticks;
}

void Meter::reset() {
  for (CommandCounts& counts : counts_) counts = {};
  commands_run_ = errors_ = 0;
  errors_by_code_.clear();
}

}  // namespace mayfly
