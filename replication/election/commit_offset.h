// Raft's commit index: how much of the stream a majority holds, for `replication-ack quorum`.
#pragma once

#include <array>
#include <optional>

#include "replication/election/desired_role.h"

namespace mayfly::election {

// Whose link an acknowledgement came on, as the replica said when it connected.
struct LinkIdentity {
  MemberId member = 0;
  RunId run = 0;
  Term term{};
};

// A primary makes one for each term that it leads, and uses it only on the keyspace thread.
class CommitOffset {
 public:
  // `opening` is the term, and the offset at the end of its opening entry.
  CommitOffset(const Group& group, LogPosition opening);

  // Reports that the primary itself holds the stream up to `offset`, as `appendfsync` requires.
  void held_locally(Offset offset);
  void acknowledged(const LinkIdentity& link, Offset offset);
  // Learns which members have recovered. What they acknowledged earlier counts from now on.
  void apply(const DesiredRole& desired_role);

  // The committed offset never goes back. There is none until a majority holds the opening entry:
  // before that, an entry of an earlier term can still be overwritten, however many hold it.
  std::optional<Offset> committed() const { return committed_; }

 private:
  struct Holder {
    RunId run = 0;
    Offset offset{};
  };

  void advance();

  MemberId self_;
  std::size_t size_;
  std::size_t majority_;
  LogPosition opening_;
  std::array<Holder, kMaxMembers> holders_{};
  std::array<RunId, kMaxMembers> counted_{};
  std::optional<Offset> committed_;
};

}  // namespace mayfly::election
