// A replica's opening exchange with its primary, from after AUTH to PSYNC. It goes one request and
// one line of reply at a time.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "common/replication_state.h"
#include "common/result.h"

namespace mayfly {

struct Settings;

// What a replica tells its primary in the handshake, beyond what its settings give.
struct LinkPurpose {
  std::string member;       // The replica's name in its failover group, or empty.
  std::uint64_t run = 0;    // The id of this run of the member's process.
  Term term{};              // The term of the primary that it means to reach.
  bool hands_over = false;  // It was the primary, and tells the other node to take its place.

  bool operator==(const LinkPurpose&) const = default;
};

// The port at which other nodes reach this one.
std::int64_t announced_port(const Settings& settings);
// The encoded AUTH request with which a node logs in to another, or empty if it has no password.
std::string login_request(const Settings& settings);

class Handshake {
 public:
  struct Outcome {
    bool full_sync;
    std::string id;   // Empty if a primary that continues does not say.
    Offset offset{};  // Where the snapshot of a full sync was cut.
  };

  // `held` is null for a replica with no history to resume.
  Handshake(const Settings& settings, const LinkPurpose& purpose, const ReplicationState* held);

  const std::string& request() const { return steps_.front().request; }
  // Takes the reply to `request()`. Returns nothing if there is another request to send.
  Result<std::optional<Outcome>> take_reply(std::string_view line);

 private:
  enum class Need : std::uint8_t { required, optional };

  struct Step {
    std::string_view name;
    std::string request;
    Need need;
  };

  std::deque<Step> steps_;
};

}  // namespace mayfly
