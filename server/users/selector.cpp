#include "server/users/selector.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/glob.h"
#include "common/text.h"

namespace mayfly {
namespace {

Error after_everything(std::string_view flag, std::string_view reset, std::string_view things) {
  return Error{fmt::format(
      "Adding a pattern after the * pattern (or the '{}' flag) is not valid and does not have any "
      "effect. Try '{}' to start with an empty list of {}",
      flag, reset, things)};
}

// From the part of a rule that is before its ~.
KeyRights rights_in(std::string_view prefix) {
  if (prefix.empty()) return KeyRights::both;
  const auto letters = lower_case(prefix.substr(1));
  if (letters == "rw" || letters == "wr") return KeyRights::both;
  return letters == "r" ? KeyRights::read : letters == "w" ? KeyRights::write : KeyRights::none;
}

std::string_view prefix_of(KeyRights rights) {
  return rights == KeyRights::both ? "~" : rights == KeyRights::read ? "%R~" : "%W~";
}

void add_word(std::string& text, std::string_view word) {
  if (!text.empty() && !word.empty()) text += ' ';
  text += word;
}

}  // namespace

bool is_one_word(std::string_view text) {
  using namespace std::string_view_literals;
  return text.find_first_of(" \t\r\n\v\f\0"sv) == text.npos;
}

Selector::Selector(bool all_channels) {
  if (all_channels) channels_ = {"*"};
}

Status Selector::apply(std::string_view rule) {
  const auto is = [rule](std::string_view word) { return equals_ignoring_case(rule, word); };
  if (rule.starts_with('+') || rule.starts_with('-')) return commands_.apply(rule);
  if (!is_one_word(rule)) return Error{std::string{kBadRule}};
  if (DatabaseRules::is_rule(rule)) return databases_.apply(rule);
  if (is("allcommands")) return commands_.apply("+@all");
  if (is("nocommands")) return commands_.apply("-@all");
  if (is("allkeys") || is("~*")) {
    keys_ = {{"*", KeyRights::both}};
  } else if (is("resetkeys")) {
    keys_.clear();
  } else if (is("allchannels") || is("&*")) {
    channels_ = {"*"};
  } else if (is("resetchannels")) {
    channels_.clear();
  } else if (rule.starts_with('~') || rule.starts_with('%')) {
    return add_keys(rule);
  } else if (rule.starts_with('&')) {
    return add_channels(rule.substr(1));
  } else {
    return Error{std::string{kBadRule}};
  }
  return {};
}

Status Selector::add_keys(std::string_view rule) {
  if (all_keys()) return after_everything("allkeys", "resetkeys", "patterns");
  const auto tilde = rule.find('~');
  const KeyRights rights = rights_in(rule.substr(0, tilde));
  if (tilde == rule.npos || rights == KeyRights::none) return Error{std::string{kBadRule}};
  const auto glob = rule.substr(tilde + 1);
  auto pattern = std::ranges::find(keys_, glob, &KeyPattern::glob);
  if (pattern == keys_.end()) pattern = keys_.insert(pattern, {std::string{glob}, rights});
  pattern->rights = pattern->rights | rights;
  return glob == "*" && pattern->rights == KeyRights::both ? apply("allkeys") : Status{};
}

Status Selector::add_channels(std::string_view glob) {
  if (all_channels()) return after_everything("allchannels", "resetchannels", "channels");
  if (std::ranges::count(channels_, glob) == 0) channels_.emplace_back(glob);
  return {};
}

bool Selector::all_keys() const {
  return !keys_.empty() && keys_.front().rights == KeyRights::both && keys_.front().glob == "*";
}

bool Selector::reads_all_keys() const {
  return std::ranges::any_of(keys_, [](const KeyPattern& pattern) {
    return pattern.glob == "*" && covers(pattern.rights, KeyRights::read);
  });
}

std::optional<Denial> Selector::check(const Command& command, Args args,
                                      std::optional<DbIndex> db) const {
  if (!databases_.allows(command, args, db)) return Denial{Denial::Reason::database, command.name};
  if (!commands_.allows(command, args)) return Denial{Denial::Reason::command, command.name};
  if (command.has(kPubSub)) return check_channels(command, args);
  return all_keys() ? std::nullopt : check_keys(command, args);
}

std::optional<Denial> Selector::check_keys(const Command& command, Args args) const {
  const KeyNeeds needs = command.key_needs(args);
  std::optional<Denial> denial;
  std::size_t position = 0;
  command.keys.for_each(args, [&](std::string_view key) {
    const auto allows = [&](const KeyPattern& pattern) {
      return covers(pattern.rights, (position == 0 ? needs.first : needs.others).rights()) &&
             glob_matches(pattern.glob, key);
    };
    if (!denial && std::ranges::none_of(keys_, allows)) {
      denial = Denial{Denial::Reason::key, key, position};
    }
    ++position;
  });
  if (denial || command.option_reading_any_key == nullptr) return denial;
  const auto option = command.option_reading_any_key(args);
  if (option.empty() || reads_all_keys()) return std::nullopt;
  return Denial{Denial::Reason::sort_option, option};
}

std::optional<Denial> Selector::check_channels(const Command& command, Args args) const {
  if (command.channels == ChannelArgs::none) return std::nullopt;
  const auto kind =
      command.channels == ChannelArgs::all_patterns ? ChannelKind::pattern : ChannelKind::plain;
  const Args channels =
      command.channels == ChannelArgs::first ? args.subspan(1, 1) : args.subspan(1);
  for (std::size_t i = 0; i < channels.size(); ++i) {
    if (!allows_channel(kind, channels[i])) return Denial{Denial::Reason::channel, channels[i], i};
  }
  return std::nullopt;
}

bool Selector::allows_channel(ChannelKind kind, std::string_view name) const {
  return all_channels() || std::ranges::any_of(channels_, [&](const std::string& glob) {
           return kind == ChannelKind::pattern ? glob == name : glob_matches(glob, name);
         });
}

std::string Selector::text() const {
  std::string all = keys_text();
  if (!all_channels()) add_word(all, "resetchannels");
  add_word(all, channels_text());
  add_word(all, databases_.text());
  add_word(all, commands_text());
  return all;
}

std::string Selector::keys_text() const {
  std::string all;
  for (const auto& [glob, rights] : keys_) add_word(all, std::string{prefix_of(rights)} + glob);
  return all;
}

std::string Selector::channels_text() const {
  std::string all;
  for (const std::string& glob : channels_) add_word(all, '&' + glob);
  return all;
}

}  // namespace mayfly
