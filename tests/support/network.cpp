#include "tests/support/network.h"

#include <algorithm>
#include <deque>

namespace mayfly {

struct Network::SocketConnection final : Connection {
  ~SocketConnection() override;
  void wake() override;
  void set_handler(ConnectionHandler& handler) override;

  std::shared_ptr<Socket> socket;
};

// One end of a connection. Like the real transport, it gives its ConnectionHandler one read for
// each `wake`.
class Network::Socket : public std::enable_shared_from_this<Socket> {
 public:
  Socket(Network& network, std::shared_ptr<Loop> loop)
      : network_{network}, loop_{std::move(loop)} {}

  const std::string& host() const { return loop_->host(); }
  const std::string& other_host() const { return other_host_; }
  bool is_open() const { return handler_ != nullptr; }
  bool between_nodes() const { return host() != kClientHost && other_host_ != kClientHost; }
  std::size_t window() const {
    return (between_nodes() ? network_.conditions : Conditions{}).window;
  }

  std::unique_ptr<Connection> connection_for(ConnectionHandler& handler) {
    handler_ = &handler;
    auto connection = std::make_unique<SocketConnection>();
    connection->socket = shared_from_this();
    return connection;
  }

  void join(Socket& other) {
    other_ = other.weak_from_this();
    other_host_ = other.host();
  }

  void wake_soon() {
    post(0ns, [this] {
      wake();
      loop_->wake();
    });
  }

  void fail_soon(std::string why) {
    incoming_.clear();
    other_.reset();
    post(0ns, [this, why = std::move(why)] {
      if (!is_open()) return;
      loop_->wake();
      std::exchange(handler_, nullptr)->disconnected(why);
    });
  }

  void vanish() { handler_ = nullptr; }

 private:
  friend class Network;
  friend struct SocketConnection;

  struct Packet {
    enum class Kind : std::uint8_t { data, end, reset };
    Duration arrival;
    Kind kind;
    std::string bytes;
  };

  void post(Duration when, Task event) {
    loop_->at(when, [self = shared_from_this(), event = std::move(event)] { event(); });
  }

  void close() {
    if (std::exchange(handler_, nullptr) == nullptr) return;
    if (const auto other = other_.lock()) other->arrive(Packet::Kind::end);
  }

  void wake() {
    if (!is_open() || other_host_.empty()) return;
    const auto other = other_.lock();
    for (auto bytes = handler_->output(); !bytes.empty(); bytes = handler_->output()) {
      if (!other || !other->is_open()) {
        if (!std::exchange(refused_, true)) arrive(Packet::Kind::reset);
      } else {
        bytes = bytes.substr(0, window() - std::min(window(), other->unread_));
        awaits_room_ = bytes.empty();
        if (awaits_room_) break;
        other->arrive(Packet::Kind::data, bytes);
      }
      handler_->sent(bytes.size());
    }
    reading_ = reading_ || handler_->wants_input();
    schedule_read();
  }

  void arrive(Packet::Kind kind, std::string_view bytes = {}) {
    incoming_.push_back({network_.arrival(other_host_, host()), kind, std::string{bytes}});
    unread_ += bytes.size();
    schedule_read();
  }

  void schedule_read() {
    if (!reading_ || incoming_.empty() || std::exchange(read_scheduled_, true)) return;
    post(incoming_.front().arrival, [this] { read(); });
  }

  void read() {
    if (network_.is_cut(other_host_, host())) {
      return network_.after_healing_.push_back(
          [self = shared_from_this()] { self->post(0ns, [&socket = *self] { socket.read(); }); });
    }
    read_scheduled_ = false;
    if (!is_open() || incoming_.empty()) return;
    reading_ = false;
    loop_->wake();
    if (incoming_.front().kind == Packet::Kind::reset) return fail_soon("Connection reset by peer");
    if (incoming_.front().kind == Packet::Kind::data) return handler_->receive(take_arrived());
    incoming_.pop_front();
    reading_ = true;
    handler_->input_ended();
  }

  std::string take_arrived() {
    Timeline& timeline = network_.timeline_;
    std::string bytes;
    while (!incoming_.empty() && incoming_.front().kind == Packet::Kind::data &&
           incoming_.front().arrival <= timeline.now()) {
      bytes += incoming_.front().bytes;
      incoming_.pop_front();
    }
    if (between_nodes() && bytes.size() > 1 &&
        timeline.random().chance(network_.conditions.split_chance)) {
      const std::size_t kept = 1 + timeline.random().below(bytes.size() - 1);
      incoming_.push_front(
          {network_.arrival(other_host_, host()), Packet::Kind::data, bytes.substr(kept)});
      bytes.resize(kept);
    }
    unread_ -= bytes.size();
    if (const auto other = other_.lock(); other && std::exchange(other->awaits_room_, false))
      other->wake_soon();
    return bytes;
  }

  Network& network_;
  std::shared_ptr<Loop> loop_;
  ConnectionHandler* handler_ = nullptr;
  std::weak_ptr<Socket> other_;
  std::string other_host_;  // Empty until it is connected.
  std::deque<Packet> incoming_;
  std::size_t unread_ = 0;
  bool reading_ = false;
  bool read_scheduled_ = false;
  bool awaits_room_ = false;
  bool refused_ = false;
};

Network::SocketConnection::~SocketConnection() { socket->close(); }

void Network::SocketConnection::wake() { socket->wake(); }

void Network::SocketConnection::set_handler(ConnectionHandler& handler) {
  if (socket->is_open()) socket->handler_ = &handler;
}

std::unique_ptr<Connection> Network::move(std::unique_ptr<Connection> connection,
                                          std::shared_ptr<Loop> loop, ConnectionHandler& handler) {
  Socket& socket = *static_cast<SocketConnection&>(*connection).socket;
  socket.loop_ = std::move(loop);
  socket.handler_ = &handler;
  return connection;
}

void Network::listen(const Address& address, std::shared_ptr<Loop> loop, Accept accept) {
  listeners_[address] = {std::move(loop), std::move(accept)};
}

std::shared_ptr<Network::Socket> Network::open(std::shared_ptr<Loop> loop) {
  std::erase_if(sockets_, [](const auto& socket) { return !socket->is_open(); });
  return sockets_.emplace_back(std::make_shared<Socket>(*this, std::move(loop)));
}

std::unique_ptr<Connection> Network::dial(std::shared_ptr<Loop> loop, const Address& address,
                                          ConnectionHandler& handler) {
  const auto caller = open(std::move(loop));
  timeline_.at(arrival(caller->host(), address.host),
               [this, caller, address] { connect(caller, address); });
  return caller->connection_for(handler);
}

void Network::connect(const std::shared_ptr<Socket>& caller, const Address& address) {
  if (!caller->is_open()) return;
  if (is_cut(caller->host(), address.host) || is_cut(address.host, caller->host())) {
    return after_healing_.push_back([this, caller, address] { connect(caller, address); });
  }
  const auto found = listeners_.find(address);
  if (found == listeners_.end()) return caller->fail_soon("Connection refused");

  // If the listener ends before it gets round to this, the caller must still hear of it.
  struct Knock {
    ~Knock() {
      if (caller->other_host().empty() && !network.expired()) caller->fail_soon("Connection reset");
    }
    std::shared_ptr<Socket> caller;
    std::weak_ptr<bool> network;
  };
  const auto knock = std::make_shared<Knock>(caller, alive_);
  found->second.loop->at(0ns, [this, knock, listener = found->second] {
    if (!knock->caller->is_open()) return;
    const auto callee = open(listener.loop);
    callee->join(*knock->caller);
    knock->caller->join(*callee);
    listener.accept({knock->caller->host(), ++last_port_},
                    [&](ConnectionHandler& handler) { return callee->connection_for(handler); });
    listener.loop->wake();
    knock->caller->wake_soon();
  });
}

void Network::heal() {
  cuts_.clear();
  for (const Task& resume : std::exchange(after_healing_, {})) resume();
}

void Network::reset_connections(const std::string& host) {
  for (const auto& socket : sockets_) {
    const bool involved = socket->host() == host || socket->other_host() == host;
    if (involved && socket->between_nodes()) socket->fail_soon("Connection reset by peer");
  }
}

void Network::silence(const std::string& host) {
  for (const auto& socket : sockets_) {
    if (socket->host() == host && socket->between_nodes()) socket->vanish();
  }
}

bool Network::is_cut(const std::string& from, const std::string& to) const {
  return !cuts_.empty() && cuts_.contains({from, to});
}

Duration Network::arrival(const std::string& from, const std::string& to) {
  const bool direct = from == kClientHost || to == kClientHost;
  return timeline_.now() + (direct ? 0ns : timeline_.up_to(conditions.lag));
}

}  // namespace mayfly
