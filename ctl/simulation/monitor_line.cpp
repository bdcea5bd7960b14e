#include "ctl/simulation/monitor_line.h"

#include <algorithm>
#include <memory>

#include "commands/command_table.h"
#include "commands/families.h"
#include "common/numbers.h"
#include "common/text.h"

namespace mayfly::ctl {
namespace {

using Kind = TraceRequest::Kind;
using Facts = TraceBuilder::Facts;

constexpr double kLatestSecond = 1e11;

const CommandTable& keyspace_commands() {
  static const auto table = [] {
    auto made = std::make_unique<CommandTable>();
    add_basic_commands(*made);
    add_collection_commands(*made);
    add_stream_commands(*made);
    return made;
  }();
  return *table;
}

std::optional<double> time_of(std::string_view line) {
  const auto seconds = parse_double(line.substr(0, line.find(" [")));
  return seconds >= 0.0 && seconds < kLatestSecond ? seconds : std::nullopt;
}

// `unit` is as SET spells it.
std::optional<Milliseconds> ttl_of(std::string_view unit, std::string_view amount, double now) {
  const std::string word = lower_case(unit);
  const auto number = parse_integer(amount);
  if (!number || (word != "ex" && word != "px" && word != "exat" && word != "pxat")) return {};
  const double ms = static_cast<double>(*number) * (word[0] == 'e' ? 1000 : 1) -
                    (word.ends_with("at") ? now * 1000 : 0);
  return Milliseconds{static_cast<std::int64_t>(std::clamp(ms, 1.0, kLatestSecond))};
}

// What a write says of its first key.
Facts facts_of(std::string_view name, Args args, double now) {
  if (name == "setex") return {args[3].size(), ttl_of("ex", args[2], now)};
  if (name == "psetex") return {args[3].size(), ttl_of("px", args[2], now)};
  if (name == "expire") return {.ttl = ttl_of("ex", args[2], now)};
  if (name == "pexpire") return {.ttl = ttl_of("px", args[2], now)};
  if (name == "expireat") return {.ttl = ttl_of("exat", args[2], now)};
  if (name == "pexpireat") return {.ttl = ttl_of("pxat", args[2], now)};
  if (name == "persist") return {.ttl = 0ms};
  if (name != "set" && name != "setnx" && name != "getset") return {};
  Facts facts{args[2].size(), 0ms};
  for (std::size_t i = 3; i < args.size(); ++i) {
    if (equals_ignoring_case(args[i], "keepttl")) facts.ttl.reset();
    if (i + 1 == args.size()) break;
    if (const auto ttl = ttl_of(args[i], args[i + 1], now)) facts.ttl = ttl;
  }
  return facts;
}

}  // namespace

bool is_monitor_line(std::string_view line) {
  return line.find("] \"") != std::string_view::npos && time_of(line);
}

Status add_monitor_line(std::string_view line, TraceBuilder& builder) {
  const Error malformed{"expected TIME [DB CLIENT] \"COMMAND\" \"ARGUMENT\"..."};
  if (!is_monitor_line(line)) return malformed;
  const auto words = split_words(line.substr(line.find("] \"") + 2));
  if (!words) return malformed;
  const std::vector<std::string_view> args{words->begin(), words->end()};
  const Command* row = keyspace_commands().resolve(args);
  if (row == nullptr) return {};

  const double now = *time_of(line);
  builder.set_time(std::chrono::microseconds{static_cast<std::int64_t>(now * 1e6)});
  const auto source = line.substr(line.find('[') + 1);
  const std::string db{source.substr(0, source.find(' ') + 1)};
  const std::string_view name = row->name;
  std::size_t count = 0;
  row->keys.for_each(args, [&](std::string_view key) {
    const auto add = [&](Kind kind, Facts facts = {}) {
      facts.key_size = key.size();
      builder.add(kind, db + std::string{key}, facts);
    };
    ++count;
    if (row->has(kReadOnly) || name == "getex") return add(Kind::read);
    if (name == "del" || name == "unlink" || name == "getdel") return add(Kind::remove);
    if (name == "mset" || name == "msetnx") {
      return add(Kind::write, {2 * count < args.size() ? args[2 * count].size() : 0, 0ms});
    }
    add(Kind::write, facts_of(name, args, now));
  });
  return {};
}

}  // namespace mayfly::ctl
