#include "server/tracking/tracker.h"

#include <utility>

#include "primary/reply_gate.h"
#include "server/clients/clients.h"

namespace mayfly {

void Tracker::invalidate(Args keys) {
  send([keys](Reply& reply) { reply.bulks(keys); });
}

void Tracker::invalidate_all() {
  send([](Reply& reply) { reply.null(); });
}

void Tracker::send(FunctionRef<void(Reply&)> write_keys) {
  ClientState::Tracking& tracking = *session.state.tracking;
  const std::uint64_t redirect = tracking.redirect;
  Session* target = redirect == 0 ? &session : clients_.find(redirect);
  if (target == nullptr) {
    if (std::exchange(tracking.redirect_broken, true) ||
        session.reply.protocol() == Protocol::resp2)
      return;
    return session.push([redirect](Reply& reply) {
      reply.push(2);
      reply.bulk("tracking-redir-broken");
      reply.count(redirect);
    });
  }
  // RESP2 has room for an unasked message only on a connection that has subscribed.
  const bool as_message = target->reply.protocol() == Protocol::resp2;
  if (as_message && (redirect == 0 || !target->subscribed())) return;
  // A value that is still held would otherwise arrive after its invalidation, and stay cached.
  if (target != &session) ReplyGate::keep_behind(target->outbox(), session.outbox());
  target->push([&](Reply& reply) {
    reply.push(as_message ? 3 : 2);
    if (as_message) reply.bulk("message");
    reply.bulk(as_message ? "__redis__:invalidate" : "invalidate");
    write_keys(reply);
  });
}

}  // namespace mayfly
