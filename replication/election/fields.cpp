#include "replication/election/fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "common/numbers.h"
#include "common/text.h"

namespace mayfly::election {

std::string_view Fields::text(std::string_view field) {
  if (words_.empty()) {
    if (status_) status_ = Error{fmt::format("its {} is missing", field)};
    return {};
  }
  const std::string_view value = words_.front();
  words_ = words_.subspan(1);
  return value;
}

std::string_view Fields::word(std::string_view field) {
  const std::string_view value = text(field);
  if (value.empty() || !is_plain_word(value)) reject(field, value);
  return value;
}

std::int64_t Fields::number(std::string_view field, std::int64_t min, std::int64_t max) {
  const std::string_view value = text(field);
  const auto parsed = parse_integer(value);
  if (parsed && *parsed >= min && *parsed <= max) return *parsed;
  reject(field, value);
  return min;
}

std::uint64_t Fields::hex(std::string_view field) {
  const std::string_view value = text(field);
  const char* end = value.data() + value.size();
  std::uint64_t bits = 0;
  const auto parsed = std::from_chars(value.data(), end, bits, 16);
  if (parsed.ec != std::errc{} || parsed.ptr != end) reject(field, value);
  return bits;
}

Roster Fields::roster() {
  const std::string_view names = text("roster");
  auto roster = Roster::parse(names);
  if (roster && roster->text() == names) return std::move(*roster);
  reject("roster", names);
  return {};
}

void Fields::version_of(Roster& roster) {
  roster.version = {incarnation(), term("roster's term"),
                    static_cast<std::uint64_t>(number("roster's changes"))};
  // At least one member has a vote.
  const std::uint64_t everyone = (std::uint64_t{1} << roster.members.size()) - 1;
  const std::uint64_t newcomers = hex("newcomers");
  if (newcomers >= everyone) return reject("newcomers", fmt::format("{:x}", newcomers));
  roster.newcomers = newcomers;
}

Status Fields::finish() const {
  if (more()) return Error{fmt::format("'{}' follows its last field", printable(words_.front()))};
  return status_;
}

std::size_t Fields::index_in(std::string_view field, std::span<const std::string_view> names) {
  const std::string_view value = text(field);
  const auto found = std::find(names.begin(), names.end(), value);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  reject(field, value);
  return 0;
}

void Fields::reject(std::string_view field, std::string_view value) {
  if (status_) status_ = Error{fmt::format("its {} cannot be '{}'", field, printable(value))};
}

std::string words_of(LogPosition position) {
  return fmt::format("{} {} {}", number_of(position.term), number_of(position.offset),
                     number_of(position.identity.incarnation));
}

std::string words_of_version(const Roster& roster) {
  const RosterVersion& version = roster.version;
  return fmt::format("{} {} {} {:x}", number_of(version.incarnation), number_of(version.term),
                     version.changes, roster.newcomers.to_ulong());
}

}  // namespace mayfly::election
