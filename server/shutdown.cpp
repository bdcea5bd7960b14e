#include "server/shutdown.h"

#include <utility>

#include "common/log.h"
#include "server/clients/admission.h"
#include "server/node.h"
#include "server/roles/roles.h"

namespace mayfly {
namespace {

constexpr auto kPatience = 10s;

}  // namespace

void Shutdown::begin(Manner manner) {
  if (!manner_) {
    log::notice("Shutting down");
    patience_end_ = node_.clock().steady() + kPatience;
    node_.persistence().prepare_to_finish(manner.save);
    node_.admission().pause(PauseReason::shutdown, Pause::writes);
    if (!manner.now) node_.roles().prepare_to_leave();
  }
  manner_ = manner;
}

bool Shutdown::abort() {
  node_.admission().unpause(PauseReason::shutdown);
  return std::exchange(manner_, std::nullopt).has_value();
}

SteadyTime Shutdown::advance(SteadyTime now) {
  if (!manner_ || done_) return kNever;
  if (!manner_->now && !node_.roles().ready_to_leave()) {
    if (now < patience_end_) return now + 5ms;
    log::warning("Not all replicas caught up before the shutdown");
  }
  const Status stored = node_.persistence().finish(manner_->save);
  if (!stored) log::error("The data could not be stored: {}", stored.error().message);
  if (!stored && !manner_->force) {
    log::error("Not shutting down. SHUTDOWN NOSAVE or SHUTDOWN FORCE would do so all the same");
    abort();
    return now;
  }
  done_ = true;
  node_.roles().leave();
  node_.environment().stopped({});
  return kNever;
}

}  // namespace mayfly
