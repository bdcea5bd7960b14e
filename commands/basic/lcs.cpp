// LCS: the longest common subsequence of two strings.
#include <algorithm>
#include <string>
#include <vector>

#include "commands/basic/basic.h"
#include "store/types/string.h"

namespace mayfly::basic {
namespace {

// Bytes that are adjacent in both strings.
struct Match {
  std::size_t in_first;
  std::size_t in_second;
  std::size_t size;
};

struct Options {
  bool length = false;
  bool indexes = false;
  bool with_sizes = false;
  std::int64_t least_size = 0;
};

// The matches are found from the last to the first. Tracing them back needs one bit for each pair
// of bytes.
std::vector<Match> common_subsequence(std::string_view first, std::string_view second) {
  if (first.empty() || second.empty()) return {};
  std::vector<bool> drops_first(first.size() * second.size());
  std::vector<std::uint32_t> lengths(second.size() + 1);
  for (std::size_t i = 0; i < first.size(); ++i) {
    std::uint32_t diagonal = 0;
    for (std::size_t j = 0; j < second.size(); ++j) {
      const std::uint32_t above = lengths[j + 1];
      if (above > lengths[j]) drops_first[i * second.size() + j] = true;
      lengths[j + 1] = first[i] == second[j] ? diagonal + 1 : std::max(above, lengths[j]);
      diagonal = above;
    }
  }
  std::vector<Match> matches;
  for (std::size_t i = first.size(), j = second.size(); i > 0 && j > 0;) {
    if (first[i - 1] != second[j - 1]) {
      drops_first[(i - 1) * second.size() + j - 1] ? --i : --j;
      continue;
    }
    const bool extends =
        !matches.empty() && matches.back().in_first == i && matches.back().in_second == j;
    if (!extends) matches.emplace_back();
    matches.back() = {--i, --j, matches.back().size + 1};
  }
  return matches;
}

std::optional<Options> parse_options(Call& call) {
  Options options;
  for (std::size_t i = 3; i < call.argc(); ++i) {
    if (call.arg_is(i, "len")) {
      options.length = true;
    } else if (call.arg_is(i, "idx")) {
      options.indexes = true;
    } else if (call.arg_is(i, "withmatchlen")) {
      options.with_sizes = true;
    } else if (call.arg_is(i, "minmatchlen") && i + 1 < call.argc()) {
      const auto least = call.integer_arg(++i);
      if (!least) return std::nullopt;
      options.least_size = *least;
    } else {
      return refuse(call, kSyntaxError);
    }
  }
  if (options.length && options.indexes) {
    return refuse(call, "ERR If you want both the length and indexes, please just use IDX.");
  }
  return options;
}

void reply_with_indexes(Reply& reply, std::vector<Match> matches, std::size_t length,
                        const Options& options) {
  std::erase_if(matches,
                [&](const Match& match) { return std::cmp_less(match.size, options.least_size); });
  reply.map(2);
  reply.bulk("matches");
  reply.array(matches.size());
  for (const Match& match : matches) {
    reply.array(options.with_sizes ? 3 : 2);
    for (const std::size_t start : {match.in_first, match.in_second}) {
      reply.array(2);
      reply.count(start);
      reply.count(start + match.size - 1);
    }
    if (options.with_sizes) reply.count(match.size);
  }
  reply.bulk("len");
  reply.count(length);
}

void lcs(Call& call) {
  const auto first_found = call.db().read<String>(call.arg(1));
  const auto second_found = call.db().read<String>(call.arg(2));
  if (first_found.wrong_type() || second_found.wrong_type()) {
    return call.reply().error("ERR The specified keys must contain string values");
  }
  const auto options = parse_options(call);
  if (!options) return;
  const auto first = first_found ? first_found->view() : "";
  const auto second = second_found ? second_found->view() : "";
  // Redis's limit is on a table of four bytes a pair. Here it chiefly bounds the time.
  if (first.size() + 1 > longest_string(call) / sizeof(std::uint32_t) / (second.size() + 1)) {
    return call.reply().error(
        "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
  }
  auto matches = common_subsequence(first, second);
  std::string common;
  for (auto match = matches.rbegin(); match != matches.rend(); ++match) {
    common += first.substr(match->in_first, match->size);
  }
  if (options->indexes)
    return reply_with_indexes(call.reply(), std::move(matches), common.size(), *options);
  options->length ? call.reply().count(common.size()) : call.reply().bulk(common);
}

constexpr Command kCommands[] = {
    {.name = "lcs",
     .run = lcs,
     .arity = -3,
     .flags = kReadOnly,
     .keys = kTwoKeys,
     .syntax = "key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]",
     .summary = "Finds the longest common subsequence of two strings."},
};

}  // namespace

void add_lcs_command(CommandTable& table) { table.add("string", kCommands); }

}  // namespace mayfly::basic
