// Runs a member's Election on the election's thread: its links, its ballot file and its steps.
// All the public functions are called on the keyspace thread.
#pragma once

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "common/folder.h"
#include "common/function_ref.h"
#include "replication/election/exchange.h"
#include "replication/election/links.h"
#include "replication/election/peer_clocks.h"

namespace mayfly {

class Elector {
 public:
  Elector(election::Group group, const election::Start& start, SharedClock& clock,
          ElectionThread& thread, Folder& folder, std::string login);
  ~Elector();

  election::Exchange& exchange() { return exchange_; }
  election::RunId run() const { return run_; }

  // Whether the status has changed, since the last call, in a way that the node acts on.
  bool take_news() { return news_.load(std::memory_order_relaxed) && news_.exchange(false); }

  // Takes over a connection that has sent ELECTION LINK.
  void accept(std::unique_ptr<Connection> connection);
  // Runs `request` between two steps. The published status shows its effect on return.
  Status ask(FunctionRef<Status(election::Election&)> request);
  void set_login(std::string login);

  // Leaves the election for good, and writes the record of a clean shutdown into the ballot. `end`
  // is where the stored stream ends.
  Status retire(LogPosition end);

 private:
  struct Outgoing {
    std::unique_ptr<OutgoingLink> link;
    SteadyTime used_at;
  };

  SteadyTime turn();
  void send(const election::Message& message, SteadyTime now);
  // Returns when to call it again.
  SteadyTime advance_links(SteadyTime now);
  OutgoingLink& link_to(const std::string& name, SteadyTime now);
  void save(const election::Ballot& ballot);
  void publish();

  const Clock& clock_;
  ElectionThread& thread_;
  Folder& folder_;
  election::Exchange exchange_;
  std::atomic<bool> news_ = false;

  std::mutex mutex_;  // It guards all below, and is never held during a wait.
  election::Election election_;
  election::PeerClocks peer_clocks_;
  election::RunId run_;
  std::string login_;
  election::GroupStatus published_;
  // Links take their input without the mutex, so only the election's thread may look at them.
  std::map<std::string, Outgoing> outgoing_;  // By the receiver's name.
  std::list<IncomingLink> incoming_;
  std::string link_refusals_;                // As of the last turn.
  std::optional<election::Ballot> unsaved_;  // A ballot that failed to save, kept for `retry_at_`.
  SteadyTime retry_at_ = kNever;
  std::string save_failure_;
};

}  // namespace mayfly
