// All of a node's users, and how they are read from the settings and written as an ACL file.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/settings/access_settings.h"
#include "server/users/user.h"

namespace mayfly {

// By name. A user is never changed, only replaced.
using Users = std::map<std::string, std::shared_ptr<const User>, std::less<>>;

// Makes this its only password; if it is empty, none is needed.
void set_only_password(User& user, std::string_view password);

// From the `user` lines, or from the text of `aclfile` if that is set. `requirepass` applies unless
// they give the default user passwords of its own. An error names the line, and never a password.
Result<Users> read_users(const AccessSettings& settings, std::string_view acl_file_text);

// A line of ACL LIST, less the order of its passwords, which depends on how they were added.
std::string comparable_rules(std::string_view line);
// Equal for two nodes whose users have the same passwords and rules.
std::uint64_t digest_of(const Users& users);

std::string acl_file_text(const Users& users);
// The `user` lines of a configuration file, less one that `requirepass` already implies.
std::vector<std::string> config_lines(const Users& users, std::string_view requirepass);

}  // namespace mayfly
