#include "ctl/cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ctime>

#include "common/text.h"

namespace mayfly::ctl {
namespace {

constexpr const char* kWipeLine = "\r\x1b[K";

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

void Console::json(const Json& value) {
  if (wants_json()) write(value.text() + '\n');
}

void Console::error(std::string_view message) {
  json(Json::object({{"error", message}}));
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
  const std::time_t whole = seconds.time_since_epoch().count();
  std::tm parts{};
  gmtime_r(&whole, &parts);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", parts.tm_year + 1900,
                     parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                     (unix_ms(time) % 1000 + 1000) % 1000);
}

}  // namespace mayfly::ctl
