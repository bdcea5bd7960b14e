#include "server/net/serve.h"

#include <sys/resource.h>

#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <cstdlib>
#include <random>

#include "common/version.h"
#include "persistence/aof/rocks_store.h"
#include "persistence/files/local_folder.h"
#include "server/access/access_control.h"
#include "server/http/http_server.h"
#include "server/net/connection.h"
#include "server/net/daemon.h"
#include "server/net/listener.h"
#include "server/net/thread_worker.h"
#include "server/node.h"
#include "server/shutdown.h"

namespace mayfly {
namespace {

// Lowers `maxclients` if the system will not give that many file descriptors.
void claim_descriptors(ClientSettings& clients) {
  constexpr std::int64_t kForFiles = 64;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  const auto possible = static_cast<std::int64_t>(std::min<rlim_t>(limit.rlim_max, INT32_MAX));
  if (clients.maxclients + kForFiles <= possible) return;
  clients.maxclients = std::max<std::int64_t>(possible - kForFiles, 1);
  log::warning("maxclients is lowered to {}, since only {} files may be open", clients.maxclients,
               possible);
}

void shut_down_on(boost::asio::signal_set& signals, EventLoop& loop, Node& node) {
  signals.async_wait([&](const boost::system::error_code& cancelled, int /*signal*/) {
    if (cancelled) return;
    node.shutdown().begin({.now = node.shutdown().under_way()});
    loop.stir();
    shut_down_on(signals, loop, node);
  });
}

}  // namespace

Error serve(Config config) {
  ServerSettings& settings = config.settings.server;
  Daemon daemon;
  if (auto started = settings.daemonize ? daemon.start() : Status{}; !started)
    return started.error();
  if (auto opened = log::open(settings.logfile); !opened) return opened.error();
  log::set_level(settings.loglevel);
  log::notice("mayfly {} is starting", mayfly_version());
  for (const auto& notice : config.notices) log::notice("{}", notice);
  auto folder = LocalFolder::at(settings.dir);
  if (!folder) return folder.error();
  settings.dir = (*folder)->path();
  claim_descriptors(config.settings.clients);
  for (const int ignored : {SIGPIPE, SIGHUP, SIGXFSZ}) std::signal(ignored, SIG_IGN);

  EventLoop loop;
  const SystemClock clock;
  SocketDialer dialer{loop};
  ThreadWorker files{"mayfly-files", [&] { loop.post([&] { files.complete(); }); }};
  ThreadWorker aof{"mayfly-aof", [&] { loop.post([&] { aof.complete(); }); }};
  ThreadWorker freer{"mayfly-free", [&] { loop.post([&] { freer.complete(); }); }};
  Status outcome;
  std::random_device entropy;
  const Environment environment{
      .clock = clock,
      .seed = std::uint64_t{entropy()} << 32 | entropy(),
      .dialer = dialer,
      .folder = **folder,
      .file_worker = files,
      .aof_worker = aof,
      .free_worker = freer,
      .journal_store =
          [path = settings.dir + "/" + config.settings.persistence.appenddirname] {
            return rocks_journal_store(path);
          },
      .stopped =
          [&](Status status) {
            outcome = std::move(status);
            loop.stop();
          }};
  Node node{std::move(config), environment};
  if (const auto& users = node.part<AccessControl>().started(); !users) return users.error();
  Listener listener{loop, node};
  if (auto opened = listener.open(); !opened) return opened.error();
  const auto http = open_http(loop, node);
  if (!http) return http.error();
  node.attach(**http);
  boost::asio::signal_set signals{loop.io(), SIGINT, SIGTERM};
  shut_down_on(signals, loop, node);
  daemon.detach();

  loop.run([&node] { return node.turn(); });
  if (!outcome) return outcome.error();
  log::notice("Stopped");
  log::flush();
  // All is stored, and freeing the keys one by one would only take time.
  std::quick_exit(EXIT_SUCCESS);
}

}  // namespace mayfly
