#include "server/admin/client_listing.h"

#include <fmt/core.h>

#include "server/access/user.h"
#include "server/clients/session.h"
#include "server/node.h"
#include "server/tracking/tracking.h"

namespace mayfly {
namespace {

std::string flags_of(Session& session) {
  const Tracker* tracker = session.node().part<Tracking>().find(session);
  const std::pair<bool, char> all[] = {
      {session.type() == ClientType::replica, 'S'},
      {session.state.monitors, 'O'},
      {session.type() == ClientType::pubsub, 'P'},
      {session.transaction.has_value(), 'x'},
      {session.halt() == Session::Halt::blocked || session.halt() == Session::Halt::parked, 'b'},
      {tracker != nullptr, 't'},
      {tracker != nullptr && tracker->redirect_broken, 'R'},
      {tracker != nullptr && tracker->mode == Tracker::Mode::broadcast, 'B'},
      {session.watching.touched, 'd'},
      {session.halt() == Session::Halt::ending, 'c'},
      {session.state.no_evict, 'e'},
      {session.state.no_touch, 'T'},
  };
  std::string flags;
  for (const auto& [applies, letter] : all) {
    if (applies) flags += letter;
  }
  return flags.empty() ? "N" : flags;
}

}  // namespace

std::string describe(Session& session) {
  using std::chrono::seconds;
  const SteadyTime now = session.node().clock().steady();
  ClientState& state = session.state;
  const auto& transaction = session.transaction;
  return fmt::format(
      "id={} addr={} laddr={} fd={} name={} age={} idle={} flags={} db={} sub={} psub={} ssub={} "
      "multi={} watch={} qbuf={} qbuf-free=0 argv-mem=0 multi-mem={} rbs=0 rbp=0 obl=0 oll=0 "
      "omem={} tot-mem={} events={} cmd={} user={} redir={} resp={} lib-name={} lib-ver={}",
      session.id(), session.endpoints().remote.text(), session.endpoints().local.text(),
      session.endpoints().descriptor, state.name, count_of<seconds>(now - session.created()),
      count_of<seconds>(now - state.last_active), flags_of(session), session.db,
      state.subscribed(ChannelKind::plain).size(), state.subscribed(ChannelKind::pattern).size(),
      state.subscribed(ChannelKind::shard).size(),
      transaction ? std::ssize(transaction->steps) : -1, session.watching.keys.size(),
      session.unread_bytes(), transaction ? transaction->memory : 0, session.unsent_bytes(),
      session.memory(), session.unsent_bytes() > 0 ? "rw" : "r",
      state.last_command != nullptr ? state.last_command->name : "NULL", session.login.user->name(),
      state.tracking ? static_cast<std::int64_t>(*state.tracking) : -1,
      static_cast<int>(session.reply.protocol()), state.library_name, state.library_version);
}

}  // namespace mayfly
