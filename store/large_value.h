// A value too large to live inside its entry.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "store/record.h"

namespace mayfly {

// Reading a LargeValue never changes it, and it can be destroyed on any thread.
//
// A snapshot writes one a little at a time, and its writers never wait for that. The snapshot makes
// a Walk and pins the value with it. While it is pinned:
//  - whatever is about to change the value first has `pinned_by()` keep the few elements that it
//    would otherwise miss, so that the walk gives the value as it was when the walk was made;
//  - an editor must not destroy the value, as it would in going back to a packed form. If the key
//    goes, the snapshot takes the value over.
class LargeValue {
 public:
  // Goes through the elements. Unless it pins the value, it is valid only until the value changes.
  // Making one takes O(1). Once unpinned it can be destroyed on any thread, even after the value.
  class Walk {
   public:
    virtual ~Walk() = default;
    // Adds the next few elements, about a microsecond's worth. Returns whether any are left.
    virtual bool step(RecordSink& sink) = 0;
    // The bytes that it has kept because the value changed. O(1). The value must still exist.
    virtual std::size_t memory() const = 0;

    void pin(LargeValue& value) {
      unpin();
      value_ = &value;
      value.pinned_by_ = this;
    }
    void unpin() {
      if (value_ != nullptr) std::exchange(value_, nullptr)->pinned_by_ = nullptr;
    }

   private:
    LargeValue* value_ = nullptr;
  };

  LargeValue() = default;
  LargeValue(const LargeValue& /*other*/) {}
  LargeValue& operator=(const LargeValue&) = delete;
  virtual ~LargeValue() = default;

  // All that it has allocated, itself included, at the allocator's sizes. O(1).
  virtual std::size_t memory() const = 0;
  // A string's bytes or a collection's elements.
  virtual std::uint64_t size() const = 0;
  virtual std::unique_ptr<LargeValue> clone() const = 0;
  virtual std::unique_ptr<Walk> walk() const = 0;

  // Whether destroying it takes longer than handing it to another thread.
  virtual bool slow_to_free() const { return memory() >= 4096; }
  // Moves a few of its allocations to new ones, which lets sparse pages empty. It starts at cursor
  // 0, and returns the next cursor, which is 0 at the end. `memory` stays the same. The value may
  // change between two calls, and is never pinned during one.
  virtual std::uint64_t relocate(std::uint64_t /*cursor*/) { return 0; }

  bool pinned() const { return pinned_by_ != nullptr; }
  // The walk that pins it, or null. `Kind` is the class of walk that `walk` makes.
  template <typename Kind = Walk>
  Kind* pinned_by() const {
    return static_cast<Kind*>(pinned_by_);
  }

 private:
  Walk* pinned_by_ = nullptr;
};

}  // namespace mayfly
