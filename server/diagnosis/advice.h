// The reports that LATENCY and MEMORY write for people.
#pragma once

#include <string>
#include <string_view>

#include "common/info.h"
#include "common/settings/diagnosis_settings.h"
#include "server/diagnosis/diagnosis.h"

namespace mayfly {

std::string latency_advice(const Diagnosis::Stalls& stalls, const DiagnosisSettings& settings);
// A bar for each stall, oldest first.
std::string latency_graph(std::string_view event, const StallHistory& history, UnixTime now);

// Each needs INFO's `memory` section.
std::string memory_advice(const Info& info);
std::string allocator_report(const Info& info);

}  // namespace mayfly
