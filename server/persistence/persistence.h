// What the rest of a node needs of its dumps and its AOF.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "common/part.h"
#include "common/position.h"

namespace mayfly {

class CommandTable;
class Node;

enum class FinalSave : std::uint8_t { if_configured, always, never };
enum class Recovered : std::uint8_t { nothing, dump, aof };

// Its first turns load what the node has stored; it then calls Roles::start. Its turn comes after
// all that can append to the stream, and before replies are released.
class Persistence : public Part {
 public:
  // How far the stream has got into an AOF that a restart would load.
  struct Marks {
    static constexpr Offset kNone{-1};  // Until this history's first base is on the disk.

    Offset passed = kNone;  // The reply gate: written, or under `appendfsync always` synced.
    Offset synced = kNone;
  };

  // Asked before each batch of commands, so it must be cheap.
  struct Condition {
    bool aof_on = false;
    // Nothing while the AOF is off, or has been switched on by CONFIG SET and has no base yet.
    std::optional<Marks> marks;
    bool aof_failing = false;  // The node then acts as paused.
    bool congested = false;    // So much is waiting for the AOF that writers should wait.
    std::string_view refusal;  // The MISCONF error that writes get, if they do.
  };

  virtual const Condition& condition() const = 0;
  // Of the load at start: bytes done, and in all.
  virtual std::pair<std::uint64_t, std::uint64_t> load_progress() const = 0;
  // Where the data came from, once Roles::start is called.
  virtual Recovered recovered() const = 0;

  // A full sync is about to replace the data, and has. Between the two, nothing may read the
  // stream.
  virtual void history_ending() = 0;
  virtual void history_replaced() = 0;

  // Someone waits for `Marks::synced`.
  virtual void hasten_sync() = 0;

  // At the start of a shutdown, before writes are paused.
  virtual void prepare_to_finish(FinalSave save) = 0;
  // Blocks until the AOF is synced and any final dump is saved. No write follows a success.
  virtual Status finish(FinalSave save) = 0;
  // After that success: whether a final dump or a synced AOF holds the whole stream.
  virtual bool stored_all() const = 0;
};

std::unique_ptr<Persistence> make_persistence(Node& node);
void add_persistence_commands(CommandTable& table);

}  // namespace mayfly
