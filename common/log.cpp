#include "common/log.h"

#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/spdlog.h>

#include <array>

#include "common/recent_log.h"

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
  constexpr std::size_t kRecentLines = 50;
  auto ring = std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(kRecentLines);
  ring->set_level(to_spdlog(Level::notice));
  spdlog::default_logger_raw()->sinks().push_back(std::move(ring));
  spdlog::set_pattern("%Y-%m-%d %H:%M:%S.%e [%P] %^%l%$: %v");
  spdlog::flush_on(spdlog::level::trace);
  return {};
}

void set_level(Level level) { spdlog::set_level(to_spdlog(level)); }

void flush() { spdlog::default_logger_raw()->flush(); }

std::vector<Line> recent() {
  std::vector<Line> lines;
  const auto& last_sink = spdlog::default_logger_raw()->sinks().back();
  if (auto* ring = dynamic_cast<spdlog::sinks::ringbuffer_sink_mt*>(last_sink.get())) {
    for (const auto& message : ring->last_raw()) {
      lines.push_back({std::chrono::floor<Milliseconds>(message.time),
                       message.level >= spdlog::level::warn,
                       {message.payload.begin(), message.payload.end()}});
    }
  }
  return lines;
}

void write(Level level, fmt::string_view format, fmt::format_args args) {
  if (!spdlog::should_log(to_spdlog(level))) return;
  spdlog::log(to_spdlog(level), std::string_view{fmt::vformat(format, args)});
}

}  // namespace mayfly::log
