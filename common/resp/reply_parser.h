// Reads replies, for whoever acts as a client: tools, scripts and tests.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/result.h"

namespace mayfly {

struct ReplyValue {
  enum class Kind : std::uint8_t {
    null,
    status,
    error,
    integer,
    boolean,
    real,
    big_number,
    bulk,
    verbatim,
    array,
    set,
    map,
    push
  };

  Kind kind = Kind::null;
  std::string text;               // It is empty for a null or an aggregate.
  std::int64_t integer = 0;       // The value of an integer or a boolean.
  std::vector<ReplyValue> items;  // A map's keys and values alternate.

  bool is_error() const { return kind == Kind::error; }
  bool operator==(const ReplyValue&) const = default;
};

// Takes one reply off the front of `input`. If it is not all there, returns nothing and leaves
// `input` alone. Nesting deeper than 128 is an error.
Result<std::optional<ReplyValue>> take_reply(std::string_view& input);

}  // namespace mayfly
