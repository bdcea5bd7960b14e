#include "common/log.h"

#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <array>
#include <mutex>

#include "common/recent_log.h"

namespace mayfly::log {
namespace {

spdlog::level::level_enum to_spdlog(Level level) {
  using namespace spdlog::level;
  constexpr std::array kLevels{trace, debug, info, warn, err, off};
  return kLevels[static_cast<std::size_t>(level)];
}

// Redis opens its log for each line, so the rules that rotate it send no signal.
class RotatedFile final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit RotatedFile(std::string path) : path_{std::move(path)} { reopen(); }

 private:
  using Identity = std::pair<dev_t, ino_t>;

  Identity identity_at_path() const {
    struct stat facts{};
    return ::stat(path_.c_str(), &facts) == 0 ? Identity{facts.st_dev, facts.st_ino} : Identity{};
  }

  void reopen() {
    file_ = std::make_unique<spdlog::sinks::basic_file_sink_st>(path_);
    file_->set_formatter(formatter_->clone());
    opened_ = identity_at_path();
  }

  void sink_it_(const spdlog::details::log_msg& message) override {
    if (const Identity now = identity_at_path(); now != opened_) {
      try {
        reopen();
      } catch (const spdlog::spdlog_ex&) {
        // The old file is better than none. A failure takes spdlog 50 ms, so the next try waits
        // until something else appears under the name.
        opened_ = now;
      }
    }
    file_->log(message);
  }

  void flush_() override { file_->flush(); }

  void set_formatter_(std::unique_ptr<spdlog::formatter> formatter) override {
    file_->set_formatter(formatter->clone());
    formatter_ = std::move(formatter);
  }

  std::string path_;
  std::unique_ptr<spdlog::sinks::sink> file_;
  Identity opened_{};
};

}  // namespace

Status open(const std::string& file) {
  if (!file.empty()) {
    try {
      spdlog::set_default_logger(spdlog::create<RotatedFile>("file", file));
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
