// One cache line of the table: seven slots, and a byte of each one's hash to find them by.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "store/entry.h"

namespace mayfly {

// The sixteen bits of each key that belong to the eviction policy.
using Mark = std::uint16_t;

// An entry's address, with what eviction and expiry need to know without touching the entry.
class Slot {
 public:
  Slot() = default;
  Slot(Entry* entry, Mark mark) : bits_{std::uint64_t{mark} << kMarkShift} { set_entry(entry); }

  Entry* entry() const { return reinterpret_cast<Entry*>(bits_ & kAddress); }
  Mark mark() const { return static_cast<Mark>(bits_ >> kMarkShift); }
  bool has_deadline() const { return (bits_ & kHasDeadline) != 0; }
  bool has_timed_fields() const { return (bits_ & kHasTimedFields) != 0; }

  // Call it again whenever either of those two changes in the entry.
  void set_entry(Entry* entry) {
    bits_ = (bits_ >> kMarkShift << kMarkShift) | reinterpret_cast<std::uintptr_t>(entry) |
            (entry->deadline().is_set() ? kHasDeadline : 0) |
            (entry->has_timed_fields() ? kHasTimedFields : 0);
  }
  void set_mark(Mark mark) {
    bits_ = (bits_ & (kAddress | kHasDeadline | kHasTimedFields)) | std::uint64_t{mark}
                                                                        << kMarkShift;
  }

 private:
  friend class Bucket;

  static constexpr int kMarkShift = 48;
  static constexpr std::uint64_t kHasDeadline = 1;
  static constexpr std::uint64_t kHasTimedFields = 2;
  static constexpr std::uint64_t kAddress = (std::uint64_t{1} << kMarkShift) - 8;

  std::uint64_t bits_ = 0;
};

// Its slots are filled from the front. When they run out, the last one links to another bucket.
class alignas(64) Bucket {
 public:
  static constexpr unsigned kSlots = 7;
  using Tag = std::uint8_t;

  // The slots that may hold a tag, lowest first.
  class Matches {
   public:
    explicit Matches(std::uint64_t bits) : bits_{bits} {}
    explicit operator bool() const { return bits_ != 0; }
    unsigned take() {
      const auto index = static_cast<unsigned>(std::countr_zero(bits_)) / 8;
      bits_ &= bits_ - 1;
      return index;
    }

   private:
    std::uint64_t bits_;
  };

  static Tag tag_of(std::uint64_t hash) { return static_cast<Tag>(hash >> 56); }

  // Compares all tags at once. It may name a few slots too many, but only ones that are in use.
  Matches match(Tag tag) const {
    static_assert(std::endian::native == std::endian::little);
    constexpr std::uint64_t kOnes = 0x0101010101010101;
    std::uint64_t word = 0;
    std::memcpy(&word, this, sizeof word);
    word ^= kOnes * tag;
    const std::uint64_t in_use = (std::uint64_t{1} << (8 * size())) - 1;
    return Matches{(word - kOnes) & ~word & (kOnes << 7) & in_use};
  }

  unsigned size() const { return control_ & kSizeBits; }
  Slot& slot(unsigned i) { return slots_[i]; }
  const Slot& slot(unsigned i) const { return slots_[i]; }
  Tag tag(unsigned i) const { return tags_[i]; }
  Bucket* next() const {
    return (control_ & kLinked) != 0 ? reinterpret_cast<Bucket*>(slots_.back().bits_) : nullptr;
  }

  void put(unsigned i, Tag tag, Slot slot) {
    tags_[i] = tag;
    slots_[i] = slot;
  }
  void push(Tag tag, Slot slot) { put(control_++, tag, slot); }
  void pop() { --control_; }

  // Of a full bucket: moves the last slot into `empty`, and links to that.
  void link(Bucket* empty) {
    empty->push(tags_.back(), slots_.back());
    slots_.back().bits_ = reinterpret_cast<std::uintptr_t>(empty);
    control_ = kLinked | (kSlots - 1);
  }
  // The next bucket has moved.
  void relink(Bucket* moved) { slots_.back().bits_ = reinterpret_cast<std::uintptr_t>(moved); }
  // The reverse of `link`, when the next bucket has one slot left.
  void unlink() {
    put(kSlots - 1, next()->tags_[0], next()->slots_[0]);
    control_ = kSlots;
  }

 private:
  static constexpr std::uint8_t kSizeBits = 7;
  static constexpr std::uint8_t kLinked = 8;

  std::array<Tag, kSlots> tags_{};
  std::uint8_t control_ = 0;
  std::array<Slot, kSlots> slots_{};
};

static_assert(sizeof(Bucket) == 64);

}  // namespace mayfly
