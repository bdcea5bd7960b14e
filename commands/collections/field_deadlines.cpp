#include "commands/collections/field_deadlines.h"

#include "commands/collections/arguments.h"
#include "commands/collections/batches.h"
#include "common/numbers.h"

namespace mayfly::collections {

std::optional<Args> fields_args(Call& call, std::size_t i, std::string_view bad_count) {
  if (!call.arg_is(i, "fields")) {
    return refuse(call, "ERR Mandatory argument FIELDS is missing or not at the right position");
  }
  const auto count = count_arg(call, i + 1, bad_count, 1);
  if (!count) return std::nullopt;
  const Args fields = call.args().subspan(i + 2);
  if (*count == fields.size()) return fields;
  // Redis 8 passes on options that followed the fields. They have had their effect.
  if (*count < fields.size() && call.replayed()) return fields.first(*count);
  return refuse(call, "ERR The `numfields` parameter must match the number of arguments");
}

// Valkey allows later deadlines, so its replication stream may hold them.
std::optional<Deadline> field_deadline_arg(Call& call, std::size_t i, basic::TimeForm form) {
  const auto amount = call.integer_arg(i);
  if (!amount) return std::nullopt;
  if (*amount < 0) return refuse(call, "ERR invalid expire time, must be >= 0");
  const auto deadline = basic::deadline_from(call, *amount, form);
  if (!deadline || *deadline <= Hash::kLatestDeadline || call.replayed()) return deadline;
  return basic::refuse_time(call);
}

void log_field_deadline(Call& call, Deadline deadline, Args fields) {
  const NumberText time{deadline.ms()};
  const NumberText count{fields.size()};
  std::vector<std::string_view> args{deadline.is_set() ? "HPEXPIREAT" : "HPERSIST", call.arg(1)};
  if (deadline.is_set()) args.push_back(time);
  args.insert(args.end(), {"FIELDS", count.view()});
  args.insert(args.end(), fields.begin(), fields.end());
  call.log(args);
}

DeadlineChange::DeadlineChange(Call& call, Edit<Hash>& hash, Deadline deadline)
    : call_{call}, deadline_{deadline} {
  const std::string_view event = deletes() ? "hdel" : deadline.is_set() ? "hexpire" : "hpersist";
  if (hash) change_.emplace(hash, Event{EventClass::hash, event});
}

void DeadlineChange::expect_deadlines() {
  if (change_) (*change_)->expect_deadlines();
}

void DeadlineChange::apply(std::string_view field) {
  fields_.push_back(field);
  if (deletes()) {
    (*change_)->erase(field);
  } else {
    (*change_)->set_deadline(field, deadline_);
  }
}

void DeadlineChange::finish() {
  change_.reset();
  if (fields_.empty()) return;
  if (deletes()) return log_in_batches(call_, "HDEL", call_.arg(1), fields_);
  log_field_deadline(call_, deadline_, fields_);
}

}  // namespace mayfly::collections
