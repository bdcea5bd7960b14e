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

std::vector<std::string> key_flags(KeyUse use) {
  using enum KeyUse::Change;
  constexpr const char* kModes[] = {"RO", "RW", "OW", "RM"};
  std::vector<std::string> flags{kModes[static_cast<std::size_t>(use.mode)]};
  if (use.shows_data) flags.emplace_back("access");
  if (use.change == update || use.change == update_and_erase) flags.emplace_back("update");
  if (use.change == insert) flags.emplace_back("insert");
  if (use.change == erase || use.change == update_and_erase) flags.emplace_back("delete");
  return flags;
}

// One of the two steps of a key specification: where the keys begin, and how they go on.
struct Search {
  std::string_view type = "unknown";
  std::vector<std::pair<std::string_view, int>> numbers{};
  std::string_view keyword{};
};

struct KeySpec {
  std::vector<std::string> flags;
  Search begin{};
  Search find{};
};

Search at_index(int index) { return {"index", {{"index", index}}}; }

Search range(int last, int step, int limit = 0) {
  return {"range", {{"lastkey", last}, {"keystep", step}, {"limit", limit}}};
}

std::vector<KeySpec> key_specs(const Command& command) {
  const KeyPositions& keys = command.keys;
  const KeyNeeds needs = command.key_needs();
  std::vector<KeySpec> specs;
  const auto next_flags = [&]() -> std::vector<std::string> {
    if (command.has(kPubSub)) return {"not_key"};
    auto flags = key_flags(specs.empty() ? needs.first : needs.others);
    if (command.needs_for != nullptr) flags.emplace_back("variable_flags");
    return flags;
  };
  if (int first = keys.first; first > 0) {
    if (needs.first != needs.others && keys.last != first) {
      specs.push_back({next_flags(), at_index(first), range(0, keys.step)});
      first += keys.step;
    }
    const int last = keys.last < 0 ? keys.last : keys.last - first;
    specs.push_back({next_flags(), at_index(first), range(last, keys.step)});
  }
  if (keys.counted_at > 0) {
    const Search counted{"keynum",
                         {{"keynumidx", 0}, {"firstkey", 1}, {"keystep", keys.counted_step()}}};
    specs.push_back({next_flags(), at_index(keys.counted_at), counted});
  }
  if (command.option_reading_any_key != nullptr) specs.push_back({key_flags(kReads)});
  for (const KeywordKeys& after : keys.keywords) {
    const Search keyword{"keyword", {{"startfrom", after.search_from}}, after.keyword};
    specs.push_back({next_flags(), keyword, range(after.last, 1, after.limit)});
    if (after.incomplete) specs.back().flags.emplace_back("incomplete");
  }
  if (keys.more != nullptr && keys.keywords.empty()) specs.push_back({next_flags()});
  return specs;
}

void write_search(Reply& reply, std::string_view step, const Search& search) {
  reply.bulk(step);
  reply.map(2);
  write_field(reply, "type", search.type);
  reply.bulk("spec");
  reply.map(search.numbers.size() + (search.keyword.empty() ? 0 : 1));
  if (!search.keyword.empty()) write_field(reply, "keyword", search.keyword);
  for (const auto& [name, number] : search.numbers) {
    reply.bulk(name);
    reply.integer(number);
  }
}

void write_key_specs(Reply& reply, const Command& command) {
  const auto specs = key_specs(command);
  reply.set(specs.size());
  for (const KeySpec& spec : specs) {
    reply.map(3);
    reply.bulk("flags");
    write_words(reply, spec.flags);
    write_search(reply, "begin_search", spec.begin);
    write_search(reply, "find_keys", spec.find);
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

void write_key_flags(Reply& reply, KeyUse use) { write_words(reply, key_flags(use)); }

void write_info(Reply& reply, const CommandTable& table, const Command& command) {
  const KeyPositions& keys = command.keys;
  std::vector<std::string> flags;
  for (const auto& [flag, name] : kFlagNames) {
    if (command.has(flag)) flags.emplace_back(name);
  }
  if (keys.movable() && !command.has(kPubSub)) flags.emplace_back("movablekeys");
  std::vector<std::string> categories;
  for (const auto category : kCategories) {
    if (in_category(command, category)) categories.push_back("@" + std::string{category});
  }

  reply.array(10);
  reply.bulk(command.name);
  reply.integer(command.arity);
  write_words(reply, flags);
  for (const int position : {keys.first, keys.last, keys.first > 0 ? keys.step : 0}) {
    reply.integer(position);
  }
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
