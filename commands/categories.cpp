#include "commands/categories.h"

#include "commands/command.h"

namespace mayfly {
namespace {

Categories categories_of(const Command& command) {
  if (command.run == nullptr) return acl_category("slow");  // It only holds subcommands.
  Categories all = command.categories;
  if (command.has(kReadOnly) && !command.has(kRunsScript)) all |= acl_category("read");
  if (command.has(kWrite)) all |= acl_category("write");
  if (command.has(kPubSub)) all |= acl_category("pubsub");
  if (command.has(kAdmin)) all |= acl_category("admin");
  if (command.has(kAdmin | kDangerous)) all |= acl_category("dangerous");
  if (command.has(kBlocking)) all |= acl_category("blocking");
  return all | (command.has(kFast) ? acl_category("fast") : acl_category("slow"));
}

}  // namespace

Categories group_categories(std::string_view group) {
  if (group == "generic") return acl_category("keyspace");
  if (group == "sorted-set") return acl_category("sortedset");
  if (group == "transactions") return acl_category("transaction");
  // @pubsub follows from kPubSub alone, since Redis leaves PUBSUB HELP out of it.
  if (group == "pubsub") return 0;
  return find_category(group);
}

bool in_category(const Command& command, std::string_view category) {
  return (categories_of(command) & find_category(category)) != 0;
}

}  // namespace mayfly
