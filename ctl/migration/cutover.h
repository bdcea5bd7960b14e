// Moves the writes from one server to another that is in step with it, losing none.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ctl/client/connection.h"
#include "ctl/migration/plan.h"

namespace mayfly::ctl {

using CommandWords = std::vector<std::string>;

// The server that takes over. Offsets are those of the old server's stream.
class Successor {
 public:
  virtual ~Successor() = default;

  // Returns whether it held the stream up to `offset`, safely, before the deadline.
  virtual Result<bool> catch_up(std::int64_t offset, SteadyTime deadline) = 0;
  virtual Result<NodeInfo> info() = 0;
  // The last step before the old server retires.
  virtual Status prepare() { return {}; }
  // The old server has retired at this offset. After success the successor takes writes.
  virtual Status take_over(std::int64_t offset) = 0;
  // Undoes `prepare`.
  virtual void stand_back() {}
};

// The commands that make the old server refuse writes, and those that undo that.
struct Retirement {
  std::vector<CommandWords> steps;
  std::vector<CommandWords> undo;
  std::vector<CommandWords> afterwards;  // For when the successor has taken over.
};

// How another server is to log in to `leader`: as its members do, or else as this program does.
Result<Access> follower_access(const MigrationEnd& leader);
// Makes `server` a replica of the node that it reaches at `leader`.
Result<Retirement> retire_by_following(const Target& server, const Target& leader);
// The same, but it only refuses writes until the leader has taken over. As a replica it could load
// the leader's snapshot, and so lose a late write, before the cutover is undone.
Result<Retirement> retire_and_then_follow(const Target& server, const Target& leader);
// Leaves `server` a primary, which a member of a group may have to be.
Result<Retirement> retire_by_refusing(const Target& server);

// Runs the commands as one transaction, and gives their replies. Any error reply is an Error.
Result<std::vector<ReplyValue>> transact(NodeConnection& node,
                                         const std::vector<CommandWords>& commands);
// Finds whether the server has the commands and the user may run them, and runs none.
Status rehearse(const Target& server, const std::vector<CommandWords>& commands);
// The empty string if the server has no such setting.
Result<std::string> setting_of(NodeConnection& node, std::string_view name);

// Gives how long writes were held. One transaction on the old server retires it: until then a pause
// that runs out by itself is all that it has to get over, whatever becomes of this process.
Result<Milliseconds> cut_over(const Target& old, const Retirement& retirement, Successor& successor,
                              Milliseconds timeout);

// Waits until the replica's link is up, for as long as its full sync lasts.
Status await_following(const Target& replica);

}  // namespace mayfly::ctl
