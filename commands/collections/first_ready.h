// Serving a pop from the first of several keys that has something, or else waiting for one.
#pragma once

#include <optional>
#include <string_view>

#include "commands/call.h"

namespace mayfly::collections {

// Calls `pop(key, edit)` for the first key that exists. If none does, the command waits, or replies
// with a null array if it has no timeout or may not wait.
template <typename T, typename Pop>
void pop_first_ready(Call& call, Args keys, std::optional<Milliseconds> timeout, const Pop& pop) {
  for (const auto key : keys) {
    auto value = call.db().edit<T>(key);
    if (call.refuse_wrong_type(value)) return;
    if (value) return pop(key, value);
  }
  if (!timeout || !call.block(keys, T::kType, *timeout)) call.reply().null_array();
}

}  // namespace mayfly::collections
