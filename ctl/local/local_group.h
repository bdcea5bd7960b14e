// mayfly-server processes on loopback ports, as a failover group or a primary with replicas.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ctl/client/target.h"
#include "ctl/local/process.h"
#include "ctl/local/reserved_port.h"

namespace mayfly::ctl {

// Makes a folder that only this user can enter.
Result<std::filesystem::path> make_temporary_folder();

struct GroupPlan {
  enum class Wiring : std::uint8_t {
    failover,   // Every node gets --failover-peers.
    replicaof,  // The others follow node 0.
    none,       // The caller adds its own to each node's `arguments`.
  };

  std::size_t size = 3;
  Wiring wiring = Wiring::failover;
  std::uint16_t first_port = 0;       // The others follow it. With 0, any free ports.
  std::filesystem::path folder;       // If empty, a temporary one that is removed at the end.
  std::vector<std::string> settings;  // Flags for every node, such as {"--appendonly", "yes"}.
  Access access;                      // How to get in. With `tls`, the ports are TLS ports.
};

// Start nodes only from a thread that outlives the group (see Process). Waits end early on Ctrl-C,
// which `create` starts to catch, so that the destructor can kill the nodes and remove their files.
class LocalGroup {
 public:
  struct Node {
    Target target;
    std::filesystem::path folder;  // Its `dir`.
    std::filesystem::path log;
    std::vector<std::string> arguments;  // May be changed before any start; later ones win.
    Process process;                     // To kill, freeze (SIGSTOP) or thaw (SIGCONT) it.
  };

  // Reserves the ports and makes the folders, but starts nothing.
  static Result<std::unique_ptr<LocalGroup>> create(const GroupPlan& plan);
  ~LocalGroup();

  std::size_t size() const { return nodes_.size(); }
  Node& node(std::size_t index) { return nodes_.at(index); }
  const std::filesystem::path& folder() const { return folder_; }

  // Starts the node unless it runs, and waits until it answers. An error quotes its log.
  Status start(std::size_t index);
  // Starts them all, and waits until they have settled.
  Status start_all();
  // SIGTERM, then SIGKILL if it has not ended in time.
  void stop(std::size_t index, Milliseconds patience = 30s);
  void stop_all(Milliseconds patience = 30s);
  // Kills the node and empties its folder.
  Status wipe(std::size_t index);

  // Waits until one running node is the primary and all the others follow it, and gives its index.
  Result<std::size_t> settle(Milliseconds patience = 60s);
  // An error that says that the node has exited, and quotes the end of its log.
  Error obituary(std::size_t index);

 private:
  LocalGroup() = default;

  Status lay_out(const GroupPlan& plan);
  Status launch(std::size_t index);
  Status await_answer(std::size_t index);
  Result<std::size_t> settled_primary();

  std::filesystem::path program_;
  std::filesystem::path folder_;
  bool temporary_ = false;
  std::vector<ReservedPort> ports_;
  std::vector<Node> nodes_;
};

}  // namespace mayfly::ctl
