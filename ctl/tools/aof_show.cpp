// `aof show`: the log, as commands.
#include <boost/json/value.hpp>

#include "common/numbers.h"
#include "common/resp/request_parser.h"
#include "common/text.h"
#include "ctl/backup/aof_folder.h"
#include "ctl/backup/moment.h"

namespace mayfly::ctl {
namespace {

// After a rewrite, what was logged while it ran is in both generations.
Offset own_end(const Generation& generation, const Generation* next) {
  if (next == nullptr) return generation.end.offset;
  const ReplicationState& end = generation.end;
  const ReplicationState& cut = next->start;
  const bool shared =
      cut.id == end.id || (cut.id == end.previous_id && cut.offset <= end.previous_end);
  return shared ? std::min(cut.offset, end.offset) : end.offset;
}

class AofShow final : public Tool {
 public:
  void declare(Options& options) override {
    options.positional("DIR", path_,
                       "A node's `dir`, or its AOF's folder. The node may be running.");
    options.text("--since", "TIME", since_text_, "Only what was logged from then on.");
    options.flag("--full", full_, "Does not cut long arguments short.");
    options.examples(R"(  mayflyctl aof show /var/lib/mayfly --since '10m ago'
  mayflyctl aof show /var/lib/mayfly | grep -i flushall)");
  }

  Outcome run(Console& console) override {
    if (!since_text_.empty()) {
      const auto since = parse_moment(since_text_, SystemClock{}.now());
      if (!since) return {Exit::usage, since.error()};
      since_ = *since;
    }
    const AofFolder aof = open_aof(path_);
    if (!aof.outcome.ok()) return aof.outcome;
    const auto& generations = aof.journal->generations();
    Status first_failure;
    for (std::size_t i = 0; i < generations.size(); ++i) {
      const Generation* next = i + 1 < generations.size() ? &generations[i + 1] : nullptr;
      auto reader = aof.journal->read(generations[i].id);
      if (!reader) return reader.error();
      const Status shown = show(generations[i], own_end(generations[i], next), *reader, console);
      if (first_failure) first_failure = shown;
    }
    if (aof.damage) return damage_outcome(aof);
    return first_failure ? Outcome{Exit::ok} : Outcome{Exit::damaged, first_failure.error()};
  }

 private:
  Status show(const Generation& generation, Offset end, GenerationReader& reader,
              Console& console) {
    db_ = generation.start.db;
    if (generation.cut_at >= since_) {
      console.line("{:>12}  {}  # a base of {}", number_of(generation.start.offset),
                   utc_text(generation.cut_at), human_bytes(generation.base_bytes));
      console.json({{"offset", number_of(generation.start.offset)},
                    {"time_ms", unix_ms(generation.cut_at)},
                    {"base_bytes", generation.base_bytes}});
    }
    while (true) {
      const auto chunk = reader.next_chunk();
      if (!chunk) return chunk.error();
      if (!*chunk || (*chunk)->offset >= end) return {};
      if (Status shown = show(**chunk, end, console); !shown) return shown;
    }
  }

  Status show(StreamChunk rest, Offset end, Console& console) {
    std::vector<std::string_view> words;
    while (!rest.bytes.empty() && rest.offset < end) {
      words.clear();
      const auto parsed = parser_.parse(rest.bytes, words);
      if (!parsed.whole()) {
        return Error{
            fmt::format("the AOF has no complete command at offset {}", number_of(rest.offset))};
      }
      if (words.size() == 2 && equals_ignoring_case(words[0], "select")) {
        db_ = parse_integer(words[1]).value_or(db_);
      }
      if (rest.time >= since_) print(rest, words, console);
      rest.bytes.remove_prefix(parsed.size);
      rest.offset = rest.offset + parsed.size;
    }
    return {};
  }

  void print(const StreamChunk& at, const std::vector<std::string_view>& words,
             Console& console) const {
    if (console.wants_json()) {
      return console.json({{"offset", number_of(at.offset)},
                           {"time_ms", unix_ms(at.time)},
                           {"db", db_},
                           {"command", json::array(words.begin(), words.end())}});
    }
    std::string command;
    for (const std::string_view word : words)
      command += ' ' + (full_ ? quote_word(word) : shown(word));
    console.line("{:>12}  {}  db{} {}", number_of(at.offset), utc_text(at.time), db_, command);
  }

  std::string path_;
  std::string since_text_;
  bool full_ = false;

  UnixTime since_{};
  RequestParser parser_;
  std::int64_t db_ = 0;
};

}  // namespace

std::unique_ptr<Tool> make_aof_show() { return std::make_unique<AofShow>(); }

}  // namespace mayfly::ctl
