// Redis's settings that mayfly does not have.
#pragma once

#include <string_view>

#include "common/settings/config.h"
#include "common/settings/setting.h"

namespace mayfly {

// Settings in this area are accepted and remembered, but have no effect.
inline constexpr std::string_view kIgnoredArea = "ignored";
// Settings in this area accept only Redis's default, since ignoring them would be unsafe.
inline constexpr std::string_view kRefusedArea = "refused";

// mayfly's own rows, and then Redis's others in those two areas, all bound to `config`. So giving
// one of them a row of its own is all that it takes to support it.
SettingTable table_of(Config& config);

}  // namespace mayfly
