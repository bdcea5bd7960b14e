// What the rest of a node needs of its dumps and its AOF.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "common/position.h"
#include "server/part.h"

namespace mayfly {

class CommandTable;
class Node;

enum class FinalSave : std::uint8_t { if_configured, always, never };

// Its first turns load what the node has stored; it then calls Roles::start. Its turn comes after
// all that can append to the stream, and before replies are released.
class Persistence : public Part {
 public:
  // How far the stream has got into an AOF that a restart would load.
  struct Marks {
    Offset passed;  // The reply gate: written, or under `appendfsync always` synced.
    Offset synced;
  };

  // Asked before each batch of commands, so it must be cheap.
  struct Condition {
    bool aof_on = false;
    // Nothing while there is no such AOF for this history: just after it is switched on, or after a
    // full sync.
    std::optional<Marks> marks;
    bool aof_failing = false;  // The node then acts as paused.
    bool congested = false;    // So much is waiting for the AOF that writers should wait.
    std::string_view refusal;  // The MISCONF error that writes get, if they do.
  };

  virtual const Condition& condition() const = 0;
  // Of the load at start: bytes done, and in all.
  virtual std::pair<std::uint64_t, std::uint64_t> load_progress() const = 0;

  // A full sync is about to replace the data, and has. Between the two, nothing may read the
  // stream.
  virtual void history_ending() = 0;
  virtual void history_replaced() = 0;

  // Someone waits for `Marks::synced`.
  virtual void hasten_sync() = 0;

  // Blocks until the AOF is synced and any final dump is saved. No write follows a success.
  virtual Status finish(FinalSave save) = 0;
};

std::unique_ptr<Persistence> make_persistence(Node& node);
void add_persistence_commands(CommandTable& table);

}  // namespace mayfly
