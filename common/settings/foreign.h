// Redis's settings that mayfly does not have.
#pragma once

#include <string_view>

#include "common/settings/config.h"
#include "common/settings/setting.h"

namespace mayfly {

// Accepted and remembered, to no effect.
inline constexpr std::string_view kIgnoredArea = "ignored";
// Refused unless they have Redis's default, since ignoring them would be unsafe.
inline constexpr std::string_view kRefusedArea = "refused";

// mayfly's own rows, and then Redis's others in those two areas, all bound to `config`. So giving
// one of them a row of its own is all that it takes to support it.
SettingTable table_of(Config& config);

}  // namespace mayfly
