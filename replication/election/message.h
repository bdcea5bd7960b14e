// What members say to each other. Messages may be lost, repeated, delayed or reordered.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "common/address.h"
#include "common/position.h"
#include "replication/election/faults.h"
#include "replication/election/group.h"

namespace mayfly::election {

// A member's state in Raft. What the node then does with its data is its ReplicationRole.
enum class RaftRole : std::uint8_t { follower, pre_candidate, candidate, leader };

// Whether a member still has all that it told the others it had.
enum class Health : std::uint8_t {
  intact,      // It holds all that it acknowledged. Messages and INFO spell this `whole`.
  recovering,  // It may hold less than it acknowledged.
  termless,    // It has also forgotten its term and vote.
};

// How advanced a log is. Data from outside the group has no term, but still beats having none.
struct Rank {
  LogPosition position;
  bool has_keys = false;

  auto operator<=>(const Rank& other) const { return key() <=> other.key(); }
  bool operator==(const Rank& other) const { return key() == other.key(); }

 private:
  std::tuple<Incarnation, Term, bool, Offset> key() const {
    return {position.identity.incarnation, position.term, has_keys || position.term != Term{},
            position.offset};
  }
};

inline constexpr std::size_t kMaxAddresses = 8;
inline constexpr std::size_t kMaxTermEnds = 16;

// The version of the messages that this release sends. Version 1 lacks the fields marked "since 2".
inline constexpr int kMessageVersion = 2;

// The settings of a member that the others need to know.
struct Profile {
  // `replica-priority`. Among equal logs the lowest campaigns first, and 0 never serves as primary.
  std::uint32_t priority = 100;
  // Where clients and replicas reach it: one for each listener, in an order that members share.
  std::vector<Address> addresses;

  // Since 2.
  bool quorum = false;            // Whether `replication-ack` is `quorum`.
  std::uint64_t settings = 0;     // A digest of the settings that members should share.
  std::uint64_t users = 0;        // A digest of the users and their rights.
  std::optional<Address> http{};  // Where a browser finds its dashboard.

  bool operator==(const Profile&) const = default;
};

// Every message carries its sender's whole state, so the next one makes up for any that is lost.
struct Report {
  RunId run = 0;
  std::uint64_t sequence = 0;  // It grows within a run, so a late report can be told apart.
  Term term{};
  RaftRole role = RaftRole::follower;
  Health health = Health::termless;
  Rank rank;
  Milliseconds timeout{};  // The length of the sender's promises.
  bool stalled = false;    // Its keyspace thread makes no progress.
  bool cut_off = false;    // It hears no majority.
  bool serving = false;    // It leads, and holds the lease.
  bool forced = false;     // An operator told it not to wait for absent members.
  Term ended{};            // The latest term whose primary is known to have given up its lease.
  std::optional<MemberId> successor;  // Whom that primary told to campaign.
  Profile profile;

  int version = kMessageVersion;  // Of the message that it came in.

  // Since 2.
  Identity identity;     // Its group's id, and the latest incarnation that it has heard of.
  LogPosition aged;      // Where its log ended `failover-max-loss` ago.
  LogPosition floor;     // The least that a candidate must hold, to lose no more than is allowed.
  Faults faults;         // By its own judgement.
  bool unfit = false;    // The group would lose keys, users or a promise if it led.
  bool leaving = false;  // It is shutting down.
  std::uint64_t seen_leaving = 0;  // A bit for each member that it knows to be shutting down.
  // From a leader: where each of the last few terms ends in its log, oldest first.
  std::vector<LogPosition> term_ends;
  bool roster_saved = false;    // Its ballot has the message's roster.
  bool roster_settled = false;  // It knows that no later leader can undo that roster.

  bool operator==(const Report&) const = default;
};

// No message says no. A member refuses by not answering, and the asker repeats its request.
enum class Kind : std::uint8_t {
  report,  // It carries only the sender's Report.
  term_query,
  term_answer,
  heartbeat,
  promise,  // It answers a heartbeat: the sender will grant no vote for one timeout.
  pre_vote_request,
  pre_vote,
  vote_request,
  vote,
  not_listed,  // It answers any message from a node that the roster lacks. Since 2.
};

// The furthest that a member has reported its log to reach, and the run that did so.
struct Reached {
  RunId run = 0;
  LogPosition position;

  bool operator==(const Reached&) const = default;
};

// What lets the receiver of a message read its sender's clock. See peer_clocks.h.
struct ClockReading {
  SteadyTime sent_at;  // By the sender's monotonic clock.
  // A time, by the receiver's monotonic clock, before which this cannot have been sent.
  std::optional<SteadyTime> sent_after;
  Duration wall{};                     // The sender's own wall clock, since 1970.
  std::optional<Duration> group_time;  // The same for the group's time, if the sender knows it.

  bool operator==(const ClockReading&) const = default;
};

struct Message {
  const std::string& sender_name() const { return roster.members[from]; }
  const std::string& receiver_name() const {
    return kind == Kind::not_listed ? unlisted : roster.members[to];
  }

  Kind kind = Kind::report;
  std::string group;
  Roster roster;  // The sender's. Every MemberId in the message is an index into it.
  MemberId from = 0;
  MemberId to = 0;
  RunId to_run = 0;  // Shows that the message was made after that run of the receiver began.
  SteadyTime stamp;  // When a request was made, by the asker's clock. Its answer repeats it.
  Report sender;

  // Since 2.
  Reached receiver_reached;
  std::optional<ClockReading> clock;
  std::string unlisted;  // The receiver of a `not_listed`, which has no id.

  bool operator==(const Message&) const = default;
};

}  // namespace mayfly::election
