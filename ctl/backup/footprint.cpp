#include "ctl/backup/footprint.h"

namespace mayfly::ctl {
namespace {

constexpr std::size_t kBatchMemory = std::size_t{2} << 20;

}  // namespace

void Footprint::begin(const RecordHeader& header) {
  if (!loader_ || header.db != db_ || keyspace_.used_memory() >= kBatchMemory) {
    loader_.reset();
    emptied_ += keyspace_.used_memory();
    keyspace_.flush_all(Freeing::at_once);
    freer_.wait_until_idle();
    loader_.emplace(keyspace_, std::nullopt);
    db_ = header.db;
  }
  RecordHeader moved = header;
  moved.db = 0;
  loader_->begin(moved);
}

Status Footprint::end() {
  const Status ended = loader_->end();
  return ended ? loader_->finish() : ended;
}

}  // namespace mayfly::ctl
