// Checks, after every event, the rules that a failover group's members must keep. A broken rule
// seldom loses a write at once, so these find in few seeds what the clients' history would in many.
#pragma once

#include <compare>
#include <map>
#include <set>
#include <string>

#include "common/position.h"
#include "tests/support/cluster.h"

namespace mayfly {

// A term, told apart from any that a forced election made the group reuse.
struct Reign {
  Incarnation incarnation{};
  Term term{};

  auto operator<=>(const Reign&) const = default;
};

class GroupAuditor {
 public:
  void inspect(Cluster& cluster);
  // Its disk has been changed or may be, so its ballot proves nothing.
  void excuse_ballot(const Machine& machine) { excused_.insert(&machine); }

  // The latest that has had a primary, and the latest that this machine has led.
  Reign latest() const { return primaries_.empty() ? Reign{} : primaries_.rbegin()->first; }
  Reign last_led_by(const Machine& machine) { return last_led_[&machine]; }
  const std::set<Reign>& led_by(const Machine& machine) { return led_[&machine]; }
  std::size_t reigns() const { return primaries_.size(); }

 private:
  struct Acknowledged {
    std::uint64_t run = 0;  // That last acknowledged, or was last checked.
    LogPosition position;
  };

  void inspect_primary(Cluster& cluster, Machine& machine);
  void inspect_acknowledgements(Machine& machine);

  std::map<Reign, std::string> primaries_;  // The id that each gave the stream.
  std::map<const Machine*, Reign> last_led_;
  std::map<const Machine*, std::set<Reign>> led_;
  std::map<const Machine*, Acknowledged> acknowledged_;
  std::set<const Machine*> excused_;
};

}  // namespace mayfly
