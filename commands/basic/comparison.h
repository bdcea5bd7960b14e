// Redis 8's digest of a string, and the conditions on a string that SET and DELEX share.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "commands/call.h"

namespace mayfly::basic {

// IFEQ, IFNE, IFDEQ and IFDNE.
enum class Comparison : std::uint8_t { equal, unequal, same_digest, other_digest };

std::optional<Comparison> comparison_named(std::string_view word);

// Whether a key that is missing meets the condition.
constexpr bool holds_for_nothing(Comparison comparison) {
  return comparison == Comparison::unequal || comparison == Comparison::other_digest;
}

// Replies with the error, and gives nothing, if `operand` ought to be a digest and cannot be one.
std::optional<bool> compare(Call& call, Comparison comparison, std::string_view value,
                            std::string_view operand);

}  // namespace mayfly::basic
