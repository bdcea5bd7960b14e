// Redis's ACL categories. A command's row names them, or they follow from its flags and group.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <string_view>

namespace mayfly {

struct Command;

// The names have no "@", and are in the order that Redis lists them.
inline constexpr std::string_view kCategories[] = {
    "keyspace", "read",   "write",       "set",       "sortedset",  "list",        "hash",
    "string",   "bitmap", "hyperloglog", "geo",       "stream",     "pubsub",      "admin",
    "fast",     "slow",   "blocking",    "dangerous", "connection", "transaction", "scripting"};

// A set of categories, with a bit for each place in kCategories.
using Categories = std::uint32_t;

// Gives the empty set if no category has that name.
constexpr Categories find_category(std::string_view name) {
  for (std::size_t i = 0; i < std::size(kCategories); ++i) {
    if (kCategories[i] == name) return Categories{1} << i;
  }
  return 0;
}

// For rows, as in `.categories = acl_category("keyspace")`. A misspelt name does not compile.
consteval Categories acl_category(std::string_view name) {
  if (find_category(name) == 0) std::abort();
  return find_category(name);
}

// What a row of this group has if it names no categories.
Categories group_categories(std::string_view group);

// `category` is in lower case. No command is in one that does not exist.
bool in_category(const Command& command, std::string_view category);

}  // namespace mayfly
