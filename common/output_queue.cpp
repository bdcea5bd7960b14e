#include "common/output_queue.h"

#include <algorithm>
#include <utility>

namespace mayfly {

// It is asked often, so past the first few, shared bytes simply count in full.
std::size_t OutputQueue::memory() const {
  constexpr std::size_t kMostDivided = 256;
  std::size_t bytes = copied_.capacity() + shared_.capacity() * sizeof(Shared) + shared_size_;
  for (auto i = first_shared_; i < std::min(shared_.size(), first_shared_ + kMostDivided); ++i) {
    const SharedBytes& shared = shared_[i].bytes;
    bytes = bytes - shared.size() + shared.memory() / shared.holders();
  }
  return bytes;
}

void OutputQueue::append(SharedBytes bytes) {
  if (bytes.empty()) return;
  shared_size_ += bytes.size();
  shared_.push_back({copied_before_ + copied_.size(), std::move(bytes)});
}

void OutputQueue::insert(std::size_t position, std::string_view bytes) {
  copied_.insert(position, bytes);
  for (auto i = shared_.size(); i > first_shared_ && position_of(shared_[i - 1]) > position; --i) {
    shared_[i - 1].before += bytes.size();
  }
}

void OutputQueue::truncate(std::size_t position) {
  copied_.truncate(position);
  while (shared_.size() > first_shared_ && position_of(shared_.back()) > position) {
    shared_size_ -= shared_.back().bytes.size();
    shared_.pop_back();
  }
  drop_consumed();
}

std::size_t OutputQueue::gather(std::span<OutputPiece> pieces, std::size_t end) const {
  const std::string_view copied = copied_.view().substr(0, end);
  std::size_t count = 0;
  std::size_t position = 0;
  for (std::size_t next = first_shared_; count < pieces.size();) {
    const std::size_t shared_at = next < shared_.size() ? position_of(shared_[next]) : SIZE_MAX;
    if (shared_at == position) {
      const SharedBytes& bytes = shared_[next++].bytes;
      pieces[count++] = {bytes.view(), &bytes};
    } else if (position < copied.size()) {
      pieces[count] = {copied.substr(position, shared_at - position)};
      position += pieces[count++].bytes.size();
    } else {
      break;
    }
  }
  return count;
}

std::string_view OutputQueue::front(std::size_t end) const {
  OutputPiece first;
  gather({&first, 1}, end);
  return first.bytes;
}

void OutputQueue::shed() {
  if (!empty()) return;
  copied_ = {};
  shared_ = std::vector<Shared>{};
}

void OutputQueue::consume_mixed(std::size_t count) {
  while (count > 0 && first_shared_ < shared_.size()) {
    Shared& first = shared_[first_shared_];
    const std::size_t copied = std::min(count, position_of(first));
    consume_copied(copied);
    const std::size_t shared = std::min(count - copied, first.bytes.size());
    first.bytes.remove_prefix(shared);
    shared_size_ -= shared;
    count -= copied + shared;
    if (first.bytes.empty()) shared_[first_shared_++].bytes = {};
  }
  consume_copied(count);
  drop_consumed();
}

// Waiting until half have been consumed keeps this linear overall.
void OutputQueue::drop_consumed() {
  if (2 * first_shared_ < shared_.size()) return;
  const auto consumed = static_cast<std::ptrdiff_t>(std::exchange(first_shared_, 0));
  shared_.erase(shared_.begin(), shared_.begin() + consumed);
}

}  // namespace mayfly
