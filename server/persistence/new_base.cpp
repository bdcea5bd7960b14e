#include "server/persistence/new_base.h"

#include <utility>

#include "common/settings/settings.h"
#include "replication/replication_log.h"
#include "server/node.h"

namespace mayfly {
namespace {

// Well within what RocksDB buffers, since when that is full it stalls every writer.
constexpr std::uint64_t kMaxUnflushed = std::uint64_t{16} << 20;

}  // namespace

class NewBase::Target final : public BlockTarget {
 public:
  explicit Target(std::shared_ptr<Shared> shared) : shared_{std::move(shared)} {}

  Status write(std::string_view bytes) override {
    shared_->size += bytes.size();
    return shared_->tail->append_base(bytes);
  }
  Status finish() override { return {}; }

 private:
  std::shared_ptr<Shared> shared_;
};

NewBase::NewBase(Node& node, std::shared_ptr<JournalTail> tail)
    : node_{node}, cut_{node.repl_log().offset()} {
  shared_->tail = std::move(tail);
  node.environment().aof_worker.post(
      [shared = shared_, cut = node.repl_log().state(), time = node.clock().now()] {
        shared->flush = shared->tail->begin_base(cut, time);
      },
      lifetime_.guard([this] { may_flush_ = shared_->flush != nullptr; }));
}

NewBase::~NewBase() {
  node_.environment().aof_worker.post([shared = shared_] { shared->tail->abandon_base(); }, {});
}

std::unique_ptr<BlockTarget> NewBase::target() { return std::make_unique<Target>(shared_); }

// A failure shows again in the next piece, or in the last flush.
bool NewBase::has_room() {
  const std::uint64_t written = size();
  if (written - flushed_ >= kMaxUnflushed / 2 && std::exchange(may_flush_, false)) {
    node_.environment().file_worker.post([shared = shared_] { (void)shared->flush(); },
                                         lifetime_.guard([this, written] {
                                           flushed_ = written;
                                           may_flush_ = true;
                                         }));
  }
  return written - flushed_ < kMaxUnflushed;
}

void NewBase::conclude(std::function<void(Status)> done) {
  done_ = std::move(done);
  node_.environment().file_worker.post([shared = shared_] { shared->status = shared->flush(); },
                                       lifetime_.guard([this] { switch_to_it(); }));
}

void NewBase::switch_to_it() {
  node_.environment().aof_worker.post(
      [shared = shared_, now = node_.clock().now(),
       history = node_.settings().persistence.aof_history] {
        shared->status = shared->tail->switch_to_base(shared->status, now, history);
        if (shared->status) shared->removal = shared->tail->prune(now, history);
      },
      lifetime_.guard([this] { remove_retired(); }));
}

void NewBase::remove_retired() {
  if (!shared_->removal) return end();
  node_.environment().file_worker.post([shared = shared_] { (void)shared->removal(); },
                                       lifetime_.guard([this] { end(); }));
}

// The callback may destroy this.
void NewBase::end() { std::exchange(done_, nullptr)(shared_->status); }

}  // namespace mayfly
