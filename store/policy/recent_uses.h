// Tells replicas which keys a primary's clients read, so that a new primary does not evict blindly.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "common/replication_state.h"
#include "common/result.h"
#include "store/bucket.h"

namespace mayfly {

class Keyspace;

// Only a read that changes a key's policy bits is noted, so a hot key is not repeated at each use.
// A report is a hint: it may be lost, late or applied under another policy.
class RecentUses {
 public:
  explicit RecentUses(Keyspace& keyspace) : keyspace_{keyspace} {}

  void note(DbIndex db, std::string_view key, PolicyBits policy_bits) {
    if (report_.size() < limit_) [[unlikely]] {
      append(db, key, policy_bits);
    }
  }

  // On a primary: the uses since the last call. From now on about `next_limit` bytes of them are
  // kept, and later ones dropped. Nothing is noted before the first call, nor after a limit of 0.
  std::string take_report(std::size_t next_limit);
  // On a replica: counts a use of each reported key that it holds.
  Status apply_report(std::string_view report);

 private:
  void append(DbIndex db, std::string_view key, PolicyBits policy_bits);

  Keyspace& keyspace_;
  std::string report_;
  std::size_t limit_ = 0;
};

}  // namespace mayfly
