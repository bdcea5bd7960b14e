#include "persistence/snapshot_load.h"

namespace mayfly {

Status check_loadable(const RdbMetadata& metadata) {
  if (metadata.functions.empty()) return {};
  return Error{"the snapshot has a library of functions, which mayfly cannot hold"};
}

bool SnapshotLoad::advance(Slice& slice) {
  constexpr std::size_t kBytesPerStep = 1024;
  if (ended_) return false;
  while (status_ && !blocks_.peek().empty()) {
    if (!slice.step()) return true;
    const auto bytes = blocks_.peek().substr(0, kBytesPerStep);
    status_ = reader_.feed(bytes);
    blocks_.consume(bytes.size());
  }
  ended_ = !status_ || blocks_.ended();
  if (!ended_) return false;
  if (status_) status_ = blocks_.status();
  if (status_) status_ = reader_.finish();
  if (status_) status_ = loader_.finish();
  if (status_) status_ = check_loadable(reader_.metadata());
  return false;
}

}  // namespace mayfly
