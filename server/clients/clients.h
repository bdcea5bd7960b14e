// The sessions of a node: their coming and going, their output, and the limits on both.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "common/part.h"
#include "server/clients/session.h"

namespace mayfly {

struct ClientCounters {
  std::uint64_t accepted = 0;
  std::uint64_t rejected = 0;
  std::uint64_t bytes_in = 0;
  std::uint64_t bytes_out = 0;
  std::uint64_t bytes_to_replicas = 0;
  std::uint64_t evicted = 0;
  std::uint64_t over_query_limit = 0;
  std::uint64_t over_output_limit = 0;
};

// A closed session lives on until this part's turn, so that lists of sessions stay valid till then.
class Clients final : public Part {
 public:
  explicit Clients(Node& node) : node_{node} {}

  // The caller gives the session its Connection at once. One that is not welcome gets an error and
  // ends.
  Session& accept(Endpoints endpoints);
  Session* find(std::uint64_t id);
  // Those that are not closed, oldest first.
  void for_each(FunctionRef<void(Session&)> visit);

  void flush_soon(Session& session) {
    if (!std::exchange(session.accounting.listed_for_flush, true)) to_flush_.push_back(&session);
  }
  // From within a long script. It spares the sessions that the interrupted turn may be using.
  void flush_while_busy();
  // The size at which a session's output can only mean that it will be closed.
  std::size_t reply_limit(const Session& session) const;
  // Their outcome is unknown, so they get neither OK nor an error.
  void close_those_with_held_replies();

  ClientCounters& counters() { return counters_; }

  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;
  void reset_counters() override { counters_ = {}; }

 private:
  void flush(Session& session, SteadyTime now);
  void destroy(Session& session);
  void enforce_output_limit(Session& session, SteadyTime now);
  void count_memory(Session& session);
  std::size_t memory_limit() const;
  void evict_largest();
  void inspect_some(SteadyTime now);

  Node& node_;
  std::map<std::uint64_t, std::unique_ptr<Session>> sessions_;
  std::vector<Session*> to_flush_;
  std::vector<Session*> flushing_;
  std::uint64_t last_id_ = 0;
  std::size_t memory_ = 0;
  std::uint64_t next_inspected_ = 0;
  SteadyTime next_inspection_{};
  ClientCounters counters_;
};

}  // namespace mayfly
