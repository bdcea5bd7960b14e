// Checks that the stream alone decides the data: whatever node or snapshot is at some offset of
// some history holds the same keys, values and deadlines, expired ones included.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "common/replication_state.h"
#include "store/entry.h"
#include "tests/support/cluster.h"

namespace mayfly {

// Every key that the node holds, whether or not it is due.
void for_each_held(Node& node, FunctionRef<void(DbIndex, const Entry&)> visit);

class Auditor {
 public:
  // Call it after each event. It is cheap when nothing has changed.
  void inspect(Cluster& cluster);
  // Of the machine's dump.rdb, which must also hold nothing that was due when it was asked for.
  void inspect_dump(Machine& machine, UnixTime asked_at);

  std::uint64_t nodes_compared() const { return nodes_compared_; }
  std::uint64_t dumps_compared() const { return dumps_compared_; }

 private:
  struct Witness {
    std::string who;
    std::size_t keys;
    std::uint64_t digest;
  };
  // If none of these has changed, a node's data has not.
  using Signs = std::tuple<Offset, std::size_t, std::uint64_t>;

  // Returns whether another had been at that place before.
  bool testify(Machine& machine, const ReplicationState& place, Witness witness);

  std::map<std::pair<Offset, std::string>, Witness> witnesses_;
  std::map<const Machine*, Signs> signs_;
  std::uint64_t nodes_compared_ = 0;
  std::uint64_t dumps_compared_ = 0;
};

}  // namespace mayfly
