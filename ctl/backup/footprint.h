// Measures how much of a node's `maxmemory` a snapshot's keys would take.
#pragma once

#include <cstdint>
#include <optional>

#include "common/settings/settings.h"
#include "ctl/backup/inline_worker.h"
#include "store/keyspace.h"
#include "store/loader.h"

namespace mayfly::ctl {

// It builds the keys in a real keyspace, with the default encodings, and empties that every few
// megabytes. Tables grow a bucket at a time, so the batches add up to nearly what the whole takes.
class Footprint final : public RecordSink {
 public:
  void begin(const RecordHeader& header) override;
  void add(const Element& element) override { loader_->add(element); }
  Status end() override;

  std::uint64_t bytes() const { return emptied_ + keyspace_.used_memory(); }

 private:
  Settings settings_;
  SystemClock clock_;
  Random random_{1};
  InlineWorker freer_;
  Keyspace keyspace_{settings_, clock_, random_, freer_};
  std::optional<Loader> loader_;
  DbIndex db_ = 0;  // Where the batch's keys belong. They are all built in database 0.
  std::uint64_t emptied_ = 0;
};

}  // namespace mayfly::ctl
