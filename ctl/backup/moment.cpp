#include "ctl/backup/moment.h"

#include <absl/time/time.h>
#include <fmt/core.h>

#include <cmath>
#include <string>

#include "common/numbers.h"
#include "common/text.h"

namespace mayfly::ctl {
namespace {

// As seconds this is the year 5138, and as milliseconds 1973.
constexpr double kLeastMilliseconds = 1e11;
constexpr double kMostMilliseconds = 1e15;
constexpr std::size_t kDateSize = sizeof "2027-01-15" - 1;

std::optional<UnixTime> from_number(std::string_view text) {
  const auto number = parse_double(text);
  if (!number || *number < 0 || *number > kMostMilliseconds) return std::nullopt;
  return UnixTime{Milliseconds{std::llround(*number * (*number < kLeastMilliseconds ? 1000 : 1))}};
}

std::optional<UnixTime> from_span(std::string text, UnixTime now) {
  std::erase(text, ' ');
  absl::Duration span;
  if (!text.ends_with("ago") || !absl::ParseDuration(text.substr(0, text.size() - 3), &span)) {
    return std::nullopt;
  }
  const double ms = absl::ToDoubleMilliseconds(span);
  if (ms < 0 || ms > kMostMilliseconds) return std::nullopt;
  return now - absl::ToChronoMilliseconds(span);
}

std::optional<UnixTime> from_date(std::string text) {
  if (text.size() <= kDateSize || text[4] != '-') return std::nullopt;
  if (text[kDateSize] == ' ') text[kDateSize] = 'T';
  for (const char* format :
       {"%Y-%m-%dT%H:%M:%E*S %Ez", "%Y-%m-%dT%H:%M:%E*S", "%Y-%m-%dT%H:%M %Ez", "%Y-%m-%dT%H:%M"}) {
    absl::Time time;
    if (absl::ParseTime(format, text, absl::LocalTimeZone(), &time, nullptr)) {
      return UnixTime{Milliseconds{absl::ToUnixMillis(time)}};
    }
  }
  return std::nullopt;
}

}  // namespace

Result<UnixTime> parse_moment(std::string_view text, UnixTime now) {
  if (const auto time = from_number(text)) return *time;
  if (const auto time = from_span(lower_case(text), now)) return *time;
  if (const auto time = from_date(upper_case(text))) return *time;
  return Error{fmt::format(
      "'{}' is not a time such as 2027-01-15T08:00:00Z, Unix seconds or milliseconds, or '5m ago'",
      printable(text))};
}

}  // namespace mayfly::ctl
