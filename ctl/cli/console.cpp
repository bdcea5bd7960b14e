#include "ctl/cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <boost/nowide/utf/utf.hpp>
#include <cmath>
#include <cstdio>
#include <ctime>

#include "common/numbers.h"
#include "common/text.h"

namespace mayfly::ctl {
namespace {

constexpr const char* kWipeLine = "\r\x1b[K";

std::string as_valid_utf8(std::string_view bytes) {
  namespace utf = boost::nowide::utf;
  std::string valid;
  while (!bytes.empty()) {
    const char* end = bytes.data();
    const auto code = utf::utf_traits<char>::decode(end, bytes.data() + bytes.size());
    const bool is_character = code != utf::illegal && code != utf::incomplete;
    const std::string_view taken = bytes.substr(0, is_character ? end - bytes.data() : 1);
    valid += is_character ? taken : printable(taken);
    bytes.remove_prefix(taken.size());
  }
  return valid;
}

// Boost.JSON's serializer cannot be given the whole value. It copies invalid UTF-8 as it is, and
// writes 250.0 as 2.5E2, which people misread and a shell cannot compare.
void append_json(const json::value& value, std::string& text);

void append_string(std::string_view bytes, std::string& text) {
  text += json::serialize(json::string_view{as_valid_utf8(bytes)});
}

void append_object(const json::object& object, std::string& text) {
  text += '{';
  for (const auto& member : object) {
    if (&member != object.begin()) text += ',';
    append_string(member.key(), text);
    text += ':';
    append_json(member.value(), text);
  }
  text += '}';
}

void append_array(const json::array& array, std::string& text) {
  text += '[';
  for (const json::value& item : array) {
    if (&item != array.begin()) text += ',';
    append_json(item, text);
  }
  text += ']';
}

void append_json(const json::value& value, std::string& text) {
  if (const auto* object = value.if_object()) {
    append_object(*object, text);
  } else if (const auto* array = value.if_array()) {
    append_array(*array, text);
  } else if (const auto* string = value.if_string()) {
    append_string(*string, text);
  } else if (const auto* real = value.if_double()) {
    text += std::isfinite(*real) ? NumberText{*real}.view() : "null";
  } else {
    text += json::serialize(value);
  }
}

}  // namespace

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    right_.push_back(heading.starts_with('>'));
    if (right_.back()) heading.erase(0, 1);
  }
  add(std::move(headings));
}

std::string Table::text() const {
  std::vector<std::size_t> widths(right_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line += (right_[i] ? padding + row[i] : row[i] + padding) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

void Console::write(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void Console::table(const Table& table) {
  if (!wants_json()) write(table.text());
}

void Console::json(const boost::json::object& result) {
  if (wants_json()) write(json_text(result) + '\n');
}

void Console::error(std::string_view message) {
  json({{"error", message}});
  flush();
  fmt::print(stderr, "mayflyctl: {}\n", message);
}

void Console::flush() { std::fflush(stdout); }

Progress::Progress(std::string label, std::uint64_t total_bytes)
    : label_{std::move(label)},
      total_{total_bytes},
      next_draw_{isatty(STDERR_FILENO) != 0 ? SteadyTime{} : kNever} {}

Progress::~Progress() {
  if (next_draw_ != kNever) std::fputs(kWipeLine, stderr);
}

void Progress::show(std::uint64_t bytes_done) {
  if (next_draw_ == kNever) return;
  const SteadyTime now = SystemClock{}.steady();
  if (now < next_draw_) return;
  next_draw_ = now + 100ms;
  std::string bar;
  if (total_ > 0) {
    constexpr std::uint64_t kWidth = 30;
    const std::uint64_t percent = 100 * std::min(bytes_done, total_) / total_;
    bar =
        fmt::format("[{:<{}}] {:>3}% ", std::string(kWidth * percent / 100, '#'), kWidth, percent);
  }
  fmt::print(stderr, "{}{} {}{}", kWipeLine, label_, bar, human_bytes(bytes_done));
}

std::string json_text(const json::value& value) {
  std::string text;
  append_json(value, text);
  return text;
}

json::value or_null(std::optional<std::int64_t> number) {
  return number ? json::value(*number) : nullptr;
}

json::value null_if_empty(std::string_view text) {
  return text.empty() ? nullptr : json::value(text);
}

std::string shown(std::string_view bytes, std::size_t limit) {
  if (bytes.size() <= limit) return quote_word(bytes);
  return fmt::format("{}...({} bytes)", quote_word(bytes.substr(0, limit)), bytes.size());
}

std::string counted(std::uint64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3;) digits.insert(end -= 3, 1, ',');
  return fmt::format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

std::string human_duration(Milliseconds duration) {
  const std::int64_t seconds = duration / 1s;
  if (duration < 1s) return fmt::format("{}ms", duration.count());
  if (duration < 1min) return fmt::format("{}.{}s", seconds, duration % 1s / 100ms);
  if (duration < 1h) return fmt::format("{}m{}s", seconds / 60, seconds % 60);
  if (duration < 24h) return fmt::format("{}h{}m", seconds / 3600, seconds / 60 % 60);
  return fmt::format("{}d{}h", seconds / 86400, seconds / 3600 % 24);
}

std::string utc_text(UnixTime time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t unix_seconds = seconds.time_since_epoch().count();
  std::tm parts{};
  gmtime_r(&unix_seconds, &parts);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", parts.tm_year + 1900,
                     parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                     (unix_ms(time) % 1000 + 1000) % 1000);
}

}  // namespace mayfly::ctl
