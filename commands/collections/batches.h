// Logging an effect on many elements as commands of a modest size.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "commands/call.h"

namespace mayfly::collections {

// Logs `command key element...` as often as it takes.
template <typename Elements>
void log_in_batches(Call& call, std::string_view command, std::string_view key,
                    const Elements& elements) {
  constexpr std::ptrdiff_t kBatch = 1024;
  std::vector<std::string_view> args;
  for (auto next = elements.begin(); next != elements.end();) {
    const auto end = next + std::min(kBatch, elements.end() - next);
    args.assign({command, key});
    args.insert(args.end(), next, end);
    call.log(args);
    next = end;
  }
}

}  // namespace mayfly::collections
