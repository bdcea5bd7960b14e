// One simulated machine: a clock and a disk, and a whole Node that can stop and start on them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/position.h"
#include "tests/support/client.h"
#include "tests/support/queued_worker.h"

namespace mayfly {

class MemoryFolder;
class MemoryJournalStore;
class Node;

class Machine {
 public:
  Machine(Timeline& timeline, Network& network, Address address, std::string flags);
  ~Machine();

  const Address& address() const { return address_; }
  // The host and the port, as REPLICAOF takes them.
  std::string host_and_port() const;

  // On a connection that is kept, and made again when it has ended. See Client.
  ReplyValue run(std::string_view line) { return client().run(line); }
  ReplyValue run(std::initializer_list<std::string_view> args) { return client().run(args); }
  Client& client();
  Client connect() { return Client{timeline_, network_, address_}; }

  // A field of INFO. Throws if there is none of that name.
  std::string info(std::string_view field);
  std::int64_t number(std::string_view field) { return std::stoll(info(field)); }

  // The stream's bytes, from an offset that is still in the backlog.
  std::string stream_bytes(Offset from);
  // The commands that joined the stream since the last call, such as "DEL key", but for PING and
  // REPLCONF. A node that keeps no stream yet starts one.
  std::vector<std::string> take_stream();
  // Runs the command, and gives what it alone added to the stream.
  std::vector<std::string> effects_of(std::string_view line);

  // With the flags that it had, and these after them. It is loading until time has run a little.
  void start(std::string_view more_flags = {});
  // As by SIGKILL: what was handed to the OS survives.
  void kill();
  // Only what was synced is sure to survive, and other nodes are told nothing.
  void cut_power();
  // Of a machine that is not running.
  void wipe_disk();
  // As by SIGSTOP and SIGCONT.
  void set_frozen(bool frozen);
  // The same for the keyspace thread alone, as in a slow command.
  void set_busy(bool busy);
  void set_disk_full(bool full);

  bool running() const;
  // Why the node last stopped by itself, if that was a failure.
  const std::string& failure() const { return failure_; }

  Node& node();
  SkewedClock& clock() { return clock_; }
  MemoryFolder& folder() { return *folder_; }
  MemoryJournalStore& journal() { return *journal_; }
  QueuedWorker& file_worker() { return file_worker_; }
  QueuedWorker& aof_worker() { return aof_worker_; }
  QueuedWorker& free_worker() { return free_worker_; }
  QueuedWorker& ballot_worker() { return ballot_worker_; }

 private:
  struct Process;

  void serve_workers(Loop* loop);

  Timeline& timeline_;
  Network& network_;
  Address address_;
  std::string flags_;
  SkewedClock clock_{timeline_};
  std::unique_ptr<MemoryFolder> folder_;
  std::shared_ptr<MemoryJournalStore> journal_;
  QueuedWorker file_worker_{timeline_};
  QueuedWorker aof_worker_{timeline_};
  QueuedWorker free_worker_{timeline_};
  QueuedWorker ballot_worker_{timeline_};
  int boots_ = 0;
  bool disk_full_ = false;
  std::string failure_;
  Offset taken_{};
  std::unique_ptr<Process> process_;
  std::unique_ptr<Client> client_;
};

}  // namespace mayfly
