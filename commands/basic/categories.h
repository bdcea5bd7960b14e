// Redis's ACL categories, which follow from a command's group and flags.
#pragma once

#include <string_view>

#include "commands/command.h"

namespace mayfly {

// Without their "@", in the order that Redis lists them.
inline constexpr std::string_view kCategories[] = {
    "keyspace", "read",   "write",       "set",       "sortedset",  "list",        "hash",
    "string",   "bitmap", "hyperloglog", "geo",       "stream",     "pubsub",      "admin",
    "fast",     "slow",   "blocking",    "dangerous", "connection", "transaction", "scripting"};

// `category` is in lower case. No command is in one that does not exist.
bool in_category(const Command& command, std::string_view category);

}  // namespace mayfly
