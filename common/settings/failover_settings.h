// Settings for a group of nodes that elect their own primary.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/address.h"

namespace mayfly {

enum class ReplicationAck : std::uint8_t { async, quorum };

struct FailoverSettings {
  std::vector<Address> peers;  // Empty outside a group.
  std::string self;            // If it is empty, the node finds itself among the peers.
  std::string group = "mayfly";
  std::int64_t timeout_ms = 400;
  std::int64_t max_loss_ms = 5000;  // 0 for no bound.
  ReplicationAck ack = ReplicationAck::async;
  std::int64_t outside_port = 0;
  std::string outside_address;
  std::int64_t primary_port = 0;
  std::int64_t tls_primary_port = 0;
  std::int64_t sentinel_port = 0;
  std::int64_t outside_sentinel_port = 0;
  std::string sentinel_password;
};

}  // namespace mayfly
