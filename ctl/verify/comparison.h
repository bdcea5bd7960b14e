// Compares replicas with their primary, by the digests that each takes at one offset.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "ctl/client/target.h"

namespace mayfly::ctl {

struct NodeDigest {
  std::int64_t offset = 0;
  std::int64_t keys = 0;
  std::string digest;
  std::map<std::int64_t, std::string> databases;  // The digest of each one that holds keys.

  bool operator==(const NodeDigest&) const = default;
};

struct Agreement {
  struct Replica {
    Address address;
    Result<NodeDigest> found;  // Or why it could not be compared.
  };

  NodeDigest primary;
  std::vector<Replica> replicas;

  bool differs(const Replica& replica) const { return replica.found && *replica.found != primary; }
  // Such as "db0, db3".
  std::string differences(const NodeDigest& replica) const;
  // Names the first replica that is not known to be equal.
  Status all_equal() const;
};

// It tries again while a node is busy with a snapshot or a full sync, for up to `patience`.
Result<Agreement> compare(const Target& primary, std::span<const Target> replicas,
                          Milliseconds patience);

}  // namespace mayfly::ctl
