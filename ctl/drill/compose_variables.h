// The variables that Compose would see: the environment's, and then those of a `.env` file.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/result.h"

namespace mayfly::ctl::drill {

class ComposeVariables {
 public:
  // Values that each name the one before twice would otherwise double with every line.
  static constexpr std::size_t kMostExpandedBytes = std::size_t{1} << 20;

  // The file need not exist.
  static Result<ComposeVariables> read(const std::string& file);
  // A value has one line, may be quoted, and outside single quotes may refer to `${NAME}` or
  // `${NAME:-DEFAULT}`. An error starts with the line's number.
  static Result<ComposeVariables> parse(std::string_view text);

  // Empty if it is not set.
  std::string value_of(const std::string& name) const;
  // COMPOSE_PROJECT_NAME, or else the current folder's name, as Compose spells it.
  std::string project() const;

 private:
  Result<std::string> parse_value(std::string_view text);
  Result<std::string> interpolated(std::string_view text);

  std::map<std::string, std::string> in_file_;
  std::size_t expanded_bytes_ = 0;  // What all references so far have stood for.
};

}  // namespace mayfly::ctl::drill
