// A trace that is a table: its separator, its header, and what each column means.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/result.h"
#include "ctl/simulation/trace_builder.h"

namespace mayfly::ctl {

class Columns {
 public:
  // Looks among a file's first lines for a header with a `key` column, or else for a row of
  // Twitter's seven columns. Gives nothing if the lines are not a table, and an error if they are
  // one whose meaning it cannot tell.
  static Result<std::optional<Columns>> detect(std::span<const std::string> first_lines);
  static Columns twitter();

  // How many of the first lines are a title or the header.
  std::size_t heading_lines() const { return heading_lines_; }
  bool has_only_keys() const;
  bool has_value_sizes() const { return places_[value_size].has_value(); }

  // `row` counts the requests so far, and stands in for a time where there is none.
  Status add_row(std::string_view line, std::size_t row, TraceBuilder& builder);

 private:
  enum Meaning : std::uint8_t { time, key, key_size, value_size, client, operation, ttl, kCount };

  struct Row {
    TraceRequest::Kind kind = TraceRequest::Kind::read;
    std::string_view name;
    std::optional<double> seconds;
    TraceBuilder::Facts facts;
  };

  static std::optional<Columns> from_header(std::string_view line, char separator);
  Result<Row> parse(std::string_view line);

  char separator_ = ',';
  std::size_t count_ = 0;
  std::array<std::optional<std::size_t>, kCount> places_{};
  std::string header_;
  std::size_t heading_lines_ = 0;
  std::vector<std::string_view> fields_;
};

// The line without a byte order mark or the spaces around it. Tabs stay, since they may separate.
std::string_view trimmed(std::string_view line);
// The key in a line of a list of keys, which a spreadsheet may have put in quotes.
std::string_view unquoted(std::string_view field);

}  // namespace mayfly::ctl
