// A user: its passwords, kept only as hashes, and the selectors that say what it may do.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/users/selector.h"

namespace mayfly {

inline constexpr std::string_view kDefaultUser = "default";

// SHA-256, in lower-case hexadecimal.
std::string password_hash(std::string_view password);

// A rule that was refused.
struct RuleError {
  std::size_t position;  // Among the rules given.
  std::string rule;      // Cut short where a password may start.
  std::string reason;    // Empty for a parenthesis that is never closed.
};

class User {
 public:
  // It is off, and may do nothing.
  User(std::string name, bool all_channels);

  // Applies rules in order; a selector in parentheses may span several. After an error the user is
  // half changed, so work on a copy. `all_channels` is what a new or reset selector starts with.
  std::optional<RuleError> apply(Args rules, bool all_channels);

  const std::string& name() const { return name_; }
  bool needs_no_password() const { return no_password_; }
  // Whether anyone may log in as it.
  bool is_open() const { return enabled_ && no_password_; }
  // Takes the same time however nearly the hash matches.
  bool accepts(std::string_view hash) const;

  // Nothing if any one selector allows the whole request. The denial views `args`.
  std::optional<Denial> check(const Command& command, Args args,
                              std::optional<DbIndex> db = {}) const;
  bool allows_channel(ChannelKind kind, std::string_view channel) const;
  bool allows_all() const { return selectors_.front().allows_all(); }

  std::vector<std::string_view> flags() const;
  const std::vector<std::string>& hashes() const { return hashes_; }
  // The first is the one that rules outside parentheses change.
  std::span<const Selector> selectors() const { return selectors_; }
  // Such as "user ann on ...", which gives the same user again.
  std::string line() const;

 private:
  Status apply_one(std::string_view rule, bool all_channels);
  Status change_passwords(std::string_view rule);
  Status add_selector(std::string_view rules, bool all_channels);

  std::string name_;
  bool enabled_ = false;
  bool no_password_ = false;
  bool sanitizes_ = true;  // Only shown: every payload is checked.
  std::vector<std::string> hashes_;
  std::vector<Selector> selectors_;
};

// The words of a line in which quotes mean nothing.
std::vector<std::string_view> split_at_spaces(std::string_view line);

}  // namespace mayfly
