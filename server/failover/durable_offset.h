// How much of the stream a member may claim to hold, given what its ballot says that will outlive.
#pragma once

#include <optional>

#include "common/position.h"
#include "replication/election/ballot.h"

namespace mayfly {

class Node;

class DurableOffset {
 public:
  explicit DurableOffset(Node& node) : node_{node} {}

  // What is true now of all that was claimed.
  election::Durability durability() const;
  // Nothing while the ballot, which says `recorded`, promises more than is true.
  std::optional<LogPosition> claim(election::Durability recorded);
  // How far the stream has passed the node's own gate.
  Offset passed() const;
  // A full sync has replaced all that was claimed.
  void start_over() { claimed_ = term_since_ = {}; }

 private:
  Node& node_;
  LogPosition claimed_;
  LogPosition term_since_;  // An offset from which the stream is known to be in its last term.
};

}  // namespace mayfly
