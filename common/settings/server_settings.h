// Settings for the process, its listeners and its clients.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "common/log.h"

namespace mayfly {

// How a signal stops the node: SHUTDOWN's options.
struct SignalShutdown {
  bool save = false;
  bool nosave = false;
  bool now = false;
  bool force = false;
};

struct ServerSettings {
  std::vector<std::string> bind{"127.0.0.1", "-::1"};  // A leading dash: skip it if unavailable.
  std::int64_t port = 6379;
  std::string unixsocket;
  std::int64_t unixsocketperm = 0;
  std::int64_t io_threads = 1;
  std::int64_t tcp_backlog = 511;
  std::chrono::seconds tcp_keepalive{300};
  bool protected_mode = true;
  std::int64_t databases = 16;
  std::string dir = ".";
  std::string logfile;
  std::string pidfile;
  bool daemonize = false;
  bool disable_thp = false;
  SignalShutdown on_sigint;
  SignalShutdown on_sigterm;
  log::Level loglevel = log::Level::notice;
  std::uint32_t notify_keyspace_events = 0;  // Bits of EventClass (common/event.h).
};

// A limit of 0 is no limit.
struct OutputLimit {
  std::int64_t hard = 0;
  std::int64_t soft = 0;
  std::chrono::seconds soft_time{0};
};

struct ClientSettings {
  std::int64_t maxclients = 10'000;
  std::chrono::seconds timeout{0};
  std::int64_t proto_max_bulk_len = 512 << 20;
  std::int64_t query_buffer_limit = 1 << 30;
  std::int64_t output_pause = 8 << 20;  // With this much unsent, a client's requests wait.
  std::int64_t read_ahead = 1 << 20;    // With this much input waiting, it is not read from.
  std::int64_t maxmemory_clients = 0;   // Bytes or, if negative, a percentage of maxmemory.
  OutputLimit normal_output;
  OutputLimit replica_output{256 << 20, 64 << 20, std::chrono::seconds{60}};
  OutputLimit pubsub_output{32 << 20, 8 << 20, std::chrono::seconds{60}};
};

}  // namespace mayfly
