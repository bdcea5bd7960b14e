// A moment in time, as a person types it.
#pragma once

#include <string_view>

#include "common/clock.h"
#include "common/result.h"

namespace mayfly::ctl {

// One of: 2027-01-15T08:00[:00[.250]], with Z or +01:00 after it or else in local time; Unix
// seconds or milliseconds; or a span before `now`, such as "90s ago" or "1h30m ago".
Result<UnixTime> parse_moment(std::string_view text, UnixTime now);

}  // namespace mayfly::ctl
