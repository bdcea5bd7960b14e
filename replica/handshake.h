// A replica's opening exchange with its primary, one request and one line of reply at a time.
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

// Why, beyond its settings, a replica is calling.
struct LinkPurpose {
  std::string member;       // Its name in the failover group, if it is in one,
  std::uint64_t run = 0;    // which run of its process this is,
  Term term{};              // and the term of the primary that it means to reach.
  bool hands_over = false;  // It was the primary, and tells the other node to take its place.

  bool operator==(const LinkPurpose&) const = default;
};

// The port at which other nodes reach this one.
std::int64_t announced_port(const Settings& settings);
// The AUTH with which a node logs in to another, or empty.
std::string login_request(const Settings& settings);

class Handshake {
 public:
  struct Outcome {
    bool full_sync;
    std::string id;   // Empty if a primary that continues does not say.
    Offset offset{};  // Of a full sync's cut.
  };

  // `held` is null for a replica with no history to resume.
  Handshake(const Settings& settings, const LinkPurpose& purpose, const ReplicationState* held);

  const std::string& request() const { return steps_.front().request; }
  // Takes the reply to `request()`. Gives nothing if there is another request to send.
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
