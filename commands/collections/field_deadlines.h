// What the commands on fields' deadlines share: their arguments, and the change itself.
//
// A function that takes a Call and gives nothing has replied with the error.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "commands/basic/deadlines.h"
#include "commands/call.h"
#include "store/types/hash.h"

namespace mayfly::collections {

inline constexpr std::string_view kNoFields = "ERR Number of fields must be a positive integer";

// FIELDS count field [field ...], from `i` to the end.
std::optional<Args> fields_args(Call& call, std::size_t i, std::string_view bad_count = kNoFields);

std::optional<Deadline> field_deadline_arg(Call& call, std::size_t i, basic::TimeForm form);

// These are about the hash that the command's first argument names.

// Logs the deadline, or that there is none, in commands that Redis 7.4 has.
void log_field_deadline(Call& call, Deadline deadline, Args fields);

// Gives fields one deadline, or none. One that has passed deletes them.
class DeadlineChange {
 public:
  // The hash may be missing, and then nothing may be applied.
  DeadlineChange(Call& call, Edit<Hash>& hash, Deadline deadline);

  // Gives the hash its timed encoding even if no field then gets a deadline, as Redis does.
  void expect_deadlines();
  bool deletes() const { return call_.db().has_passed(deadline_); }
  // The field must exist, and the view of its name must last until `finish`.
  void apply(std::string_view field);
  // Announces and logs what was applied, if anything was.
  void finish();

 private:
  Call& call_;
  Deadline deadline_;
  std::optional<ValueChange<Hash>> change_;
  std::vector<std::string_view> fields_;
};

}  // namespace mayfly::collections
