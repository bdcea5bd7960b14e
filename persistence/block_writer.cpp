#include "persistence/block_writer.h"

namespace mayfly {

Status ScratchTarget::write(std::string_view bytes) {
  if (!*file_) {
    auto created = folder_.create_scratch();
    if (!created) return created.error();
    *file_ = *created;
  }
  return (*file_)->append(bytes);
}

BlockWriter::BlockWriter(Worker& worker, std::unique_ptr<BlockTarget> target)
    : worker_{worker}, shared_{std::make_shared<Shared>(Shared{std::move(target)})} {}

BlockWriter::~BlockWriter() {
  worker_.post([shared = std::move(shared_)] {}, {});
}

void BlockWriter::write(std::string bytes) {
  const std::size_t size = bytes.size();
  queued_ += size;
  post([bytes = std::move(bytes)](BlockTarget& target) { return target.write(bytes); },
       [this, size] { queued_ -= size; });
}

void BlockWriter::finish() {
  post([](BlockTarget& target) { return target.finish(); }, [this] { finished_ = true; });
}

void BlockWriter::post(std::function<Status(BlockTarget&)> step, Task then) {
  auto outcome = std::make_shared<Status>();
  worker_.post(
      [shared = shared_, step = std::move(step), outcome] {
        if (shared->status) shared->status = step(*shared->target);
        *outcome = shared->status;
      },
      lifetime_.guard([this, outcome, then = std::move(then)] {
        status_ = *outcome;
        then();
      }));
}

}  // namespace mayfly
