// A simulated TCP network: ordered bytes that arrive late, in any pieces, or not until a cut heals.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/connection.h"
#include "tests/support/timeline.h"

namespace mayfly {

// The host of every Client. Its connections have no lag and no splits, so that a test knows the
// moment at which its command ran.
inline constexpr std::string_view kClientHost = "10.0.1.1";

class Network {
 public:
  struct Conditions {
    Duration lag{0};                              // Each write takes up to this long.
    double split_chance = 0;                      // That a read gets only some of what has arrived.
    std::size_t window = std::size_t{256} << 10;  // The most that is sent and not yet read.
  };

  // Gives a new connection its ConnectionHandler.
  using MakeConnection = FunctionRef<std::unique_ptr<Connection>(ConnectionHandler&)>;
  using Accept = std::function<void(const Address& remote, MakeConnection make_connection)>;

  explicit Network(Timeline& timeline) : timeline_{timeline} {}

  Conditions conditions;  // They apply between nodes.

  void listen(const Address& address, std::shared_ptr<Loop> loop, Accept accept);
  void stop_listening(const Address& address) { listeners_.erase(address); }
  std::unique_ptr<Connection> dial(std::shared_ptr<Loop> loop, const Address& address,
                                   ConnectionHandler& handler);
  // Hands a connection to another loop and ConnectionHandler.
  static std::unique_ptr<Connection> move(std::unique_ptr<Connection> connection,
                                          std::shared_ptr<Loop> loop, ConnectionHandler& handler);

  // What one host sends to the other is held back until `heal`.
  void cut(const std::string& from, const std::string& to) { cuts_.emplace(from, to); }
  void heal();
  // Both ends of the host's connections to other nodes get an error. What was under way is lost.
  void reset_connections(const std::string& host);
  // The host's connections end with no word to the other side, as in a power cut.
  void silence(const std::string& host);

 private:
  class Socket;
  struct SocketConnection;
  struct Listener {
    std::shared_ptr<Loop> loop;
    Accept accept;
  };

  std::shared_ptr<Socket> open(std::shared_ptr<Loop> loop);
  void connect(const std::shared_ptr<Socket>& caller, const Address& address);
  bool is_cut(const std::string& from, const std::string& to) const;
  Duration arrival(const std::string& from, const std::string& to);

  Timeline& timeline_;
  std::map<Address, Listener> listeners_;
  std::set<std::pair<std::string, std::string>> cuts_;
  std::vector<Task> after_healing_;
  std::vector<std::shared_ptr<Socket>> sockets_;
  std::uint16_t last_port_ = 30'000;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

class NetworkDialer final : public Dialer {
 public:
  NetworkDialer(Network& network, std::shared_ptr<Loop> loop)
      : network_{network}, loop_{std::move(loop)} {}

  std::unique_ptr<Connection> dial(const Address& address, ConnectionHandler& handler) override {
    return network_.dial(loop_, address, handler);
  }

 private:
  Network& network_;
  std::shared_ptr<Loop> loop_;
};

}  // namespace mayfly
