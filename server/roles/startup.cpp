#include "server/roles/startup.h"

#include "persistence/persistence.h"
#include "persistence/set_aside.h"
#include "server/group/membership.h"
#include "server/roles/roles.h"

namespace mayfly {

// The load begins in the first turn, and not in the constructor, so that a node that cannot listen
// on its port never touches the files, which may be another node's.
SteadyTime Startup::advance(SteadyTime now) {
  if (ended_) return kNever;
  if (!load_) {
    load_ = std::make_unique<StartupLoad>(needs_.services, needs_.repl_log, needs_.disk,
                                          needs_.journal);
  }
  const bool busy = load_->advance();
  progress_ = {load_->bytes_loaded(), load_->bytes_total()};
  if (!load_->ended()) return busy ? now : kNever;

  ended_ = true;
  const auto load = std::move(load_);
  const Status started = load->status() ? take_role(*load) : load->status();
  if (!started) needs_.stop_node(started);
  return started ? now : kNever;
}

// The AOF starts first, so that it gets the DELs of the keys that a primary finds expired.
Status Startup::take_role(const StartupLoad& load) {
  needs_.persistence.start(load.plan(), load.keys_skipped());
  needs_.set_aside.start();
  needs_.roles.start();
  return needs_.group.is_member() ? needs_.group.join(load.plan().generation.has_value())
                                  : Status{};
}

}  // namespace mayfly
