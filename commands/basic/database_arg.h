// Database numbers among a command's arguments.
#pragma once

#include <cstddef>
#include <optional>

#include "commands/basic/basic.h"
#include "store/keyspace.h"

namespace mayfly::basic {

// Each replies with the error, and gives nothing, if there is no such number or database.

inline std::optional<std::int64_t> int32_arg(Call& call, std::size_t position,
                                             std::string_view error = {}) {
  const auto number = call.integer_arg(position, error.empty() ? kNotAnInteger : error);
  if (!number || (*number >= INT32_MIN && *number <= INT32_MAX)) return number;
  return refuse(call,
                error.empty()
                    ? "ERR value is out of range, value must between -2147483648 and 2147483647"
                    : error);
}

inline std::optional<DbIndex> database_numbered(Call& call, std::int64_t number) {
  if (number >= 0 && number < call.services().keyspace.database_count())
    return static_cast<DbIndex>(number);
  return refuse(call, "ERR DB index is out of range");
}

inline std::optional<DbIndex> database_arg(Call& call, std::size_t position) {
  const auto number = int32_arg(call, position);
  return number ? database_numbered(call, *number) : std::nullopt;
}

}  // namespace mayfly::basic
