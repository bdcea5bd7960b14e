#include "ctl/backup/comparison.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "common/hash.h"
#include "ctl/cli/console.h"

namespace mayfly::ctl {
namespace {

using Kind = Difference::Kind;

std::uint64_t mixed(std::uint64_t hash, std::uint64_t more) {
  const std::uint64_t both[] = {hash, more};
  return hash_bytes({reinterpret_cast<const char*>(both), sizeof both}, 0);
}

std::string text_of(Deadline deadline) {
  return deadline.is_set() ? utc_text(UnixTime{Milliseconds{deadline.ms()}}) : "none";
}

}  // namespace

void Comparison::begin(const RecordHeader& header) {
  name_.assign(reinterpret_cast<const char*>(&header.db), sizeof header.db);
  name_ += header.key;
  digest_ = {.type = header.type, .deadline = header.deadline};
  string_ = {};
}

// Members are summed, since their order means nothing; a list's items are chained.
void Comparison::add(const Element& element) {
  if (digest_.type == ValueType::string) {
    string_.add(element.name);
    digest_.size += element.name.size();
    digest_.value = string_.value();
    return;
  }
  ++digest_.size;
  const std::uint64_t name = hash_bytes(element.name, 0);
  if (digest_.type == ValueType::list) {
    digest_.value = mixed(digest_.value, name);
  } else if (digest_.type == ValueType::zset) {
    digest_.value +=
        mixed(name, element.score == 0 ? 0 : std::bit_cast<std::uint64_t>(element.score));
  } else {
    digest_.value +=
        mixed(name, digest_.type == ValueType::hash ? hash_bytes(element.value, 0) : 0);
  }
  if (element.deadline.is_set()) {
    digest_.field_deadlines += mixed(name, static_cast<std::uint64_t>(element.deadline.ms()));
  }
}

Status Comparison::end() {
  if (!in_b_) {
    if (!unmatched_.emplace(name_, digest_).second) return Error{"a key is repeated"};
  } else if (const auto a = unmatched_.extract(name_)) {
    compare(a.mapped(), digest_);
  } else {
    report(Kind::only_b, name_);
  }
  return {};
}

void Comparison::finish() {
  std::vector<std::string_view> names;
  names.reserve(unmatched_.size());
  for (const auto& [name, digest] : unmatched_) names.emplace_back(name);
  std::ranges::sort(names);
  for (const std::string_view name : names) report(Kind::only_a, name);
}

void Comparison::compare(const Digest& a, const Digest& b) {
  const bool timed = deadlines_ == Deadlines::compare;
  if (a.type != b.type) {
    report(Kind::type, name_, std::string{type_name(a.type)}, std::string{type_name(b.type)});
  } else if (a.size != b.size || a.value != b.value) {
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
