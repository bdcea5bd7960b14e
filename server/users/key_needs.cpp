#include "server/users/key_needs.h"

#include <algorithm>
#include <vector>

#include "commands/command_table.h"
#include "common/text.h"
#include "server/all_commands.h"

namespace mayfly {
namespace {

using enum KeyRights;

constexpr std::pair<KeyNeeds, std::string_view> kExceptions[] = {
    {{none, none},
     "exists hexists hlen hstrlen llen memory|usage object|encoding object|freq object|idletime "
     "object|refcount scard sismember strlen touch type watch zcard"},
    {{write, write},
     "append del expire expireat hdel hexpire hexpireat hmset hpersist hpexpire hpexpireat hset "
     "hsetnx linsert lpush lpushx lrem lset ltrim mset msetnx persist pexpire pexpireat pfadd "
     "psetex restore rpush rpushx sadd set setex setnx setrange srem unlink zadd zrem "
     "zremrangebylex zremrangebyrank zremrangebyscore"},
    {{write, read},
     "bitop sdiffstore sinterstore sunionstore zdiffstore zinterstore zrangestore zunionstore"},
    {{both, write}, "blmove brpoplpush lmove rename renamenx rpoplpush smove"},
    {{read, write}, "copy sort"},
    {{both, read}, "pfmerge"},
};

// By command id.
std::vector<KeyNeeds> usual_needs(const CommandTable& table) {
  std::vector<KeyNeeds> needs;
  for (const Command& row : table.rows()) {
    needs.push_back(row.has(kReadOnly) ? KeyNeeds{read, read} : KeyNeeds{both, both});
  }
  for (const auto& [lesser, names] : kExceptions) {
    const auto words = split_words(names);
    for (const std::string& name : *words) {
      if (const Command* row = table.find(name)) needs[row->id] = lesser;
    }
  }
  return needs;
}

bool has_word(Args args, std::string_view word) {
  return std::ranges::any_of(args, [&](auto arg) { return equals_ignoring_case(arg, word); });
}

}  // namespace

KeyNeeds key_needs(const Command& command, Args args) {
  static const auto usual = usual_needs(all_commands());
  if (command.name == "set" && has_word(args.subspan(3), "get")) return {both, both};
  if (command.name == "bitfield" && !has_word(args.subspan(2), "set") &&
      !has_word(args.subspan(2), "incrby")) {
    return {read, read};
  }
  return usual[command.id];
}

std::string_view option_reading_any_key(const Command& command, Args args) {
  if (command.name != "sort" && command.name != "sort_ro") return {};
  for (std::size_t i = 2; i + 1 < args.size(); ++i) {
    const auto is = [&](std::string_view word) { return equals_ignoring_case(args[i], word); };
    if (is("get")) return "GET";
    if (is("by") && args[i + 1].find('*') != std::string_view::npos) return "BY";
    if (is("by") || is("store")) ++i;
  }
  return {};
}

}  // namespace mayfly
