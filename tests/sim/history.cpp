#include "tests/sim/history.h"

#include <fmt/core.h>

#include <algorithm>

namespace mayfly {

AppendHistory::Id AppendHistory::begin() {
  operations_.push_back({known_length_});
  return operations_.size() - 1;
}

std::string AppendHistory::token_of(Id id) { return fmt::format("<{}>", id); }

void AppendHistory::appended(Id id, std::size_t new_length) {
  operations_[id].new_length = new_length;
  known_length_ = std::max(known_length_, new_length);
}

void AppendHistory::read(Id id, std::string value) {
  known_length_ = std::max(known_length_, value.size());
  operations_[id].value = std::move(value);
}

std::optional<std::string> AppendHistory::fault(const std::string& final_value) const {
  for (Id id = 0; id < operations_.size(); ++id) {
    const Operation& operation = operations_[id];
    const std::string token = token_of(id);
    if (const auto& value = operation.value) {
      if (value->size() < operation.known_length) return "read " + token + " was stale";
      if (!final_value.starts_with(*value)) return "read " + token + " showed what was then lost";
      continue;
    }
    const std::size_t place = final_value.find(token);
    if (place == std::string::npos) {
      if (operation.new_length) return "append " + token + " was acknowledged and lost";
      continue;
    }
    if (operation.refused) return "append " + token + " was refused, but happened";
    if (place != final_value.rfind(token)) return "append " + token + " happened twice";
    if (place < operation.known_length) return "append " + token + " went before an earlier one";
    if (operation.new_length.value_or(place + token.size()) != place + token.size()) {
      return "append " + token + " moved after it was acknowledged";
    }
  }
  return std::nullopt;
}

}  // namespace mayfly
