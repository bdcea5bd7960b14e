#include "server/users/users.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>

#include "common/hash.h"
#include "common/settings/directives.h"
#include "common/text.h"

namespace mayfly {
namespace {

// A word that is no rule at all may be the rest of a password that has a space in it.
std::string explain(const RuleError& error) {
  if (error.reason.empty()) return "a selector's parenthesis is never closed";
  if (error.rule.find_first_of("+-~%&(><#!") != 0 && !error.rule.starts_with("db=")) {
    return fmt::format("rule {} is not one that ACL SETUSER takes", error.position + 1);
  }
  return fmt::format("'{}': {}", printable(error.rule), error.reason);
}

// `words` are the name and the rules.
Status add_user(Users& users, Args words, const AccessSettings& settings) {
  if (words.empty() || words[0].empty() || !is_one_word(words[0])) {
    return Error{"a user needs a name, with no spaces in it"};
  }
  if (users.contains(words[0])) {
    return Error{fmt::format("user '{}' is defined twice", printable(words[0]))};
  }
  User user{std::string{words[0]}, settings.all_channels};
  if (const auto error = user.apply(words.subspan(1), settings.all_channels)) {
    return Error{explain(*error)};
  }
  if (user.name() == kDefaultUser && user.needs_no_password()) {
    set_only_password(user, settings.requirepass);
  }
  users.emplace(words[0], std::make_shared<User>(std::move(user)));
  return {};
}

Status add_from_file(Users& users, std::string_view text, const AccessSettings& settings) {
  const auto lines = split_lines(text);
  if (!lines) return lines.error();
  for (std::size_t i = 0; i < lines->size(); ++i) {
    const auto words = split_at_spaces((*lines)[i].content);
    if (words.empty()) continue;
    const Status added = equals_ignoring_case(words[0], kUserDirective)
                             ? add_user(users, Args{words}.subspan(1), settings)
                             : Error{"each line must start with 'user'"};
    if (!added) return Error{fmt::format("line {}: {}", i + 1, added.error().message)};
  }
  return {};
}

// As `requirepass` alone makes it.
User default_user(std::string_view requirepass) {
  constexpr std::string_view kEverything[] = {"on", "~*", "&*", "+@all"};
  User user{std::string{kDefaultUser}, true};
  user.apply(kEverything, true);
  set_only_password(user, requirepass);
  return user;
}

}  // namespace

void set_only_password(User& user, std::string_view password) {
  const std::string rule = password.empty() ? "nopass" : fmt::format(">{}", password);
  const std::string_view rules[] = {"resetpass", rule};
  user.apply(rules, false);
}

Result<Users> read_users(const AccessSettings& settings, std::string_view acl_file_text) {
  Users users;
  for (const auto& [origin, words] : settings.users) {
    const std::vector<std::string_view> views{words.begin(), words.end()};
    const Status added = settings.aclfile.empty()
                             ? add_user(users, views, settings)
                             : Error{"with 'aclfile' set, users belong in that file"};
    if (!added) return Error{fmt::format("{}: {}", origin, added.error().message)};
  }
  if (const Status added = add_from_file(users, acl_file_text, settings); !added) {
    return Error{fmt::format("{}, {}", settings.aclfile, added.error().message)};
  }
  users.emplace(kDefaultUser, std::make_shared<User>(default_user(settings.requirepass)));
  return users;
}

std::string comparable_rules(std::string_view line) {
  auto words = split_at_spaces(line);
  const auto is_password = [](std::string_view word) { return word.starts_with('#'); };
  const auto first = std::ranges::find_if(words, is_password);
  std::sort(first, std::find_if_not(first, words.end(), is_password));
  return fmt::format("{}", fmt::join(words, " "));
}

std::uint64_t digest_of(const Users& users) {
  std::uint64_t digest = 0;
  for (const auto& [name, user] : users)
    digest = hash_bytes(comparable_rules(user->line()), digest);
  return digest;
}

std::string acl_file_text(const Users& users) {
  std::string text;
  for (const auto& [name, user] : users) text += user->line() + '\n';
  return text;
}

std::vector<std::string> config_lines(const Users& users, std::string_view requirepass) {
  const std::string implied = default_user(requirepass).line();
  std::vector<std::string> lines;
  for (const auto& [name, user] : users) {
    const std::string line = user->line();
    if (line == implied) continue;
    std::string& quoted = lines.emplace_back();
    for (const auto word : split_at_spaces(line)) quoted += quote_word(word) + ' ';
    quoted.pop_back();
  }
  return lines;
}

}  // namespace mayfly
