#include "ctl/cli/interrupt.h"

#include <atomic>
#include <csignal>
#include <thread>

namespace mayfly::ctl {
namespace {

std::atomic<bool> signalled = false;

}  // namespace

void catch_interrupts() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    std::signal(number, [](int) { signalled = true; });
  }
}

bool interrupted() { return signalled; }

void forget_interrupt() { signalled = false; }

bool wait_until(FunctionRef<bool()> condition, Milliseconds patience, Milliseconds every) {
  const SystemClock clock;
  const SteadyTime end = clock.steady() + patience;
  while (!condition()) {
    if (interrupted() || clock.steady() >= end) return false;
    std::this_thread::sleep_for(every);
  }
  return true;
}

}  // namespace mayfly::ctl
