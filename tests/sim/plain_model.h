// A plain map that says what a primary must answer about some strings with deadlines.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/deadline.h"
#include "store/change_observer.h"
#include "tests/support/cluster.h"

namespace mayfly {

// Its keys start with "plain". It cannot foresee evictions, so it is told of them. It must outlive
// the node's last turn.
class PlainModel final : private ChangeObserver {
 public:
  // Starts from what the machine holds.
  PlainModel(Cluster& cluster, Machine& primary);

  // Runs a random command on both, and compares the replies.
  void step();

 private:
  using Name = std::pair<DbIndex, std::string>;
  struct Value {
    std::string text;
    Deadline deadline;
  };
  struct Removal {
    Name name;
    Cause cause;
    UnixTime time;
  };

  void removed(DbIndex db, std::string_view key, Cause cause) override;
  void take_removals(std::size_t count);
  std::vector<std::string> make_command();
  // The reply, as `text_of` gives it.
  std::string apply(const std::vector<std::string>& words, UnixTime now);
  std::string apply_to_key(const std::vector<std::string>& words, UnixTime now);

  Cluster& cluster_;
  Machine& primary_;
  DbIndex db_ = 0;
  std::map<Name, Value> map_;
  std::vector<Removal> removals_;
};

}  // namespace mayfly
