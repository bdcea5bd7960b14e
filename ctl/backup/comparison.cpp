#include "ctl/backup/comparison.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "ctl/cli/console.h"

namespace mayfly::ctl {
namespace {

using Kind = Difference::Kind;

std::string text_of(Deadline deadline) {
  return deadline.is_set() ? utc_text(UnixTime{Milliseconds{deadline.ms()}}) : "none";
}

}  // namespace

void Comparison::begin(const RecordHeader& header) {
  name_.assign(reinterpret_cast<const char*>(&header.db), sizeof header.db);
  name_ += header.key;
  key_ = {.type = header.type, .deadline = header.deadline};
  value_.begin({.type = header.type});
  field_deadlines_.begin({.type = header.type});
}

void Comparison::add(const Element& element) {
  Element untimed = element;
  untimed.deadline = {};
  value_.add(untimed);
  if (element.deadline.is_set()) field_deadlines_.add(element);
}

Status Comparison::end() {
  key_.value = value_.finish();
  key_.field_deadlines = field_deadlines_.finish();
  if (!in_b_) {
    if (!unmatched_.emplace(name_, key_).second) return Error{"a key is repeated"};
  } else if (const auto a = unmatched_.extract(name_)) {
    compare(a.mapped(), key_);
  } else {
    report(Kind::only_b, name_);
  }
  return {};
}

void Comparison::finish() {
  std::vector<std::string_view> names;
  names.reserve(unmatched_.size());
  for (const auto& [name, summary] : unmatched_) names.emplace_back(name);
  std::ranges::sort(names);
  for (const std::string_view name : names) report(Kind::only_a, name);
}

void Comparison::compare(const KeySummary& a, const KeySummary& b) {
  const bool timed = deadlines_ == Deadlines::compare;
  if (a.type != b.type) {
    report(Kind::type, name_, std::string{type_name(a.type)}, std::string{type_name(b.type)});
  } else if (a.value != b.value) {
    report(Kind::value, name_);
  } else if (timed && a.deadline != b.deadline) {
    report(Kind::deadline, name_, text_of(a.deadline), text_of(b.deadline));
  } else if (timed && a.field_deadlines != b.field_deadlines) {
    report(Kind::field_deadlines, name_);
  } else {
    ++same_;
  }
}

void Comparison::report(Kind kind, std::string_view name, std::string a, std::string b) {
  DbIndex db = 0;
  std::memcpy(&db, name.data(), sizeof db);
  report_({kind, db, name.substr(sizeof db), std::move(a), std::move(b)});
}

}  // namespace mayfly::ctl
