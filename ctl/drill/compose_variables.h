// The variables that Compose would see: the environment's, and then those of a `.env` file.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/result.h"

namespace mayfly::ctl::drill {

class ComposeVariables {
 public:
  // The file need not exist. A value has one line, may be quoted, and outside single quotes may
  // refer to `${NAME}` or `${NAME:-DEFAULT}`.
  static Result<ComposeVariables> read(const std::string& file);

  // Empty if it is not set.
  std::string value_of(const std::string& name) const;
  // COMPOSE_PROJECT_NAME, or else the current folder's name, as Compose spells it.
  std::string project() const;

 private:
  std::string parse_value(std::string_view text) const;
  std::string interpolated(std::string_view text) const;

  std::map<std::string, std::string> in_file_;
};

}  // namespace mayfly::ctl::drill
