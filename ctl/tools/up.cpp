// `up`: a failover group on this machine, to try things on.
#include <algorithm>
#include <boost/json/value.hpp>
#include <thread>

#include "common/settings/config.h"
#include "common/text.h"
#include "ctl/cli/interrupt.h"
#include "ctl/cli/tool.h"
#include "ctl/client/handover.h"
#include "ctl/local/local_group.h"
#include "replication/election/group.h"

namespace mayfly::ctl {
namespace {

using Words = std::vector<std::string>;

constexpr std::int64_t kMostReplicas = election::kMaxMembers - 1;
// A crashed node stays down this long, so that a person can watch the others carry on without it.
constexpr Milliseconds kRestartDelay = 3s;

// The last value of a setting among flags, in any of the server's spellings.
std::optional<std::string> value_of(const Words& flags, std::string_view name) {
  std::optional<std::string> value;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const auto end = flags[i].find_first_of("= ");
    if (!equals_ignoring_case(flags[i].substr(0, end), name)) continue;
    value = end != std::string::npos ? flags[i].substr(end + 1)
            : i + 1 < flags.size()   ? flags[i + 1]
                                     : "";
  }
  return value;
}

// A port that each node has beside its data port.
struct ExtraPorts {
  const char* flag;
  const char* kind;
  std::int64_t above;       // How far above the data port it is, unless it is chosen or taken.
  std::int64_t first = -1;  // As chosen; 0 for none.
  std::vector<ReservedPort> ports{};
};

class Up final : public Tool {
 public:
  void declare(Options& options) override {
    options.integer("--replicas", replicas_, 0, kMostReplicas,
                    "With fewer than 2, a crash is not survived.");
    options.integer("--port", port_, 0, 65535, "The primary's; the others follow. 0 for any.");
    options.integer("--http-port", http_.first, 0, 65535,
                    "The first dashboard's; 0 for none. Default: 1000 above --port, if free.");
    options.integer("--primary-port", primary_.first, 0, 65535,
                    "The first that always leads to the primary; 0 for none. Default: 2000 above "
                    "--port, if free.");
    options.text("--dir", "DIR", folder_,
                 "Keeps the data there; otherwise it is removed at the end.");
    options.rest(extra_);
    options.examples(R"(  mayflyctl up
  mayflyctl up --replicas 4 --port 7000 --dir data
  mayflyctl up -- --maxmemory 1gb --replication-ack quorum    # settings for every node)");
  }

  Outcome run(Console& console) override {
    const auto plan = make_plan();
    if (!plan) return {Exit::usage, plan.error()};
    auto created = LocalGroup::create(*plan);
    if (!created) return advise(created.error(), "--port");
    group_ = std::move(*created);
    for (ExtraPorts* extra : {&http_, &primary_}) {
      if (const Status reserved = reserve(*extra); !reserved)
        return advise(reserved.error(), extra->flag);
    }
    Status started = group_->start_all();
    if (started) started = promote_first();
    if (!started) return interrupted() ? Outcome{Exit::ok} : started.error();
    welcome(console);
    supervise(console);
    group_->stop_all();
    console.line("\nStopped.");
    return Exit::ok;
  }

 private:
  static Error advise(const Error& error, std::string_view flag) {
    if (!error.message.ends_with("is in use")) return error;
    return {
        fmt::format("{}: stop what listens there, or choose others with {}", error.message, flag)};
  }

  Result<GroupPlan> make_plan() const {
    for (const char* own :
         {"--port", "--http-port", "--primary-port", "--dir", "--failover-peers", "--replicaof"}) {
      if (value_of(extra_, own))
        return Error{fmt::format("{} cannot follow --: `up` sets it", own)};
    }
    if (!extra_.empty() && !extra_[0].starts_with("--")) {
      return Error{"after --, give settings as --name value"};
    }
    GroupPlan plan{.size = static_cast<std::size_t>(replicas_ + 1),
                   .first_port = static_cast<std::uint16_t>(port_),
                   .folder = folder_,
                   .settings = {"--maxmemory", "256mb", "--maxmemory-policy", "allkeys-adaptive",
                                "--appendonly", "yes", "--repl-diskless-sync-delay", "0"}};
    if (const auto password = value_of(extra_, "--requirepass")) {
      plan.access.password = *password;
      plan.settings.insert(plan.settings.end(), {"--masterauth", *password});
    }
    plan.settings.insert(plan.settings.end(), extra_.begin(), extra_.end());
    if (const auto config = load_config(plan.settings); !config) return config.error();
    return plan;
  }

  Status reserve(ExtraPorts& extra) {
    const bool chosen = extra.first > 0;
    for (std::size_t i = 0; i < group_->size() && extra.first != 0; ++i) {
      LocalGroup::Node& node = group_->node(i);
      const std::int64_t wanted = chosen ? extra.first + static_cast<std::int64_t>(i)
                                         : node.target.address.port + extra.above;
      auto first_choice =
          wanted > 65535      ? Error{fmt::format("the {} ports would run past 65535", extra.kind)}
          : serves_on(wanted) ? Error{fmt::format("port {} is in use", wanted)}
                              : ReservedPort::reserve(static_cast<std::uint16_t>(wanted));
      auto port = first_choice || chosen ? std::move(first_choice) : ReservedPort::reserve();
      if (!port) return port.error();
      node.arguments.insert(node.arguments.end(), {extra.flag, std::to_string(port->number())});
      extra.ports.push_back(std::move(*port));
    }
    return {};
  }

  bool serves_on(std::int64_t port) const {
    for (std::size_t i = 0; i < group_->size(); ++i) {
      if (group_->node(i).target.address.port == port) return true;
    }
    return std::ranges::any_of(http_.ports,
                               [port](const auto& own) { return own.number() == port; });
  }

  // Any member may win the first election, but people expect the primary on the first port.
  Status promote_first() {
    const Target& first = group_->node(0).target;
    Status status;
    const auto first_serves = [&] {
      const auto topology = discover(first);
      if (!topology || topology->primary() == nullptr) return false;
      const auto successor = std::ranges::find(
          topology->nodes, first.address, [](const auto& node) { return node.target.address; });
      if (&*successor == topology->primary()) return successor->info->takes_writes();
      if (const auto done = hand_over(*topology, &*successor); !done) status = done.error();
      return false;
    };
    if (!wait_until(first_serves, 30s, 50ms))
      return status ? Error{"no primary was elected"} : status;
    const auto settled = group_->settle();
    return settled ? Status{} : settled.error();
  }

  void welcome(Console& console) const {
    Table table{{"NODE", "ROLE", ">PID", "DASHBOARD"}};
    json::array nodes;
    for (std::size_t i = 0; i < group_->size(); ++i) {
      const LocalGroup::Node& node = group_->node(i);
      const std::string role = i == 0 ? "primary" : "replica";
      const std::string url =
          http_.ports.empty() ? "" : fmt::format("http://127.0.0.1:{}/", http_.ports[i].number());
      const auto primary_port =
          primary_.ports.empty() ? std::nullopt : std::optional{primary_.ports[i].number()};
      table.add({node.target.address.text(), role, std::to_string(node.process.pid()), url});
      nodes.push_back(json::object{{"address", node.target.address.text()},
                                   {"role", role},
                                   {"pid", node.process.pid()},
                                   {"dashboard", null_if_empty(url)},
                                   {"primary_port", or_null(primary_port)},
                                   {"dir", node.folder.string()},
                                   {"log", node.log.string()}});
    }
    const Address& first = group_->node(0).target.address;
    const Address& last = group_->node(group_->size() - 1).target.address;
    const std::string seed = first.text() == kDefaultNode ? "" : ' ' + first.text();
    std::error_code ignored;
    const auto ctl = std::filesystem::read_symlink("/proc/self/exe", ignored).string();
    const auto hint = [&](const std::string& command, std::string_view comment) {
      console.line("  {:<48}  # {}", command, comment);
    };
    console.line("mayfly is up, with its data and logs in {}\n", shown(group_->folder().string()));
    console.table(table);
    console.line("\nIn another terminal, try:\n");
    hint(fmt::format("redis-cli -p {} set greeting hello ex 5", first.port), "a key with a TTL");
    hint(fmt::format("redis-cli -p {} get greeting", last.port),
         "hello now, nil after five seconds");
    hint(fmt::format("{} status{}", shown(ctl), seed), "roles, lag, keys and memory");
    if (replicas_ >= 2) {
      hint(fmt::format("kill -9 {}", group_->node(0).process.pid()), "a replica takes over");
    }
    if (!primary_.ports.empty()) {
      hint(fmt::format("redis-cli -p {} incr visits", primary_.ports.back().number()),
           "always reaches the primary");
    }
    console.line("\nCtrl-C stops every node.");
    console.json({{"primary", first.text()}, {"nodes", nodes}});
    console.flush();
  }

  // Restarts any node that crashes, until Ctrl-C or until every node has been shut down.
  void supervise(Console& console) {
    std::vector<bool> left_down(group_->size());
    while (!interrupted() && std::count(left_down.begin(), left_down.end(), false) > 0) {
      std::this_thread::sleep_for(100ms);
      std::vector<std::size_t> crashed;
      for (std::size_t i = 0; i < group_->size(); ++i) {
        Process& process = group_->node(i).process;
        if (left_down[i] || process.running()) continue;
        left_down[i] = process.exit_code() == 0;
        if (!left_down[i]) crashed.push_back(i);
        announce(console, i, "ended",
                 left_down[i] ? "was shut down"
                              : fmt::format("ended with code {}, and will start again in {}",
                                            process.exit_code(), human_duration(kRestartDelay)));
      }
      if (crashed.empty() || wait_until([] { return interrupted(); }, kRestartDelay)) continue;
      for (const std::size_t i : crashed) {
        const Status started = group_->start(i);
        left_down[i] = !started;
        announce(console, i, started ? "restarted" : "failed",
                 started ? fmt::format("is back, as process {}", group_->node(i).process.pid())
                         : "stays down: " + started.error().message);
      }
    }
  }

  void announce(Console& console, std::size_t index, std::string_view event,
                const std::string& text) const {
    const std::string address = group_->node(index).target.address.text();
    console.line("{} {}", address, text);
    console.json({{"event", event}, {"address", address}, {"message", text}});
    console.flush();
  }

  std::int64_t replicas_ = 2;
  std::int64_t port_ = 6379;
  ExtraPorts http_{"--http-port", "HTTP", 1000};
  ExtraPorts primary_{"--primary-port", "primary", 2000};
  std::string folder_;
  Words extra_;

  std::unique_ptr<LocalGroup> group_;
};

}  // namespace

std::unique_ptr<Tool> make_up() { return std::make_unique<Up>(); }

}  // namespace mayfly::ctl
