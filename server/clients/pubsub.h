// Channels and patterns, and who is subscribed to each.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <unordered_set>

#include "commands/publisher.h"
#include "common/function_ref.h"
#include "common/part.h"
#include "common/string_map.h"
#include "server/clients/session_context.h"

namespace mayfly {

class PubSub final : public Part, public Publisher, public SessionObserver {
 public:
  PubSub() : Part{Phase::reports} {}

  using Subscribers = StringMap<std::unordered_set<Session*>>;

  void subscribe(Session& session, ChannelKind kind, std::string_view name);
  void unsubscribe(Session& session, ChannelKind kind, std::string_view name);

  const Subscribers& subscribers(ChannelKind kind) const {
    return subscribers_[static_cast<std::size_t>(kind)];
  }
  // Whether a message on a plain channel could reach anyone.
  bool has_listeners() const {
    return !subscribers(ChannelKind::plain).empty() || !subscribers(ChannelKind::pattern).empty();
  }

  std::size_t publish(ChannelKind kind, std::string_view channel,
                      std::string_view message) override;

  // On a plain channel, but only to some of its subscribers.
  using Audience = FunctionRef<bool(const Session&)>;
  std::size_t publish_to(Audience audience, std::string_view channel, std::string_view message);

  void report(Info& info) override;
  void forget(Session& session) override;

 private:
  std::array<Subscribers, 3> subscribers_;
};

}  // namespace mayfly
