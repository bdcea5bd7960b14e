#include "persistence/block_reader.h"

namespace mayfly {
namespace {

constexpr std::size_t kBlockSize = std::size_t{256} << 10;
constexpr std::size_t kBlocksAhead = 4;

}  // namespace

BlockSource blocks_of(std::shared_ptr<File> file) {
  return [file = std::move(file), position = std::uint64_t{0}]() mutable {
    auto block = file->read(position, kBlockSize);
    if (block) position += block->size();
    return block;
  };
}

BlockReader::BlockReader(Worker& worker, BlockSource source)
    : worker_{worker}, source_{std::make_shared<BlockSource>(std::move(source))} {
  read_ahead();
}

BlockReader::~BlockReader() {
  worker_.post([source = std::move(source_)] {}, {});
}

std::string_view BlockReader::peek() const {
  if (blocks_.empty()) return {};
  return std::string_view{blocks_.front()}.substr(used_of_first_);
}

void BlockReader::consume(std::size_t count) {
  consumed_ += count;
  used_of_first_ += count;
  if (used_of_first_ < blocks_.front().size()) return;
  blocks_.pop_front();
  used_of_first_ = 0;
  read_ahead();
}

void BlockReader::read_ahead() {
  for (; !source_ended_ && blocks_.size() + requested_ < kBlocksAhead; ++requested_) {
    auto block = std::make_shared<Result<std::string>>(std::string{});
    worker_.post([source = source_, block] { *block = (*source)(); },
                 lifetime_.guard([this, block] {
                   --requested_;
                   if (source_ended_) return;
                   if (!*block) status_ = block->error();
                   source_ended_ = !*block || (*block)->empty();
                   if (!source_ended_) blocks_.push_back(std::move(**block));
                 }));
  }
}

}  // namespace mayfly
