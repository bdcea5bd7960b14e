// Tells the election whether this member could serve well, which decides its health and its place
// in line.
#pragma once

#include <cstdint>
#include <functional>

#include "common/part.h"
#include "replication/election/desired_role.h"

namespace mayfly {

class AccessControl;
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
    const AccessControl& access;
    const std::function<bool()>& certificate_is_current;
  };

  explicit MemberCondition(const Needs& needs);

  SteadyTime advance(SteadyTime now) override;

 private:
  void pass_on_users();
  // For what is too costly to look at in every turn.
  void inspect(election::Condition& condition) const;

  Needs needs_;
  election::Condition told_;
  SteadyTime next_inspection_{};
  std::uint64_t users_revision_ = 0;
};

}  // namespace mayfly
