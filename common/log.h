// The process's log. Pass text that came from a user through `printable` (common/text.h) first.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "common/result.h"

namespace mayfly::log {

enum class Level : std::uint8_t { debug, verbose, notice, warning, error, nothing };

// Appends to `file`, or to standard output if it is empty. A file that is renamed or removed is
// made anew for the next line. Call it before other threads start.
Status open(const std::string& file);
void set_level(Level level);
void flush();
void write(Level level, fmt::string_view format, fmt::format_args args);

template <typename... Args>
void verbose(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::verbose, format, fmt::make_format_args(args...));
}

template <typename... Args>
void notice(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::notice, format, fmt::make_format_args(args...));
}

template <typename... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, format, fmt::make_format_args(args...));
}

template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, format, fmt::make_format_args(args...));
}

}  // namespace mayfly::log
