#include "primary/sync_spool.h"

#include <utility>

#include "common/log.h"

namespace mayfly {

class SyncSpool::Target final : public BlockTarget {
 public:
  Target(std::shared_ptr<SyncSpool> spool, Folder* folder)
      : spool_{std::move(spool)}, folder_{folder} {}

  Status write(std::string_view bytes) override {
    if (folder_ != nullptr) create_file(*std::exchange(folder_, nullptr));
    if (spool_->file_) return spool_->file_->append(bytes);
    if (bytes.empty()) return {};
    std::string block{bytes};
    const std::scoped_lock lock{spool_->mutex_};
    spool_->blocks_.push_back(std::move(block));
    return {};
  }

  Status finish() override { return {}; }

 private:
  void create_file(Folder& folder) {
    auto created = folder.create_scratch();
    if (!created)
      return log::notice("A full sync goes without the disk: {}", created.error().message);
    spool_->file_ = std::move(*created);
  }

  std::shared_ptr<SyncSpool> spool_;
  Folder* folder_;  // Null once it has been tried.
};

std::unique_ptr<BlockTarget> SyncSpool::target(std::shared_ptr<SyncSpool> spool, Folder* folder) {
  return std::make_unique<Target>(std::move(spool), folder);
}

std::vector<std::string> SyncSpool::take_blocks() {
  const std::scoped_lock lock{mutex_};
  return std::exchange(blocks_, {});
}

}  // namespace mayfly
