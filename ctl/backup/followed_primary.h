// A connection to a primary, which can be moved to the node that takes over from it.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "ctl/client/connection.h"

namespace mayfly::ctl {

class FollowedPrimary {
 public:
  enum class Found : std::uint8_t {
    same,       // The node has been the primary all along.
    successor,  // Another node leads, or this one does again. It may lack the latest writes.
  };

  static Result<FollowedPrimary> open(const Target& target);

  const Target& target() const { return target_; }
  NodeConnection& connection() { return connection_; }
  // The default sections, as of the last `refresh`.
  const NodeInfo& info() const { return info_; }
  // Also notes the node's replicas, since one of them may be the next primary.
  Status refresh();

  // After a failure: waits for a primary, for as long as the target's timeout, and connects anew.
  Result<Found> find_again();

 private:
  FollowedPrimary(Target target, NodeConnection connection)
      : target_{std::move(target)}, connection_{std::move(connection)} {}

  bool move_to(const Address& address);
  bool succeeds(const NodeInfo& other) const;
  void note_client_id();

  Target target_;
  NodeConnection connection_;
  NodeInfo info_;
  std::optional<std::int64_t> client_id_;
  std::set<Address> known_;
};

}  // namespace mayfly::ctl
