#include "server/net/relay.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <map>

#include "common/info.h"
#include "common/log.h"
#include "common/settings/settings.h"
#include "server/clients/clients.h"
#include "server/net/loop_thread.h"
#include "server/net/socket.h"
#include "server/relay/pipe_end.h"
#include "server/relay/primary_port.h"

namespace mayfly {
namespace {

constexpr Milliseconds kLongestBackOff = 200ms;
// A client gets this long to take the last bytes that the primary sent it.
constexpr auto kLongestFarewell = 60s;
constexpr std::size_t kLongestAnswer = 4096;

// It covers a few rounds of an election.
Milliseconds longest_hold(const Settings& settings) {
  return std::max<Milliseconds>(5s, 5 * Milliseconds{settings.failover.timeout_ms});
}

bool has_hung_up(int descriptor) {
  pollfd asked{.fd = descriptor, .events = POLLRDHUP, .revents = 0};
  return poll(&asked, 1, 0) > 0;
}

bool has_sent_anything(int descriptor) {
  char first = 0;
  return recv(descriptor, &first, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

// What the relay's thread knows of where clients are to go.
struct Route {
  bool here = false;
  bool outside_roster = false;
  std::optional<Address> primary;
  RelayCredentials credentials;
  std::chrono::seconds keepalive{};
};

}  // namespace

struct Relay::Arrival {
  Endpoints endpoints;
  Transport transport;
  ClientSecurity security;
  SteadyTime hold_until;
};

struct Relay::Counters {
  std::atomic<std::size_t> held = 0;
  std::atomic<std::size_t> memory = 0;
  std::atomic<std::uint64_t> relayed = 0;
  std::atomic<std::uint64_t> failed = 0;
  std::atomic<std::uint64_t> bytes_in = 0;
  std::atomic<std::uint64_t> bytes_out = 0;
};

// The relay's thread, and what its clients share. Its public functions are for the keyspace
// thread.
class Relay::Thread {
 public:
  explicit Thread(Relay& relay);
  ~Thread();

  void set_route(Route route);
  void add(const Arrival& arrival);

 private:
  friend class Client;

  SteadyTime turn();
  void sweep(SteadyTime now);
  void look_up_primary(SteadyTime now);
  void give_back(const Arrival& arrival);
  void complain(const Address& client, std::string_view error, SteadyTime now);

  Relay& relay_;
  Counters& counters_;
  std::atomic<std::size_t>& count_;
  LoopThread thread_;
  Route route_;
  // The primary's name is looked up once for all clients, and again when it cannot be reached.
  HostAddresses addresses_;
  std::shared_ptr<Lookup> lookup_;
  bool wants_lookup_ = false;
  SteadyTime next_lookup_{};
  std::map<std::uint64_t, std::unique_ptr<Client>> clients_;
  std::uint64_t last_id_ = 0;
  std::vector<std::uint64_t> changed_;
  SteadyTime next_sweep_{};
  SteadyTime next_complaint_{};
};

class Relay::Client {
 public:
  Client(Thread& thread, std::uint64_t id, Arrival arrival)
      : thread_{thread}, id_{id}, arrival_{std::move(arrival)}, retry_{loop().io()} {}

  // Has `advance` called in this turn.
  void touch() {
    if (!std::exchange(touched_, true)) thread_.changed_.push_back(id_);
  }

  // Returns false once it is finished.
  bool advance(SteadyTime now) {
    touched_ = false;
    if (stage_ == Stage::greeting) take_answer(now);
    if (holding()) hold(now);
    if (stage_ == Stage::relaying) relay(now);
    if (stage_ == Stage::ending) end(now);
    return stage_ != Stage::finished;
  }

  // Requests that the old primary has not answered may have run, so they cannot be sent again.
  void primary_changed(SteadyTime now) {
    if (holding()) {
      drop_greeting();
      wait("the primary changed", 0ms);
      back_off_ = 0ms;
    } else if (stage_ == Stage::relaying) {
      begin_ending(now);
    }
    touch();
  }

  // For one that has finished: its connection, if it is still untouched because this node has
  // become the primary.
  const Arrival* unserved() const { return client_ ? nullptr : &arrival_; }

  // Sees to its deadlines, and returns the memory that it takes.
  std::size_t inspect() {
    if (stage_ != Stage::relaying) touch();
    if (!std::exchange(busy_, false)) {
      if (to_primary_.empty()) to_primary_ = {};
      if (to_client_.empty()) to_client_ = {};
    }
    return sizeof *this + to_primary_.capacity() + to_client_.capacity() +
           (client_ ? client_->memory() : 0) + (primary_ ? primary_->memory() : 0);
  }

 private:
  enum class Stage : std::uint8_t { waiting, greeting, relaying, ending, finished };

  EventLoop& loop() { return thread_.thread_.loop(); }
  bool holding() const { return stage_ <= Stage::greeting; }
  // A client that closed while it was held has probably given up and tried again elsewhere, so its
  // requests must not run after those. One that was never kept waiting may have closed just its
  // half.
  bool gave_up() const { return kept_waiting_ && has_hung_up(arrival_.transport.descriptor); }
  // A load balancer's check does this, and is not worth a connection to the primary.
  bool left_without_a_word() const {
    const int descriptor = arrival_.transport.descriptor;
    return has_hung_up(descriptor) && !has_sent_anything(descriptor);
  }
  // Each connection to the primary would then arrive as another client to relay, without end.
  bool leads_back_here() const {
    return std::ranges::any_of(thread_.addresses_, [this](const auto& primary) {
      const Address& dialled = arrival_.endpoints.local;
      return primary.port() == dialled.port && primary.address().to_string() == dialled.host;
    });
  }

  void hold(SteadyTime now) {
    const Route& route = thread_.route_;
    if (left_without_a_word()) {
      drop_greeting();
      open_client();
      return begin_ending(now);
    }
    if (gave_up()) return turn_away(no_primary(), now);
    if (route.here) {
      --thread_.counters_.held;
      stage_ = Stage::finished;
      return;
    }
    // No election will mend these two, so the client had better try another address at once.
    if (route.outside_roster) {
      return turn_away("MASTERDOWN This node was removed from its group, or has yet to be added.",
                       now);
    }
    if (leads_back_here()) {
      return turn_away("MASTERDOWN This node's replicaof names its own primary-port.", now);
    }
    if (now >= arrival_.hold_until) {
      thread_.wants_lookup_ = true;
      return turn_away(no_primary(), now);
    }
    if (!route.primary) {
      kept_waiting_ = true;
      obstacle_ = "it knows of none";
    } else if (thread_.addresses_.empty()) {
      obstacle_ = "the primary's name does not resolve";
    } else if (stage_ == Stage::waiting && now >= retry_.expiry()) {
      greet();
    }
    if (stage_ == Stage::greeting) primary_->wake();
  }

  std::string no_primary() const {
    return fmt::format("MASTERDOWN This node found no primary to relay to: {}.", obstacle_);
  }

  void greet() {
    if (!primary_ || primary_end_->ended()) {
      drop_greeting();
      primary_end_.emplace(to_client_, to_primary_, [this] { touch(); });
      primary_ = dial(loop(), thread_.route_.primary->host, thread_.addresses_,
                      thread_.relay_.needs_.tls.client_context(), *primary_end_);
    }
    const Endpoints& client = arrival_.endpoints;
    const Greeting greeting{client.remote, client.local, client.is_local, arrival_.security,
                            thread_.route_.credentials};
    to_primary_.append(greeting.encode());
    obstacle_ = "the primary does not answer";
    stage_ = Stage::greeting;
  }

  void take_answer(SteadyTime now) {
    const std::size_t end = to_client_.view().find("\r\n");
    if (end == std::string_view::npos && to_client_.size() < kLongestAnswer) {
      if (!primary_end_->ended()) return;
      thread_.wants_lookup_ = true;
      return try_again("the primary cannot be reached: " +
                       primary_end_->broken().value_or("it closed the connection"));
    }
    const auto line = to_client_.view().substr(0, end);
    const auto answer = GreetingAnswer::decode(line);
    if (answer.kind == GreetingAnswer::Kind::refused) return turn_away(answer.text, now);
    to_client_.consume(std::min(line.size() + 2, to_client_.size()));
    if (answer.kind == GreetingAnswer::Kind::try_again) return try_again(answer.text);
    if (primary_end_->ended()) return try_again("the primary closed the connection");
    if (gave_up()) return turn_away(no_primary(), now);
    primary_end_->take_count();
    primary_->keep_alive(thread_.route_.keepalive);
    ++thread_.counters_.relayed;
    open_client();
    stage_ = Stage::relaying;
  }

  void try_again(std::string obstacle) {
    back_off_ = std::clamp(2 * back_off_, 2ms, kLongestBackOff);
    wait(std::move(obstacle), back_off_);
  }

  // A connection that is still open is kept for the next greeting, which saves a TLS handshake.
  void wait(std::string obstacle, Milliseconds delay) {
    stage_ = Stage::waiting;
    kept_waiting_ = true;
    obstacle_ = std::move(obstacle);
    retry_.expires_after(delay);
    retry_.async_wait([&thread = thread_, id = id_](const boost::system::error_code& cancelled) {
      if (cancelled) return;
      thread.changed_.push_back(id);
      thread.thread_.loop().wake();
    });
  }

  void drop_greeting() {
    primary_.reset();
    to_primary_.clear();
    to_client_.clear();
  }

  void open_client() {
    --thread_.counters_.held;
    client_ = connection_of(loop(), std::move(arrival_.transport), client_end_);
  }

  void turn_away(const std::string& error, SteadyTime now) {
    ++thread_.counters_.failed;
    thread_.complain(arrival_.endpoints.remote, error, now);
    drop_greeting();
    to_client_.append(fmt::format("-{}\r\n", error));
    open_client();
    begin_ending(now);
  }

  void relay(SteadyTime now) {
    busy_ = true;
    if (const auto count = client_end_.take_count()) thread_.counters_.bytes_in += count;
    if (const auto count = primary_end_->take_count()) thread_.counters_.bytes_out += count;
    if (client_end_.broken() || primary_end_->ended()) return begin_ending(now);
    primary_->wake();
    client_->wake();
    if (client_end_.ended() && to_primary_.empty() && !std::exchange(half_closed_, true)) {
      primary_->end_output();
    }
  }

  void begin_ending(SteadyTime now) {
    primary_.reset();
    farewell_until_ = now + kLongestFarewell;
    stage_ = Stage::ending;
  }

  // Requests are still read and dropped, since a client may write them all before it reads.
  void end(SteadyTime now) {
    to_primary_.clear();
    if (!client_end_.broken()) client_->wake();
    if (to_client_.empty() || client_end_.broken() || now >= farewell_until_) {
      stage_ = Stage::finished;
    }
  }

  Thread& thread_;
  std::uint64_t id_;
  Arrival arrival_;
  Stage stage_ = Stage::waiting;
  std::string obstacle_;  // Why it is being held.
  boost::asio::steady_timer retry_;
  Milliseconds back_off_{};
  SteadyTime farewell_until_{};
  bool touched_ = false;
  bool busy_ = false;  // Since it was last inspected.
  bool kept_waiting_ = false;
  bool half_closed_ = false;
  ByteBuffer to_primary_;
  ByteBuffer to_client_;
  PipeEnd client_end_{to_primary_, to_client_, [this] { touch(); }};
  std::optional<PipeEnd> primary_end_;
  std::unique_ptr<Connection> client_;  // Null while it is held.
  std::unique_ptr<DialledConnection> primary_;
};

Relay::Thread::Thread(Relay& relay)
    : relay_{relay}, counters_{*relay.counters_}, count_{relay.needs_.clients.relayed()} {
  thread_.start("mayfly-relay", [this] { return turn(); });
}

Relay::Thread::~Thread() { thread_.stop(); }

void Relay::Thread::set_route(Route route) {
  thread_.loop().post([this, route = std::move(route)] {
    const Route before = std::exchange(route_, route);
    if (before.here == route_.here && before.primary == route_.primary) return;
    addresses_.clear();
    lookup_.reset();
    wants_lookup_ = true;
    next_lookup_ = {};
    const SteadyTime now = std::chrono::steady_clock::now();
    for (const auto& [id, client] : clients_) client->primary_changed(now);
  });
}

void Relay::Thread::add(const Arrival& arrival) {
  ++count_;
  ++counters_.held;
  thread_.loop().post([this, arrival] {
    const std::uint64_t id = ++last_id_;
    (clients_[id] = std::make_unique<Client>(*this, id, arrival))->touch();
  });
}

SteadyTime Relay::Thread::turn() {
  const SteadyTime now = std::chrono::steady_clock::now();
  if (now >= next_sweep_) sweep(now);
  // A client that sends something may make room to read more, and so come onto the list again.
  for (std::size_t i = 0; i < changed_.size(); ++i) {
    const auto found = clients_.find(changed_[i]);
    if (found == clients_.end() || found->second->advance(now)) continue;
    --count_;
    if (const Arrival* arrival = found->second->unserved()) give_back(*arrival);
    clients_.erase(found);
  }
  changed_.clear();
  look_up_primary(now);
  if (!clients_.empty()) return next_sweep_;
  counters_.memory = 0;
  return kNever;
}

void Relay::Thread::sweep(SteadyTime now) {
  next_sweep_ = now + 100ms;
  std::size_t memory = 0;
  for (const auto& [id, client] : clients_) memory += client->inspect();
  counters_.memory = memory;
}

void Relay::Thread::look_up_primary(SteadyTime now) {
  if (!wants_lookup_ || !route_.primary || now < next_lookup_) return;
  wants_lookup_ = false;
  next_lookup_ = now + 1s;
  lookup_ = look_up(thread_.loop(), *route_.primary, [this](const Result<HostAddresses>& found) {
    wants_lookup_ = !found;
    if (found) addresses_ = *found;
    for (const auto& [id, client] : clients_) client->touch();
  });
}

void Relay::Thread::give_back(const Arrival& arrival) {
  relay_.needs_.node_loop.post([&relay = relay_, arrival] { relay.route(arrival); });
}

void Relay::Thread::complain(const Address& client, std::string_view error, SteadyTime now) {
  if (now < next_complaint_) return;
  next_complaint_ = now + 10s;
  log::warning("Cannot relay the client at {}{}: {}", client.text(),
               route_.primary ? " to " + route_.primary->text() : "", error);
}

Relay::Relay(Needs needs)
    : Part{Phase::reports}, needs_{std::move(needs)}, counters_{std::make_unique<Counters>()} {
  const FailoverSettings& failover = needs_.settings.failover;
  if (failover.primary_port == 0 && failover.tls_primary_port == 0) return;
  thread_ = std::make_unique<Thread>(*this);
}

Relay::~Relay() = default;

void Relay::welcome(Endpoints endpoints, Transport transport) {
  using enum ClientSecurity;
  const bool verified = needs_.settings.tls.auth_clients == ClientCertificate::required;
  const ClientSecurity security = !transport.tls ? plain : verified ? certificate : tls;
  route({std::move(endpoints), std::move(transport), security,
         std::chrono::steady_clock::now() + longest_hold(needs_.settings)});
}

// The thread is told first, or it could give the client straight back.
void Relay::route(const Arrival& arrival) {
  if (!needs_.port.should_relay(arrival.endpoints)) {
    return needs_.serve_here(arrival.endpoints, arrival.transport);
  }
  update_thread();
  thread_->add(arrival);
}

void Relay::update_thread() {
  const PrimaryPort& port = needs_.port;
  const bool reconfigured = std::exchange(reconfigured_, false);
  if (!reconfigured && told_serves_ == port.serves() && told_primary_ == port.primary() &&
      told_outside_roster_ == port.is_outside_roster()) {
    return;
  }
  told_serves_ = port.serves();
  told_outside_roster_ = port.is_outside_roster();
  told_primary_ = port.primary();
  thread_->set_route({told_serves_, told_outside_roster_, told_primary_, port.credentials(),
                      needs_.settings.server.tcp_keepalive});
}

SteadyTime Relay::advance(SteadyTime /*now*/) {
  if (thread_) update_thread();
  return kNever;
}

void Relay::report(Info& info) {
  auto clients = info.section(Section::clients);
  clients.gauge("relayed_clients", needs_.clients.relayed().load());
  clients.gauge("relayed_clients_held", counters_->held.load());
  info.section(Section::memory).gauge("mem_clients_relayed", counters_->memory.load());
  auto stats = info.section(Section::stats);
  stats.counter("total_relayed_connections", counters_->relayed);
  stats.counter("total_relay_failures", counters_->failed);
  stats.counter("total_relayed_input_bytes", counters_->bytes_in);
  stats.counter("total_relayed_output_bytes", counters_->bytes_out);
}

void Relay::reset_counters() {
  Counters& all = *counters_;
  for (auto* counter : {&all.relayed, &all.failed, &all.bytes_in, &all.bytes_out}) *counter = 0;
}

Status Relay::reconfigure() {
  reconfigured_ = true;
  return {};
}

}  // namespace mayfly
