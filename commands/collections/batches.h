// Logging an effect on many elements as commands of a modest size.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "commands/call.h"
#include "common/numbers.h"

namespace mayfly::collections {

inline constexpr std::ptrdiff_t kBatch = 1024;

// Logs `command key element...` as often as it takes.
template <typename Elements>
void log_in_batches(Call& call, std::string_view command, std::string_view key,
                    const Elements& elements) {
  std::vector<std::string_view> args;
  for (auto next = elements.begin(); next != elements.end();) {
    const auto end = next + std::min(kBatch, elements.end() - next);
    args.assign({command, key});
    args.insert(args.end(), next, end);
    call.log(args);
    next = end;
  }
}

// Logs the commands that make the key a sorted set of just these members. Call it before storing
// that set, since the members may be views of the one that it replaces.
inline void log_as_sorted_set(Call& call, std::string_view key, std::span<const Element> members) {
  if (call.db().peek(key) != nullptr) call.log_as("DEL", key);
  std::vector<NumberText> scores;
  std::vector<std::string_view> args;
  while (!members.empty()) {
    const auto batch = members.first(std::min<std::size_t>(kBatch, members.size()));
    members = members.subspan(batch.size());
    scores.clear();
    scores.reserve(batch.size());  // `args` has views of these.
    args.assign({"ZADD", key});
    for (const Element& each : batch) {
      args.insert(args.end(), {scores.emplace_back(each.score).view(), each.name});
    }
    call.log(args);
  }
}

}  // namespace mayfly::collections
