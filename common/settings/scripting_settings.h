// Settings for scripts and client-side caching.
#pragma once

namespace mayfly {

struct ScriptingSettings {};

}  // namespace mayfly
