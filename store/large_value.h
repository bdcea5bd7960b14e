// A value too large to live inside its entry.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "store/record.h"

namespace mayfly {

// Reading a LargeValue never changes it, and it can be destroyed on any thread.
class LargeValue {
 public:
  // A position among the elements, valid until the value changes.
  class Walk {
   public:
    virtual ~Walk() = default;
    // Adds the next few elements, about a microsecond's worth. Returns whether any are left.
    virtual bool step(RecordSink& sink) = 0;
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

  // Whether a snapshot has yet to finish writing it.
  bool pinned() const { return pinned_; }
  void set_pinned(bool pinned) { pinned_ = pinned; }

 private:
  bool pinned_ = false;
};

}  // namespace mayfly
