// What a tool prints: prose and tables for a person, or JSON for a program.
#pragma once

#include <fmt/core.h>

#include <boost/json/fwd.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/clock.h"

namespace mayfly::ctl {

// Boost.JSON is slow to compile, so only the files that build values include its definitions.
namespace json = boost::json;

class Table {
 public:
  // A heading that starts with '>' is printed without it, and aligns its column to the right.
  explicit Table(std::vector<std::string> headings);

  void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
  std::string text() const;

 private:
  std::vector<bool> right_;
  std::vector<std::vector<std::string>> rows_;
};

// A tool gives both forms of its result, and the console prints the one that was asked for.
// Pass users' keys through `shown`, and any other text from a node or a file through `printable`.
class Console {
 public:
  enum class Format : std::uint8_t { text, json };

  explicit Console(Format format) : format_{format} {}

  bool wants_json() const { return format_ == Format::json; }

  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    if (!wants_json()) write(fmt::format(format, std::forward<Args>(args)...) + '\n');
  }
  void table(const Table& table);
  void json(const boost::json::object& result);  // Prints `json_text`, as one line.
  void error(std::string_view message);
  // Output to a pipe or file is otherwise held back until there is much of it.
  void flush();

 private:
  static void write(std::string_view text);

  Format format_;
};

// A bar on standard error, if that is a terminal, which is wiped when this is destroyed.
class Progress {
 public:
  // With a total of 0, which is "unknown", only the bytes done are shown.
  Progress(std::string label, std::uint64_t total_bytes);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(std::uint64_t bytes_done);

 private:
  std::string label_;
  std::uint64_t total_;
  SteadyTime next_draw_;
};

// Always valid JSON. Strings may hold any bytes: one that is not part of valid UTF-8 becomes the
// four characters \xNN. A double is written as 1.5 or 2, or as null if it is not finite.
std::string json_text(const json::value& value);

json::value or_null(std::optional<std::int64_t> number);
json::value null_if_empty(std::string_view text);

// Any bytes as redis-cli would read them back: quoted and escaped unless they are a plain word.
// What is longer than `limit` is cut, and says so.
std::string shown(std::string_view bytes, std::size_t limit = 200);

// Such as "1 key" or "12,345 keys".
std::string counted(std::uint64_t count, std::string_view noun);

// Such as 250ms, 1.5s, 3m20s or 2d4h.
std::string human_duration(Milliseconds duration);

// Such as 2027-01-15T08:00:00.250Z.
std::string utc_text(UnixTime time);

}  // namespace mayfly::ctl
