#include "common/settings/scripting_settings.h"

#include "common/settings/bindings.h"

namespace mayfly {

void add_scripting_settings(SettingTable& /*table*/, ScriptingSettings& /*scripting*/) {}

}  // namespace mayfly
