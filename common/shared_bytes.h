// Bytes that the keyspace, replies and the replication stream hold by reference, on any thread.
#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstddef>
#include <memory>
#include <string_view>

namespace mayfly {

// A view that keeps its allocation alive. The bytes in view never change while another holds them.
class SharedBytes {
 public:
  // Fewer bytes than this cost less to copy than to share.
  static constexpr std::size_t kWorthSharing = std::size_t{16} << 10;

  SharedBytes() = default;
  // Takes over an allocation of `capacity` bytes, within which `bytes` lie.
  SharedBytes(std::unique_ptr<char[]> allocation, std::size_t capacity, std::string_view bytes);
  // A copy, with unwritten room after it for `extend`.
  static SharedBytes copy_of(std::string_view bytes, std::size_t room = 0);

  std::string_view view() const { return view_; }
  std::size_t size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }
  // All that it keeps alive, at the allocator's sizes.
  std::size_t memory() const;

  // How many hold the same allocation.
  std::size_t holders() const { return block_->use_count(); }

  // Shares some of its bytes.
  SharedBytes part(std::string_view bytes) const {
    SharedBytes shared = *this;
    shared.view_ = bytes;
    return shared;
  }
  void remove_prefix(std::size_t count) { view_.remove_prefix(count); }

  // Takes `count` bytes of its room into view, and returns them to be written. Only whoever
  // made the room may do so. Other holders do not see those bytes, so they need not let go first.
  char* extend(std::size_t count) {
    view_ = {view_.data(), view_.size() + count};
    return const_cast<char*>(view_.end() - count);
  }
  // The bytes to be changed in place, or null if another holds them too.
  char* writable() { return holders() == 1 ? const_cast<char*>(view_.data()) : nullptr; }

 private:
  struct Block : boost::intrusive_ref_counter<Block> {
    std::unique_ptr<char[]> bytes;
    std::size_t capacity = 0;
  };

  boost::intrusive_ptr<Block> block_;
  std::string_view view_;
};

// Whether `part` views some of the very bytes that `whole` does.
bool lies_within(std::string_view part, std::string_view whole);

}  // namespace mayfly
