// Settings for who may do what.
#pragma once

namespace mayfly {

struct AccessSettings {};

}  // namespace mayfly
