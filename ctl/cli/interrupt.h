// Ctrl-C, SIGTERM and SIGHUP, for a tool that must tidy up before it ends; and waiting.
#pragma once

#include "common/clock.h"
#include "common/function_ref.h"

namespace mayfly::ctl {

// From now on those signals, and a closed standard output, only make `interrupted` true.
void catch_interrupts();
bool interrupted();
// For tidying up that waits, and so would stop at once: only a further signal interrupts it.
void forget_interrupt();

// Polls. False if the time ran out or the program was interrupted first.
bool wait_until(FunctionRef<bool()> condition, Milliseconds patience, Milliseconds every = 10ms);

}  // namespace mayfly::ctl
