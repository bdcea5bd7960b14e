#include "ctl/simulation/trace_builder.h"

#include <algorithm>
#include <utility>

namespace mayfly::ctl {
namespace {

std::uint32_t narrowed(std::int64_t number) {
  return static_cast<std::uint32_t>(std::clamp<std::int64_t>(number, 0, UINT32_MAX));
}

}  // namespace

void TraceBuilder::set_time(std::chrono::microseconds time) {
  if (time_ && time <= *time_) return;
  wait_ += time - time_.value_or(time);
  time_ = time;
}

void TraceBuilder::add(TraceRequest::Kind kind, std::string_view name, const Facts& facts) {
  using enum TraceRequest::Kind;
  const auto number = static_cast<std::uint32_t>(keys_.size());
  const auto [place, is_new] = keys_.try_emplace(std::string{name}, Known{number, usual_size_});
  Known& known = place->second;
  if (is_new) {
    trace_.key_sizes.push_back(static_cast<std::uint32_t>(facts.key_size.value_or(name.size())));
    trace_.bytes += trace_.key_sizes.back();
  }
  if (facts.value_size) known.value_size = static_cast<std::uint32_t>(*facts.value_size);
  if (facts.ttl) known.ttl_ms = narrowed(facts.ttl->count());
  const std::uint32_t size = known.value_size.value_or(0);
  if (size > known.largest) trace_.bytes += size - std::exchange(known.largest, size);

  trace_.reads += kind == read ? 1 : 0;
  trace_.requests.push_back({kind == read && !known.value_size ? look_up : kind, known.number, size,
                             known.ttl_ms, narrowed(std::exchange(wait_, {}).count())});
}

}  // namespace mayfly::ctl
