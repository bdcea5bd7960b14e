// A member's election thread, as a second loop in the simulation's one thread.
#pragma once

#include <memory>
#include <string>

#include "replication/election/election_thread.h"
#include "tests/support/network.h"
#include "tests/support/queued_worker.h"

namespace mayfly {

class SimulatedElectionLoop final : public ElectionThread {
 public:
  struct Host {
    Timeline& timeline;
    Network& network;
    const SkewedClock& clock;
    Loop& node_loop;
    QueuedWorker& worker;
    std::string boot_id;
  };

  explicit SimulatedElectionLoop(Host host)
      : host_{std::move(host)},
        loop_{std::make_shared<Loop>(host_.timeline, host_.node_loop.host())},
        dialer_{host_.network, loop_} {
    host_.worker.serve(loop_.get());
  }

  Loop& loop() { return *loop_; }

  void start(Turn turn) override {
    loop_->run([this, turn = std::move(turn)] { return host_.clock.when(turn()); });
  }
  void wake() override { loop_->wake(); }
  void adopt(std::unique_ptr<Connection> connection,
             std::function<void(const Joiner&)> then) override {
    then([&](ConnectionHandler& handler) {
      return Network::move(std::move(connection), loop_, handler);
    });
    wake();
  }
  void stop() override {
    loop_->end();
    host_.worker.finish_jobs();
    host_.worker.serve(nullptr);
  }
  std::string boot_id() const override { return host_.boot_id; }

  Dialer& dialer() override { return dialer_; }
  Worker& worker() override { return host_.worker; }
  void wake_node() override { host_.node_loop.wake(); }

 private:
  Host host_;
  std::shared_ptr<Loop> loop_;
  NetworkDialer dialer_;
};

}  // namespace mayfly
