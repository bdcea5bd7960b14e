// A node's Persistence: it joins the load at start, the dumps and the AOF.
#pragma once

#include <cstdint>
#include <memory>

#include "server/persistence/aof.h"
#include "server/persistence/dumps.h"
#include "server/persistence/persistence.h"

namespace mayfly {

class Recovery;

class Storage final : public Persistence {
 public:
  explicit Storage(Node& node);
  ~Storage() override;

  Dumps& dumps() { return dumps_; }
  Aof& aof() { return aof_; }

  const Condition& condition() const override { return condition_; }
  std::pair<std::uint64_t, std::uint64_t> load_progress() const override { return progress_; }
  Recovered recovered() const override { return recovered_; }
  void history_ending() override;
  void history_replaced() override;
  void hasten_sync() override { aof_.hasten_sync(); }
  void prepare_to_finish(FinalSave save) override;
  Status finish(FinalSave save) override;
  bool stored_all() const override { return stored_all_; }

  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;
  void reset_counters() override;
  Status reconfigure() override;

 private:
  enum class Stage : std::uint8_t { loading, failed, running };

  bool load();
  bool saves_at_end(FinalSave save) const;
  void refresh();

  Node& node_;
  std::shared_ptr<LazyJournal> journal_;
  Dumps dumps_;
  Aof aof_;
  std::unique_ptr<Recovery> recovery_;
  Stage stage_ = Stage::loading;
  Condition condition_;
  std::pair<std::uint64_t, std::uint64_t> progress_;
  Recovered recovered_ = Recovered::nothing;
  std::uint64_t keys_loaded_ = 0;
  std::uint64_t keys_skipped_ = 0;
  bool drained_for_shutdown_ = false;
  bool stored_all_ = false;
};

}  // namespace mayfly
