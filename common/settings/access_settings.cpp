#include "common/settings/access_settings.h"

#include "common/settings/bindings.h"

namespace mayfly {

void add_access_settings(SettingTable& /*table*/, AccessSettings& /*access*/) {}

}  // namespace mayfly
