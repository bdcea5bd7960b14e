// What a member keeps on disk about elections, and the file that holds it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/clock.h"
#include "common/folder.h"
#include "common/position.h"
#include "common/result.h"
#include "replication/election/roster.h"

namespace mayfly::election {

// The worst failure that a member's acknowledged writes are sure to survive.
enum class Durability : std::uint8_t {
  none,     // There is no AOF, or it is not yet complete.
  process,  // Writes reach the AOF first, so they survive a crash but not a reboot.
  machine,  // Writes are synced first, so they survive a reboot too.
};

inline constexpr std::size_t kMaxPastLists = 32;

// What `failover-peers` said, and what the roster has become since.
struct KeptRoster {
  Roster seed;
  Roster roster;
  // Of a lone node that was made a group, and so has no `failover-peers`: the port that it had.
  // That tells it from another lone node in the same folder. It is 0 for any other member.
  std::uint16_t founder_port = 0;
  // Digests of the last few lists that the roster has been, oldest first. An operator may have put
  // any of them into `failover-peers`, and not yet the next.
  std::vector<std::uint64_t> past_lists;

  bool operator==(const KeptRoster&) const = default;
};

struct Ballot {
  std::string member;  // The owner. A ballot copied from another member is ignored.
  Term term{};
  std::string vote;  // Who has this term's vote, or empty.
  bool recovering = false;
  Durability durability = Durability::none;
  std::string boot_id;
  Milliseconds promise{};  // The longest promise that may be outstanding.
  // The record of a clean shutdown: where the stream ended. It is a position, not a flag, so that
  // SHUTDOWN NOSAVE, or an older snapshot put in place afterwards, is seen for the loss that it is.
  std::optional<LogPosition> stopped_at;

  // Version 1 lacks the rest.
  Identity identity;
  std::optional<KeptRoster> kept;
  LogPosition floor;  // For a stale member, what a candidate must hold. See `Report::floor`.

  bool operator==(const Ballot&) const = default;
};

inline constexpr char kBallotFile[] = "election.ballot";

// The file is two lines: the format's name, its version and the fields, as words; then the XXH3-64
// of the first line, in hexadecimal. Version 2 is written, and version 1 is read too.
std::string encode_ballot(const Ballot& ballot);
Result<Ballot> decode_ballot(std::string_view bytes);

// Returns nothing if there is no file. A damaged file is an error, which should stop the start.
Result<std::optional<Ballot>> read_ballot(Folder& folder);

// Replaces the file atomically. The new ballot is durable on return.
Status write_ballot(Folder& folder, const Ballot& ballot);

}  // namespace mayfly::election
