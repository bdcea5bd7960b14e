// Moves the server to the background, for `daemonize`.
#pragma once

#include "common/result.h"

namespace mayfly {

// The command that the user ran waits until the server is listening, so that a failure to start
// still reaches the terminal and the exit status.
class Daemon {
 public:
  // Returns only in the background process. Call it before any thread starts.
  Status start();
  // Lets the command end, and leaves its terminal. It does nothing without `start`.
  void detach();

 private:
  int to_parent_ = -1;
};

}  // namespace mayfly
