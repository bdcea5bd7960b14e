// Tells clients when the keys that they cache have changed.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string_view>

#include "common/part.h"
#include "server/tracking/broadcasts.h"
#include "server/tracking/tracked_keys.h"
#include "server/tracking/tracker.h"
#include "store/change_observer.h"

namespace mayfly {

class CommandTable;
class Clients;
struct Services;
class Worker;

// As in Redis, a key is known by its name alone, whatever its database.
class Tracking final : public Part,
                       public SessionObserver,
                       private ChangeObserver,
                       private CallObserver {
 public:
  Tracking(const Services& services, Clients& clients, Worker& free_worker)
      : Part{Phase::upkeep}, services_{services}, clients_{clients}, free_worker_{free_worker} {}

  // Null if the session's tracking is off.
  Tracker* find(const Session& session);
  Tracker& enable(Session& session);
  Broadcasts& broadcasts() { return broadcasts_; }
  // Tells every client that tracks to forget all that it has cached.
  void invalidate_all();

  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;
  // Turns the session's tracking off.
  void forget(Session& session) override;

 private:
  // Whether a client that is in a command made the change itself.
  enum class Agent : std::uint8_t { command, node };

  void ran(Call& call) override;
  void changed(DbIndex db, std::string_view key, const Event& event) override;
  void removed(DbIndex db, std::string_view key, Cause cause) override;
  void replaced(DbIndex db) override;

  void remember(const Tracker& reader, const Call& call, std::string_view key);
  void invalidate(std::string_view key, Agent agent);
  void tell_readers(const TrackedKeys::Taken& taken, Agent agent);
  bool over_limit() const;
  void drop_keys();

  const Services& services_;
  Clients& clients_;
  Worker& free_worker_;
  std::map<std::uint64_t, Tracker> trackers_;  // By the session's id.
  TrackedKeys keys_;
  Broadcasts broadcasts_;
  bool just_flushed_ = false;  // No tracker has run a command since it was told of a flush.
};

void add_tracking_commands(CommandTable& table);

}  // namespace mayfly
