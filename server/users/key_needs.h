// What a command needs to be allowed to do with each of its keys.
#pragma once

#include <cstdint>
#include <string_view>

#include "commands/command.h"

namespace mayfly {

// `read` is to see a value or copy it elsewhere. A command that only asks after a key, as TYPE
// does, needs `none`: any pattern that matches will do.
enum class KeyRights : std::uint8_t { none = 0, read = 1, write = 2, both = 3 };

constexpr KeyRights operator|(KeyRights left, KeyRights right) {
  return static_cast<KeyRights>(static_cast<int>(left) | static_cast<int>(right));
}

constexpr bool covers(KeyRights held, KeyRights needed) { return (held | needed) == held; }

struct KeyNeeds {
  KeyRights first;
  KeyRights others;
};

// A write that is not known to need less needs both rights.
KeyNeeds key_needs(const Command& command, Args args);

// "BY" or "GET" if this is a SORT with such an option, which reads keys that it does not name.
std::string_view option_reading_any_key(const Command& command, Args args);

}  // namespace mayfly
