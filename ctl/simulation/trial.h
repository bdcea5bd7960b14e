// One replay of a trace through the real store, with one policy and one `maxmemory`.
#pragma once

#include "common/settings/eviction_settings.h"
#include "ctl/simulation/trace.h"

namespace mayfly::ctl {

double miss_ratio(const Trace& trace, const EvictionSettings& eviction);

// The same store and the same accounting, but the victim is always the least recently used.
double exact_lru_miss_ratio(const Trace& trace, std::int64_t maxmemory);

}  // namespace mayfly::ctl
