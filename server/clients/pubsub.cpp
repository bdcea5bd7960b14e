#include "server/clients/pubsub.h"

#include "common/glob.h"
#include "common/info.h"
#include "server/clients/session.h"

namespace mayfly {
namespace {

// The clients of a Sentinel's port hear nothing that applications or the keyspace publish.
constexpr auto kDataClients = [](const Session& session) { return !session.endpoints().sentinel; };

// A name is kept twice, in the nodes of a tree and of two hash tables.
std::size_t subscription_memory(std::string_view name) { return 320 + 2 * name.size(); }

// A message's text. A long one is copied once, when it is first written, and then shared.
class Payload {
 public:
  explicit Payload(std::string_view text) : text_{text} {}

  void write(Reply& reply) {
    if (text_.size() < SharedBytes::kWorthSharing) return reply.bulk(text_);
    if (shared_.empty()) shared_ = SharedBytes::copy_of(text_);
    reply.shared_bulk(shared_);
  }

 private:
  std::string_view text_;
  SharedBytes shared_;
};

std::size_t deliver(const std::unordered_set<Session*>& sessions, PubSub::Audience audience,
                    std::initializer_list<std::string_view> words, Payload& payload) {
  std::size_t reached = 0;
  for (Session* session : sessions) {
    if (session->closed() || !audience(*session)) continue;
    ++reached;
    session->push([words, &payload](Reply& reply) {
      reply.push(words.size() + 1);
      for (const auto word : words) reply.bulk(word);
      payload.write(reply);
    });
  }
  return reached;
}

}  // namespace

void PubSub::subscribe(Session& session, ChannelKind kind, std::string_view name) {
  const auto [held, added] = session.state.subscribed(kind).emplace(name);
  if (!added) return;
  subscribers_[static_cast<std::size_t>(kind)][*held].insert(&session);
  session.state.subscription_memory += subscription_memory(name);
}

void PubSub::unsubscribe(Session& session, ChannelKind kind, std::string_view name) {
  auto& names = session.state.subscribed(kind);
  const auto held = names.find(name);
  if (held == names.end()) return;
  Subscribers& subscribers = subscribers_[static_cast<std::size_t>(kind)];
  const auto sessions = subscribers.find(name);
  sessions->second.erase(&session);
  if (sessions->second.empty()) subscribers.erase(sessions);
  session.state.subscription_memory -= subscription_memory(name);
  names.erase(held);
}

std::size_t PubSub::publish(ChannelKind kind, std::string_view channel, std::string_view message) {
  if (muted()) return 0;
  if (kind != ChannelKind::shard) return publish_to(kDataClients, channel, message);
  const auto found = subscribers(kind).find(channel);
  if (found == subscribers(kind).end()) return 0;
  Payload payload{message};
  return deliver(found->second, kDataClients, {"smessage", channel}, payload);
}

std::size_t PubSub::publish_to(Audience audience, std::string_view channel,
                               std::string_view message) {
  const Subscribers& plain = subscribers(ChannelKind::plain);
  Payload payload{message};
  std::size_t reached = 0;
  if (const auto found = plain.find(channel); found != plain.end()) {
    reached += deliver(found->second, audience, {"message", channel}, payload);
  }
  for (const auto& [pattern, sessions] : subscribers(ChannelKind::pattern)) {
    if (!glob_matches(pattern, channel)) continue;
    reached += deliver(sessions, audience, {"pmessage", pattern, channel}, payload);
  }
  return reached;
}

void PubSub::report(Info& info) {
  auto stats = info.section(Section::stats);
  stats.gauge("pubsub_channels", subscribers(ChannelKind::plain).size());
  stats.gauge("pubsub_patterns", subscribers(ChannelKind::pattern).size());
  stats.gauge("pubsubshard_channels", subscribers(ChannelKind::shard).size());
}

void PubSub::forget(Session& session) {
  for (const auto kind : {ChannelKind::plain, ChannelKind::pattern, ChannelKind::shard}) {
    const auto& names = session.state.subscribed(kind);
    while (!names.empty()) unsubscribe(session, kind, *names.begin());
  }
}

}  // namespace mayfly
