// One set of permissions: commands, and the keys and channels that they may be used on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "commands/command.h"
#include "commands/publisher.h"
#include "server/users/command_rules.h"
#include "server/users/database_rules.h"

namespace mayfly {

// Why a request is not allowed.
struct Denial {
  // When several selectors refuse, the one that got furthest is reported.
  enum class Reason : std::uint8_t { auth, database, command, key, channel, sort_option };

  Reason reason;
  std::string_view object;   // The name of the command, key, channel or option.
  std::size_t position = 0;  // How many keys or channels before it were allowed.
};

// Whether it may be a user's name or a pattern: white space would split it in a saved file.
bool is_one_word(std::string_view text);

class Selector {
 public:
  explicit Selector(bool all_channels);

  // A rule about commands, keys, channels or databases. An error is the reason alone.
  Status apply(std::string_view rule);

  std::optional<Denial> check(const Command& command, Args args, std::optional<DbIndex> db) const;
  // A subscription's pattern must be one of the selector's, letter for letter.
  bool allows_channel(ChannelKind kind, std::string_view name) const;
  bool allows_all() const {
    return commands_.allows_all() && all_keys() && all_channels() && databases_.allows_all();
  }
  std::size_t size() const { return commands_.size() + keys_.size() + channels_.size(); }

  // Rules that give the same again, and their three parts.
  std::string text() const;
  std::string commands_text() const { return commands_.text(); }
  std::string keys_text() const;
  std::string channels_text() const;

 private:
  struct KeyPattern {
    std::string glob;
    KeyRights rights;
  };

  Status add_keys(std::string_view rule);
  Status add_channels(std::string_view glob);
  bool all_keys() const;
  bool all_channels() const { return !channels_.empty() && channels_.front() == "*"; }
  bool reads_all_keys() const;
  std::optional<Denial> check_keys(const Command& command, Args args) const;
  std::optional<Denial> check_channels(const Command& command, Args args) const;

  CommandRules commands_;
  DatabaseRules databases_;
  std::vector<KeyPattern> keys_;
  std::vector<std::string> channels_;
};

}  // namespace mayfly
