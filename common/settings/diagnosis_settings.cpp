#include "common/settings/diagnosis_settings.h"

#include "common/settings/bindings.h"

namespace mayfly {

void add_diagnosis_settings(SettingTable& /*table*/, DiagnosisSettings& /*diagnosis*/) {}

}  // namespace mayfly
