// The entry with which a primary opens its term: a PING with an argument, which Redis ignores.
#pragma once

#include <optional>
#include <string>

#include "common/numbers.h"
#include "common/position.h"
#include "common/resp/request.h"

namespace mayfly {

inline constexpr std::string_view kTermPrefix = "term=";

inline std::string term_entry(Term term) {
  return encode_request({"PING", std::string{kTermPrefix} + std::to_string(number_of(term))});
}

// The term in a PING's arguments, if that PING is an opening entry.
inline std::optional<Term> term_opened_by(Args ping) {
  if (ping.size() != 2 || !ping[1].starts_with(kTermPrefix)) return std::nullopt;
  const auto number = parse_integer(ping[1].substr(kTermPrefix.size()));
  if (!number) return std::nullopt;
  return Term{static_cast<std::uint64_t>(*number)};
}

}  // namespace mayfly
