#include "server/dispatch/busy_script.h"

#include "server/clients/clients.h"
#include "server/clients/replica_connections.h"

namespace mayfly {

void BusyScript::serve_others(Session& owner) {
  if (!stand_in_ || stand_in_->session_id != owner.id()) {
    give_connection_back();  // To an earlier script's session, if no turn has come between.
    owner.divert_connection(stand_in_.emplace(owner.id()));
  }
  active_ = true;
  poll_sockets_();
  replicas_.flush();
  clients_.flush_all_but(owner);
  active_ = false;
}

SteadyTime BusyScript::advance(SteadyTime /*now*/) {
  give_connection_back();
  return kNever;
}

void BusyScript::give_connection_back() {
  if (!stand_in_) return;
  if (Session* session = clients_.find(stand_in_->session_id)) {
    session->divert_connection(*session);
    session->receive_later(stand_in_->input.view());
    if (stand_in_->input_has_ended) session->input_ended();
    stand_in_->is_disconnected ? session->close() : session->flush_soon();
  }
  stand_in_.reset();
}

}  // namespace mayfly
