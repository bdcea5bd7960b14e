// The key positions of the commands that take shard channels.
#pragma once

#include "commands/command.h"

namespace mayfly {

// COMMAND shows the channels as keys, because a cluster's clients route by them. Nothing else here
// takes them for keys.
constexpr KeyPositions shard_channels(int last) {
  return {.first = 1, .last = last, .step = 1, .all = [](Args, KeyVisitor) {}};
}

}  // namespace mayfly
