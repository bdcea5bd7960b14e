// The versions that a node reports.
#pragma once

#include <string_view>

namespace mayfly {

// The Redis release whose behaviour mayfly follows. Clients switch features on by it.
inline constexpr std::string_view kRedisVersion = "7.4.0";

std::string_view mayfly_version();

}  // namespace mayfly
