// The AOF's database in memory, for simulations, on a disk that can fail and lose power.
#pragma once

#include <map>
#include <string>

#include "persistence/aof/journal_store.h"

namespace mayfly {

// It stands for the disk, so it outlives its Journals: to restart, open a new one on it.
class MemoryJournalStore final : public JournalStore {
 public:
  // A power cut, which spares only the first `spared` unsynced writes. A kill needs no call.
  void crash(std::size_t spared = 0);
  // While set, every change fails, and so does `open`.
  void fail_writes(bool failing) { failing_ = failing; }

  Result<std::vector<Family>> open() override;
  bool read_only() const override { return false; }
  Status create(Family family) override;
  Status drop(Family family) override;
  void discard(Family /*family*/) override {}
  Status write(std::span<const Change> changes, Survives survives) override;
  Status sync() override;
  Status flush(Family family) override;
  std::unique_ptr<Cursor> scan(Family family, std::string_view key) override;
  std::unique_ptr<Cursor> last(Family family) override;

 private:
  using Entries = std::map<std::string, std::string, std::less<>>;
  using Families = std::map<Family, Entries>;
  struct LoggedChange {
    Family family;
    std::string key;
    std::optional<std::string> value;
  };
  using Batch = std::vector<LoggedChange>;

  static void apply(const Batch& batch, Families& families);
  Status writable() const;

  Families visible_{{0, {}}};
  Families durable_{{0, {}}};
  std::vector<Batch> unsynced_;
  bool failing_ = false;
};

}  // namespace mayfly
