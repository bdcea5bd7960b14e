#include "ctl/simulation/trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>

#include "common/numbers.h"
#include "common/text.h"
#include "ctl/simulation/monitor_line.h"
#include "ctl/simulation/trace_builder.h"

namespace mayfly::ctl {
namespace {

using Kind = TraceRequest::Kind;

constexpr std::size_t kLongestLine = std::size_t{64} << 20;

struct TwitterLine {
  std::chrono::seconds time;
  std::string_view key;
  Kind kind;
  TraceBuilder::Facts facts;
};

std::optional<std::int64_t> number_up_to(std::int64_t most, std::string_view text) {
  const auto number = parse_integer(text);
  return number >= 0 && number <= most ? number : std::nullopt;
}

std::optional<Kind> kind_of(std::string_view operation) {
  constexpr std::string_view kWrites[] = {"set",    "add",     "replace", "cas",
                                          "append", "prepend", "incr",    "decr"};
  const std::string word = lower_case(operation);
  if (word == "get" || word == "gets") return Kind::read;
  if (word == "delete") return Kind::remove;
  return std::ranges::count(kWrites, word) > 0 ? std::optional{Kind::write} : std::nullopt;
}

// A key may hold commas, so the five fields after it are counted from the end.
std::optional<TwitterLine> parse_twitter(std::string_view line) {
  std::array<std::string_view, 5> fields;
  for (std::size_t i = fields.size(); i-- > 0;) {
    const auto comma = line.rfind(',');
    if (comma == std::string_view::npos) return std::nullopt;
    fields[i] = line.substr(comma + 1);
    line = line.substr(0, comma);
  }
  const auto comma = line.find(',');
  const auto time = number_up_to(std::int64_t{1} << 40, line.substr(0, comma));
  const auto key_size = number_up_to(UINT16_MAX, fields[0]);
  const auto value_size = number_up_to(std::int64_t{512} << 20, fields[1]);
  const auto kind = kind_of(fields[3]);
  const auto ttl = number_up_to(std::int64_t{1} << 40, fields[4]);
  if (comma == std::string_view::npos || !time || !key_size || !value_size || !kind || !ttl) {
    return std::nullopt;
  }
  // A read that missed when it was recorded has a size of 0, and only writes have a TTL.
  TraceBuilder::Facts facts{.key_size = *key_size};
  if (*value_size > 0) facts.value_size = *value_size;
  if (kind == Kind::write) facts.ttl = std::chrono::seconds{*ttl};
  return TwitterLine{std::chrono::seconds{*time}, line.substr(comma + 1), *kind, facts};
}

TraceFormat format_of(std::string_view line) {
  if (is_monitor_line(line)) return TraceFormat::monitor;
  return parse_twitter(line) ? TraceFormat::twitter : TraceFormat::keys;
}

Status add_line(std::string_view line, Trace& trace, TraceBuilder& builder) {
  if (trace.format == TraceFormat::monitor) return add_monitor_line(line, builder);
  if (trace.format == TraceFormat::keys) {
    if (line.find('\0') != std::string_view::npos) return Error{"not text; is it compressed?"};
    builder.set_time(Milliseconds{trace.requests.size()});
    builder.add(Kind::read, line);
    return {};
  }
  const auto parsed = parse_twitter(line);
  if (!parsed) return Error{"expected TIME,KEY,KEY SIZE,VALUE SIZE,CLIENT,OPERATION,TTL"};
  builder.set_time(parsed->time);
  builder.add(parsed->kind, parsed->key, parsed->facts);
  return {};
}

std::string_view trimmed(std::string_view line) {
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  const auto start = line.find_first_not_of(" \t\r");
  if (start == std::string_view::npos) return {};
  return line.substr(start, line.find_last_not_of(" \t\r") + 1 - start);
}

// `redis-cli monitor` starts with OK, and a spreadsheet with the names of its columns.
bool is_heading(std::string_view line) {
  return line == "OK" || equals_ignoring_case(line.substr(0, 10), "timestamp,");
}

}  // namespace

Result<Trace> read_trace(std::istream& input, const TraceOptions& options) {
  Trace trace;
  std::optional<TraceBuilder> builder;
  const auto buffer = std::make_unique_for_overwrite<char[]>(kLongestLine);
  std::uint64_t number = 1;
  for (; input.getline(buffer.get(), kLongestLine); ++number) {
    const auto size = static_cast<std::size_t>(input.gcount()) - (input.eof() ? 0 : 1);
    const std::string_view line = trimmed({buffer.get(), size});
    if (line.empty() || (!builder && is_heading(line))) continue;
    trace.cut_short = trace.requests.size() >= options.most_requests;
    if (trace.cut_short) return trace;
    if (!builder) {
      trace.format = options.format.value_or(format_of(line));
      const bool has_sizes = trace.format == TraceFormat::twitter;
      builder.emplace(trace, has_sizes ? std::nullopt : std::optional{options.value_size});
    }
    const Status added = add_line(line, trace, *builder);
    if (added || (input.eof() && !trace.requests.empty())) continue;
    return Error{fmt::format("line {}: {}", number, added.error().message)};
  }
  if (input.bad()) return Error{"it cannot be read"};
  if (!input.eof()) return Error{fmt::format("line {}: longer than 64 MB", number)};
  if (trace.reads == 0) return Error{"it has no reads, so there is no miss ratio"};
  return trace;
}

}  // namespace mayfly::ctl
