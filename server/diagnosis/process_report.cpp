#include "server/diagnosis/process_report.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "commands/meter.h"
#include "common/info.h"
#include "common/settings/config.h"
#include "common/version.h"
#include "server/clients/client_connection.h"

namespace mayfly {
namespace {

double seconds_of(timeval time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

void report_cpu(Info::Writer cpu) {
  if (!cpu) return;
  for (const auto& [who, suffix] : {std::pair{RUSAGE_SELF, ""},
                                    {RUSAGE_CHILDREN, "_children"},
                                    {RUSAGE_THREAD, "_main_thread"}}) {
    rusage usage{};
    getrusage(who, &usage);
    cpu.gauge(fmt::format("used_cpu_sys{}", suffix), seconds_of(usage.ru_stime), 6);
    cpu.gauge(fmt::format("used_cpu_user{}", suffix), seconds_of(usage.ru_utime), 6);
  }
}

}  // namespace

ProcessReport::ProcessReport(const Config& config, const Clock& clock, Meter& meter,
                             const ClientCounters& traffic, std::string run_id)
    : Part{Phase::reports},
      config_{config},
      clock_{clock},
      meter_{meter},
      traffic_{traffic},
      run_id_{std::move(run_id)},
      started_{clock_.steady()},
      older_{started_},
      newer_{started_} {}

SteadyTime ProcessReport::advance(SteadyTime now) {
  if (now - newer_.time < 500ms) return kNever;
  older_ = newer_;
  newer_ = {now, meter_.commands_run(), traffic_.bytes_in, traffic_.bytes_out};
  return kNever;
}

void ProcessReport::report(Info& info) {
  using std::chrono::seconds;
  if (auto server = info.section(Section::server)) {
    constexpr std::int64_t kLruClockRange = 1 << 24;
    const auto wall = clock_.wall().time_since_epoch();
    const auto uptime = clock_.steady() - started_;
    utsname system{};
    uname(&system);
    server.text("redis_version", kRedisVersion);
    server.text("server_name", "mayfly");
    server.text("mayfly_version", mayfly_version());
    server.text("redis_mode", "standalone");
    server.text("os", fmt::format("{} {} {}", system.sysname, system.release, system.machine));
    server.text("arch_bits", "64");
    server.text("multiplexing_api", "epoll");
    server.text("process_id", NumberText{getpid()});
    server.text("run_id", run_id_);
    server.text("tcp_port", NumberText{config_.settings.server.port});
    server.gauge("server_time_usec", count_of<std::chrono::microseconds>(wall));
    server.gauge("uptime_in_seconds", count_of<seconds>(uptime));
    server.gauge("uptime_in_days", count_of<std::chrono::days>(uptime));
    server.gauge("hz", config_.settings.expiry.hz);
    server.gauge("configured_hz", config_.settings.expiry.hz);
    server.gauge("lru_clock", count_of<seconds>(wall) % kLruClockRange);
    server.text("config_file", config_.file);
    server.gauge("io_threads_active", config_.settings.server.io_threads > 1 ? 1 : 0);
  }

  const double elapsed =
      std::max(std::chrono::duration<double>{newer_.time - older_.time}.count(), 0.5);
  const auto rate = [&](std::uint64_t Sample::* total) {
    return static_cast<double>(newer_.*total - older_.*total) / elapsed;
  };
  auto stats = info.section(Section::stats);
  stats.counter("total_commands_processed", meter_.commands_run());
  stats.gauge("instantaneous_ops_per_sec", rate(&Sample::commands), 0);
  stats.gauge("instantaneous_input_kbps", rate(&Sample::bytes_in) / 1024);
  stats.gauge("instantaneous_output_kbps", rate(&Sample::bytes_out) / 1024);
  stats.gauge("latest_fork_usec", 0);
  report_cpu(info.section(Section::cpu));
  info.section(Section::cluster).flag("cluster_enabled", false);
}

void ProcessReport::reset_counters() {
  meter_.reset();
  older_ = newer_ = {clock_.steady()};
}

Status ProcessReport::reconfigure() {
  log::set_level(config_.settings.server.loglevel);
  return {};
}

}  // namespace mayfly
