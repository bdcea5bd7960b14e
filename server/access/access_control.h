// Who may do what: it logs connections in as users, and keeps them in step as the users change.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/part.h"
#include "server/users/denial_log.h"
#include "server/users/login.h"
#include "server/users/users.h"

namespace mayfly {

class Clients;
class CommandTable;
class Session;

inline constexpr std::string_view kWrongPassword =
    "WRONGPASS invalid username-password pair or user is disabled.";

class AccessControl final : public Part {
 public:
  enum class Verdict : std::uint8_t { allowed, wrong_password, not_permitted };

  AccessControl(AccessSettings& settings, const std::string& sentinel_password, const Clock& clock,
                Clients& clients);

  // An error if the users could not be read at start, in which case nobody can log in.
  const Status& started() const { return started_; }

  // False while the default user is on and has no password.
  bool credentials_required() const { return !users_.find(kDefaultUser)->second->is_open(); }

  // For a caller that has no session, such as an HTTP request: whether the password is the user's,
  // and the user may run `request`, such as {"info"}. An empty name means the default user.
  // Refusals go to ACL LOG, with `client` to say whose they were.
  Verdict authorize(std::string_view name, std::string_view password, Args request,
                    std::string_view client);
  // Whether a user that has been authorized may run `request` as well. Nothing is logged.
  bool also_permits(std::string_view name, Args request) const;

  // Whether a member of its group could follow this node, with that `masteruser` and `masterauth`.
  bool admits_member(std::string_view name, std::string_view password) const;

  // What a new or reset session is logged in as.
  Login first_login() const;
  // The same on `sentinel-port`, which has a password of its own and knows none of the users.
  Login first_sentinel_login() const;
  // A session that fails stays logged in as it was.
  bool log_in(Session& session, std::string_view name, std::string_view password);
  // The error reply for a request that the session's Login does not permit. It is logged.
  std::string refuse(Session& session, const Command& command, Args args, Nesting nesting);

  const Users& users() const { return users_; }
  std::uint64_t revision() const { return revision_; }  // It grows whenever the users change.
  // Each closes the sessions that lose their user or a subscription; `cause` gets its reply first.
  void put(User user, Session* cause);
  bool remove(std::string_view name, Session* cause);
  Status load(Session* cause);

  // For CONFIG REWRITE. Nothing if the file's `user` lines should stay as they are.
  std::optional<std::vector<std::string>> lines_for_config() const;

  DenialLog& denials() { return denials_; }

  void report(Info& info) override { denials_.report(info); }
  void reset_counters() override { denials_.reset_counters(); }
  Status reconfigure() override;

 private:
  std::shared_ptr<const User> authenticate(std::string_view name, std::string_view password) const;
  std::shared_ptr<const User> authenticate_for_sentinel(std::string_view name,
                                                        std::string_view password) const;
  Login login_as(std::shared_ptr<const User> user, bool authenticated) const;
  Status read();
  void update_sessions(Session* cause);

  AccessSettings& settings_;
  const std::string& sentinel_password_;
  // It only gives CLIENT LIST a name to show. The session's scope decides what it may do.
  std::shared_ptr<const User> sentinel_user_ =
      std::make_shared<User>(std::string{kDefaultUser}, true);
  const Clock& clock_;
  Clients& clients_;
  Users users_;
  bool changed_ = false;
  std::uint64_t revision_ = 1;
  std::string applied_requirepass_;
  DenialLog denials_;
  Status started_;
};

void add_access_control_commands(CommandTable& table);

}  // namespace mayfly
