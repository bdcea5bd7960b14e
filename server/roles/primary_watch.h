// What a replica outside a failover group does by asking its primary now and then. It judges
// deadlines by the primary's clock. And if the primary is a member of a group and goes down, it
// moves to another member.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "common/address.h"
#include "common/part.h"

namespace mayfly {

class Dialer;
class PrimaryQuery;
class Replica;
class Roles;
struct Settings;
class SharedClock;

class PrimaryWatch final : public Part {
 public:
  struct Needs {
    const Settings& settings;
    SharedClock& clock;
    const Replica& replica;
    Roles& roles;
    Dialer& dialer;
  };

  explicit PrimaryWatch(const Needs& needs);
  ~PrimaryWatch() override;

  SteadyTime advance(SteadyTime now) override;

 private:
  void watch(const std::optional<Address>& primary, SteadyTime now);
  void ask(SteadyTime now);
  void take_answers(SteadyTime now);
  void move_to_next_member(SteadyTime now);

  Needs needs_;
  std::optional<Address> primary_;
  std::vector<Address> members_;
  std::size_t moves_ = 0;
  std::unique_ptr<PrimaryQuery> query_;
  SteadyTime next_query_{};
  SteadyTime alive_at_{};    // When the primary last seemed to be up.
  bool unanswered_ = false;  // Neither the last query nor the link has been heard from since.
};

}  // namespace mayfly
