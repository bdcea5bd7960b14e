#include "persistence/aof/flushes.h"

#include "common/numbers.h"
#include "common/resp/request_parser.h"
#include "common/text.h"

namespace mayfly {

std::vector<LoggedFlush> flushes_in(const StreamChunk& chunk, DbIndex& db) {
  std::vector<LoggedFlush> flushes;
  RequestParser parser;
  std::vector<std::string_view> words;
  for (std::size_t at = 0; at < chunk.bytes.size(); words.clear()) {
    const auto parsed = parser.parse(chunk.bytes.substr(at), words);
    if (!parsed.whole()) break;
    const std::string_view name = words.empty() ? "" : words[0];
    if (equals_ignoring_case(name, "flushall")) {
      flushes.push_back({chunk.offset + at, chunk.time, std::nullopt});
    } else if (equals_ignoring_case(name, "flushdb")) {
      flushes.push_back({chunk.offset + at, chunk.time, db});
    } else if (words.size() == 2 && equals_ignoring_case(name, "select")) {
      db = static_cast<DbIndex>(parse_integer(words[1]).value_or(db));
    }
    at += parsed.size;
  }
  return flushes;
}

}  // namespace mayfly
