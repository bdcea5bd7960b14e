// What a migration checks before it changes anything.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ctl/migration/cutover.h"
#include "ctl/migration/source.h"

namespace mayfly::ctl {

// The checks whose problems an operator may overrule.
inline constexpr std::string_view kIgnorableChecks[] = {"commands", "memory", "modules", "sentinel",
                                                        "users"};

struct Objection {
  std::string_view check;
  bool blocks = true;  // Otherwise it is a warning.
  std::string what;
};

class Preflight {
 public:
  Preflight(const MigrationEnd& from, const MigrationEnd& to, const MigrationPlan& plan)
      : from_{from}, to_{to}, plan_{plan} {}

  // Whether TO is a replica of FROM already.
  bool to_follows() const;
  // Whether this program carries the data. Otherwise TO gets it as a replica.
  bool imports() const { return to_.is_mayfly() && !to_follows(); }
  // Whether FROM is to follow TO afterwards.
  bool from_will_follow() const { return !from_.is_group() && !plan_.no_follow; }
  // What will retire FROM in favour of TO.
  Result<Retirement> retirement() const;
  // What makes TO a replica of FROM.
  Result<Retirement> enlistment() const;

  // Whether these two can be migrated between at all. The other checks assume so.
  Status check_roles();
  Status check_servers();
  // Gives the snapshot's metadata.
  Result<RdbMetadata> check_data(const SnapshotFile& snapshot, Attend attend);

  const std::vector<Objection>& objections() const { return objections_; }
  bool passed() const;
  std::uint64_t keys() const { return keys_; }

 private:
  void object(std::string_view check, std::string what);
  void warn(std::string_view check, std::string what);

  void check_direction();
  void check_room_of_follower();
  Status check_not_retired();
  Status check_occupancy(NodeConnection& from, NodeConnection& to);
  Status check_modules(NodeConnection& from, NodeConnection& to);
  Status check_commands(NodeConnection& from, NodeConnection& to);
  Status check_users(NodeConnection& from, NodeConnection& to);
  Status check_rights(NodeConnection& from, NodeConnection& to);
  Status check_following(NodeConnection& from, NodeConnection& to);
  Status check_link(NodeConnection& follower, const MigrationEnd& leader, bool address_is_given);

  const MigrationEnd& from_;
  const MigrationEnd& to_;
  const MigrationPlan& plan_;
  std::vector<Objection> objections_;
  std::uint64_t keys_ = 0;
};

}  // namespace mayfly::ctl
