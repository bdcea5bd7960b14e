#include "commands/basic/descriptions.h"

#include <string>
#include <utility>
#include <vector>

#include "commands/basic/syntax.h"
#include "commands/categories.h"
#include "common/text.h"

namespace mayfly::basic {
namespace {

constexpr std::pair<CommandFlags, std::string_view> kFlagNames[] = {
    {kWrite, "write"},          {kReadOnly, "readonly"},
    {kDenyOom, "denyoom"},      {kAdmin, "admin"},
    {kPubSub, "pubsub"},        {kNoScript, "noscript"},
    {kBlocking, "blocking"},    {kLoading, "loading"},
    {kStale, "stale"},          {kFast, "fast"},
    {kNoAuth, "no_auth"},       {kNoMulti, "no_multi"},
    {kAllowBusy, "allow_busy"},
};

void write_words(Reply& reply, const std::vector<std::string>& words) {
  reply.set(words.size());
  for (const auto& word : words) reply.status(word);
}

void write_field(Reply& reply, std::string_view name, std::string_view value) {
  reply.bulk(name);
  reply.bulk(value);
}

std::string_view tip_name(Tip tip) {
  switch (tip) {
    case Tip::nondeterministic_output:
      return "nondeterministic_output";
    case Tip::nondeterministic_output_order:
      return "nondeterministic_output_order";
    case Tip::request_all_nodes:
      return "request_policy:all_nodes";
    case Tip::request_all_shards:
      return "request_policy:all_shards";
    case Tip::request_multi_shard:
      return "request_policy:multi_shard";
    case Tip::request_special:
      return "request_policy:special";
    case Tip::response_all_succeeded:
      return "response_policy:all_succeeded";
    case Tip::response_one_succeeded:
      return "response_policy:one_succeeded";
    case Tip::response_agg_logical_and:
      return "response_policy:agg_logical_and";
    case Tip::response_agg_min:
      return "response_policy:agg_min";
    case Tip::response_agg_sum:
      return "response_policy:agg_sum";
    case Tip::response_special:
      return "response_policy:special";
    case Tip::none:
      break;
  }
  return {};
}

// Redis writes tips as bulk strings, though flags and categories are statuses.
void write_tips(Reply& reply, const Command& command) {
  std::vector<std::string_view> names;
  for (const Tip tip : command.tips) {
    if (tip != Tip::none) names.push_back(tip_name(tip));
  }
  reply.set(names.size());
  for (const auto name : names) reply.bulk(name);
}

using Numbers = std::initializer_list<std::pair<std::string_view, int>>;

void write_search(Reply& reply, std::string_view step, std::string_view type, Numbers spec) {
  reply.bulk(step);
  reply.map(2);
  write_field(reply, "type", type);
  reply.bulk("spec");
  reply.map(spec.size());
  for (const auto& [name, number] : spec) {
    reply.bulk(name);
    reply.integer(number);
  }
}

void write_key_specs(Reply& reply, const Command& command) {
  const KeyPositions& keys = command.keys;
  const auto begin_spec = [&] {
    reply.map(3);
    reply.bulk("flags");
    write_key_flags(reply, command);
  };
  reply.set((keys.first > 0 ? 1 : 0) + (keys.counted_at > 0 ? 1 : 0) +
            (keys.more != nullptr ? 1 : 0));
  if (keys.first > 0) {
    begin_spec();
    write_search(reply, "begin_search", "index", {{"index", keys.first}});
    const int last = keys.last < 0 ? keys.last : keys.last - keys.first;
    write_search(reply, "find_keys", "range",
                 {{"lastkey", last}, {"keystep", keys.step}, {"limit", 0}});
  }
  if (keys.counted_at > 0) {
    begin_spec();
    write_search(reply, "begin_search", "index", {{"index", keys.counted_at}});
    write_search(reply, "find_keys", "keynum", {{"keynumidx", 0}, {"firstkey", 1}, {"keystep", 1}});
  }
  if (keys.more != nullptr) {
    begin_spec();
    write_search(reply, "begin_search", "unknown", {});
    write_search(reply, "find_keys", "unknown", {});
  }
}

std::string_view type_of(const Argument& argument) {
  switch (argument.kind) {
    case Argument::Kind::token:
      return "pure-token";
    case Argument::Kind::one_of:
      return "oneof";
    case Argument::Kind::block:
      return "block";
    case Argument::Kind::value:
      break;
  }
  return argument.name.starts_with("key") || argument.name.ends_with("key") ? "key" : "string";
}

void write_arguments(Reply& reply, const std::vector<Argument>& arguments) {
  reply.bulk("arguments");
  reply.array(arguments.size());
  for (const Argument& argument : arguments) {
    std::vector<std::string> flags;
    if (argument.optional) flags.emplace_back("optional");
    if (argument.multiple) flags.emplace_back("multiple");
    if (argument.repeats_token) flags.emplace_back("multiple_token");
    const auto name = lower_case(argument.name);
    reply.map(3 + (argument.token.empty() ? 0 : 1) + (flags.empty() ? 0 : 1));
    write_field(reply, "name", name);
    write_field(reply, "type", type_of(argument));
    if (!argument.token.empty()) write_field(reply, "token", argument.token);
    if (!flags.empty()) {
      reply.bulk("flags");
      write_words(reply, flags);
    }
    argument.parts.empty() ? write_field(reply, "display_text", name)
                           : write_arguments(reply, argument.parts);
  }
}

}  // namespace

void write_key_flags(Reply& reply, const Command& command) {
  if (command.has(kReadOnly)) return write_words(reply, {"RO", "access"});
  write_words(reply, {"RW", "access", "update"});
}

void write_info(Reply& reply, const CommandTable& table, const Command& command) {
  const KeyPositions& keys = command.keys;
  std::vector<std::string> flags;
  for (const auto& [flag, name] : kFlagNames) {
    if (command.has(flag)) flags.emplace_back(name);
  }
  if (keys.counted_at > 0 || keys.more != nullptr) flags.emplace_back("movablekeys");
  std::vector<std::string> categories;
  for (const auto category : kCategories) {
    if (in_category(command, category)) categories.push_back("@" + std::string{category});
  }

  reply.array(10);
  reply.bulk(command.name);
  reply.integer(command.arity);
  write_words(reply, flags);
  for (const int position : {keys.first, keys.last, keys.step}) reply.integer(position);
  write_words(reply, categories);
  write_tips(reply, command);
  write_key_specs(reply, command);
  const auto subcommands = table.subcommands(command);
  subcommands.empty() ? reply.set(0) : reply.array(subcommands.size());
  for (const Command* subcommand : subcommands) write_info(reply, table, *subcommand);
}

void write_docs(Reply& reply, const CommandTable& table, const Command& command) {
  const auto arguments = parse_syntax(command.syntax);
  const auto subcommands = table.subcommands(command);
  reply.bulk(command.name);
  reply.map(2 + (arguments.empty() ? 0 : 1) + (subcommands.empty() ? 0 : 1));
  write_field(reply, "summary", command.summary);
  write_field(reply, "group", command.group);
  if (!arguments.empty()) write_arguments(reply, arguments);
  if (subcommands.empty()) return;
  reply.bulk("subcommands");
  reply.map(subcommands.size());
  for (const Command* subcommand : subcommands) write_docs(reply, table, *subcommand);
}

}  // namespace mayfly::basic
