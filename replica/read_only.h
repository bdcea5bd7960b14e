// The error that a write gets on a replica.
#pragma once

#include <string_view>

namespace mayfly {

inline constexpr std::string_view kReadOnlyReplica =
    "READONLY You can't write against a read only replica.";

}  // namespace mayfly
