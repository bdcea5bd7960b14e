// Settings for the slow log, latency and HTTP.
#pragma once

namespace mayfly {

struct DiagnosisSettings {};

}  // namespace mayfly
