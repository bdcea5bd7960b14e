#include "commands/basic/categories.h"

#include <algorithm>

namespace mayfly {

bool in_category(const Command& command, std::string_view category) {
  if (command.run == nullptr) return category == "slow";  // It only holds subcommands.
  if (category == "read") return command.has(kReadOnly) && command.group != "scripting";
  if (category == "write") return command.has(kWrite);
  if (category == "pubsub") return command.has(kPubSub);
  if (category == "admin") {
    return command.has(kAdmin) || command.name == "role" || command.name == "lastsave";
  }
  if (category == "dangerous") return command.has(kAdmin | kDangerous);
  if (category == "fast") return command.has(kFast);
  if (category == "slow") return !command.has(kFast);
  if (category == "blocking") return command.has(kBlocking);
  if (command.name == "sort" || command.name == "sort_ro") {
    return category == "set" || category == "sortedset" || category == "list";
  }
  if (command.name.starts_with("wait") || command.name.starts_with("command")) {
    return category == "connection";
  }
  if (category == "keyspace") {
    const bool on_whole_databases =
        command.group == "server" && command.has(kWrite | kReadOnly) && command.keys.first == 0;
    return command.group == "generic" || on_whole_databases;
  }
  if (category == "sortedset") return command.group == "sorted-set";
  if (category == "transaction") return command.group == "transactions";
  return category == command.group &&
         std::ranges::find(kCategories, category) != std::end(kCategories);
}

}  // namespace mayfly
