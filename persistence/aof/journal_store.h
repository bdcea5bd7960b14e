// What a Journal needs of a database: families of ordered keys behind one write-ahead log.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/result.h"

namespace mayfly {

// Every error about damage ends with this, and no other error does.
inline constexpr std::string_view kRepairAdvice =
    "`mayflyctl aof repair` keeps a copy of the AOF, cuts it at the damage, and says what is lost";

inline Error damage_error(const std::string& what) {
  return Error{what + ". " + std::string{kRepairAdvice}};
}
inline bool is_damage(const Error& error) { return error.message.ends_with(kRepairAdvice); }

// Calls are for one thread, but another may `flush` and `drop` meanwhile. Both are errors for a
// family that has gone.
class JournalStore {
 public:
  // Family 0 always exists.
  using Family = std::uint64_t;

  struct Change {
    Family family = 0;
    std::string_view key;
    std::string_view head;  // The value is these two, joined.
    std::string_view body;
    bool erase = false;
    // For a chunk, in a write that survives a kill: the body may be stored in the log alone, so
    // that it is written only once. All such changes in a write have the same body.
    bool bulk = false;
  };

  // What a write survives.
  enum class Survives : std::uint8_t {
    nothing,    // Not even `open`, until its family is flushed.
    kill,       // And a power cut after the next `sync`.
    power_cut,  // As do all earlier writes that survive a kill.
  };

  struct Entry {
    std::string_view key;
    std::string_view value;
  };

  // It must not outlive its family or the next `open`.
  class Cursor {
   public:
    virtual ~Cursor() = default;
    // Nothing at the end. The views last until the next call.
    virtual Result<std::optional<Entry>> next() = 0;
  };

  virtual ~JournalStore() = default;

  // Opens the database, or opens it afresh, which is the only cure for a failed change: that change
  // may then turn out to have been made. All that is found is durable. Gives the families.
  virtual Result<std::vector<Family>> open() = 0;
  virtual bool read_only() const = 0;
  // What the last `open` passed over, such as unsynced writes that a power cut left incomplete.
  virtual std::vector<std::string> warnings() const { return {}; }

  virtual Status create(Family family) = 0;
  // On success no file holds the family's bytes any more.
  virtual Status drop(Family family) = 0;
  // Frees what room it can of an unwanted family after a failure, when `open` may need that room.
  virtual void discard(Family family) = 0;

  // Atomic. After a power cut, the writes that remain are the earliest ones.
  virtual Status write(std::span<const Change> changes, Survives survives) = 0;
  virtual Status sync() = 0;
  // Makes all writes to the family durable.
  virtual Status flush(Family family) = 0;

  // The entries from `key` on.
  virtual std::unique_ptr<Cursor> scan(Family family, std::string_view key) = 0;
  // A cursor on the last entry alone.
  virtual std::unique_ptr<Cursor> last(Family family) = 0;
};

}  // namespace mayfly
