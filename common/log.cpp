#include "common/log.h"

#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/spdlog.h>

#include <array>

namespace mayfly::log {
namespace {

spdlog::level::level_enum to_spdlog(Level level) {
  using namespace spdlog::level;
  constexpr std::array kLevels{trace, debug, info, warn, err, off};
  return kLevels[static_cast<std::size_t>(level)];
}

}  // namespace

Status open(const std::string& file) {
  if (!file.empty()) {
    try {
      spdlog::set_default_logger(spdlog::basic_logger_mt("file", file));
    } catch (const spdlog::spdlog_ex& failure) {
      return Error{failure.what()};
    }
  }
  spdlog::set_pattern("%Y-%m-%d %H:%M:%S.%e [%P] %^%l%$: %v");
  spdlog::flush_on(spdlog::level::trace);
  return {};
}

void set_level(Level level) { spdlog::set_level(to_spdlog(level)); }

void flush() { spdlog::default_logger_raw()->flush(); }

void write(Level level, fmt::string_view format, fmt::format_args args) {
  if (!spdlog::should_log(to_spdlog(level))) return;
  spdlog::log(to_spdlog(level), std::string_view{fmt::vformat(format, args)});
}

}  // namespace mayfly::log
