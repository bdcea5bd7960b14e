// Keyspace notifications: publishes what happens to keys, as `notify-keyspace-events` asks.
#pragma once

#include <cstdint>

#include "common/part.h"
#include "store/change_observer.h"

namespace mayfly {

class Keyspace;
class PubSub;

class Notifications final : public Part, public ChangeObserver {
 public:
  Notifications(Keyspace& keyspace, PubSub& pubsub);

  Status reconfigure() override;

  void created(DbIndex db, std::string_view key) override;
  void changed(DbIndex db, std::string_view key, const Event& event) override;
  void removed(DbIndex db, std::string_view key, Cause cause) override;
  void missed(DbIndex db, std::string_view key) override;

 private:
  void observe_if_wanted();

  Keyspace& keyspace_;
  const std::uint32_t& classes_;
  PubSub& pubsub_;
};

}  // namespace mayfly
