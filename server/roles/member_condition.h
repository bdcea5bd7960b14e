// Tells the election whether this member could serve well, which decides its health and its place
// in line.
#pragma once

#include "common/part.h"
#include "replication/election/desired_role.h"

namespace mayfly {

class Keyspace;
class Membership;
class Replica;
class SharedClock;
struct StorageState;

class MemberCondition final : public Part {
 public:
  struct Needs {
    Membership& group;
    const Keyspace& keyspace;
    const Replica& replica;
    const StorageState& storage;
    const SharedClock& clock;
  };

  explicit MemberCondition(const Needs& needs) : Part{Phase::election}, needs_{needs} {}

  SteadyTime advance(SteadyTime now) override;

 private:
  // For what is too costly to look at in every turn.
  void inspect(election::Condition& condition) const;

  Needs needs_;
  election::Condition told_;
  SteadyTime next_inspection_{};
};

}  // namespace mayfly
