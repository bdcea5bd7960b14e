// Raft's commit index: how much of the stream a majority holds, for `replication-ack quorum`.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "replication/election/desired_role.h"

namespace mayfly::election {

// Whose link an acknowledgement came on, as the replica said when it connected.
struct LinkIdentity {
  std::string_view member;
  RunId run = 0;
  Term term{};
};

// A primary makes one for each term that it leads, and uses it only on the keyspace thread.
class CommitOffset {
 public:
  // `opening` is the term, and the offset at the end of its opening entry.
  explicit CommitOffset(LogPosition opening) : opening_{opening} {}

  // Reports that the primary itself holds the stream up to `offset`, as `appendfsync` requires.
  void held_locally(Offset offset);
  void acknowledged(const LinkIdentity& link, Offset offset);
  // Learns the roster, and which members have recovered. What they acknowledged earlier counts from
  // now on.
  void apply(const DesiredRole& desired_role);

  // The committed offset never goes back. There is none until a majority holds the opening entry:
  // before that, an entry of an earlier term can still be overwritten, however many hold it.
  std::optional<Offset> committed() const { return committed_; }

  // The latest roster of which a majority holds all that was committed before it came into force.
  RosterVersion caught_up_roster() const { return caught_up_roster_; }

 private:
  struct Holder {
    std::string member;
    RunId run = 0;
    Offset offset{};
  };

  void advance();

  LogPosition opening_;
  Offset held_locally_{};
  std::vector<Holder> holders_;
  std::array<RunId, kMaxMembers> counted_{};
  std::size_t majority_ = 0;  // Nothing is committed until `apply` has said how many that is.
  std::optional<Offset> committed_;
  RosterVersion roster_;
  Offset committed_before_roster_{};
  RosterVersion caught_up_roster_;
};

}  // namespace mayfly::election
