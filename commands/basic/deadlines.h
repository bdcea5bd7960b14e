// Turns the times that commands give into the deadlines that keys and the replication stream hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "commands/call.h"
#include "common/deadline.h"

namespace mayfly::basic {

// The ways to give a time, named after SET's options.
enum class TimeForm : std::uint8_t { ex, px, exat, pxat };

constexpr bool is_relative(TimeForm form) { return form == TimeForm::ex || form == TimeForm::px; }
constexpr bool in_seconds(TimeForm form) { return form == TimeForm::ex || form == TimeForm::exat; }

constexpr std::optional<TimeForm> time_form_named(std::string_view word) {
  if (equals_ignoring_case(word, "ex")) return TimeForm::ex;
  if (equals_ignoring_case(word, "px")) return TimeForm::px;
  if (equals_ignoring_case(word, "pxat")) return TimeForm::pxat;
  if (equals_ignoring_case(word, "exat")) return TimeForm::exat;
  return std::nullopt;
}

// NX, XX, GT and LT.
struct Conditions {
  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;

  // Returns whether the word names one.
  bool add(std::string_view word);
  // No deadline counts as later than any.
  bool allow(Deadline from, Deadline to) const {
    return !(nx && from.is_set()) && !(xx && !from.is_set()) && !(gt && to <= from) &&
           !(lt && to >= from);
  }
};

// Replies that the time is out of range.
std::nullopt_t refuse_time(Call& call);
// A relative time gets its jitter. Replies with the error, and gives nothing, on overflow.
std::optional<Deadline> deadline_from(Call& call, std::int64_t amount, TimeForm form);
// Like `deadline_from`, for an argument that must be a positive integer.
std::optional<Deadline> deadline_arg(Call& call, std::size_t position, TimeForm form);

// Each changes a key, announces that and logs it. `entry` is the key's.
void expire_at(Call& call, std::string_view key, const Entry& entry, Deadline deadline);
// Returns whether the key had a deadline.
bool persist(Call& call, std::string_view key, const Entry& entry);
// Does nothing if the key does not exist.
void delete_key(Call& call, std::string_view key);

}  // namespace mayfly::basic
