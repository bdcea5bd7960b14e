// Carries the clients of `primary-port` to the primary, on a thread of its own.
//
// Each client gets a connection of its own to the primary's data port, and bytes are passed on
// without being parsed. Nothing is read from a client until the primary has accepted the greeting
// for it. So until then it can be held, sent to another primary, or given back to this node.
#pragma once

#include <memory>
#include <optional>

#include "common/part.h"
#include "server/net/listener.h"

namespace mayfly {

class Clients;
class PrimaryPort;

class Relay final : public Part {
 public:
  struct Needs {
    EventLoop& node_loop;
    const Settings& settings;
    const Tls& tls;
    PrimaryPort& port;
    Clients& clients;
    Welcome serve_here;
  };

  // It starts its thread only if the node has a primary port.
  explicit Relay(Needs needs);
  ~Relay() override;

  // Takes over a new client of a primary port.
  void welcome(Endpoints endpoints, Transport transport);

  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;
  void reset_counters() override;
  Status reconfigure() override;

 private:
  struct Arrival;
  struct Counters;
  class Client;
  class Thread;

  void route(const Arrival& arrival);
  // Tells the thread where clients are to go, if that has changed.
  void update_thread();

  Needs needs_;
  bool told_serves_ = false;
  bool told_outside_roster_ = false;
  std::optional<Address> told_primary_;
  bool reconfigured_ = true;
  std::unique_ptr<Counters> counters_;
  std::unique_ptr<Thread> thread_;
};

}  // namespace mayfly
