// Remembers the policy bits of evicted keys under short fingerprints, in four bytes each.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "common/function_ref.h"

namespace mayfly {

// It changes size a small page at a time, by linear hashing, and forgets the ghosts that a change
// leaves in the wrong place.
class GhostTable {
 public:
  using Bits = unsigned;

  std::size_t capacity() const { return pages_.size() * kPagePlaces; }
  std::size_t memory() const { return pages_.size() * (sizeof(Page) + sizeof(pages_[0])); }

  // Takes one step towards having room for one ghost for each key. Returns whether it did.
  bool grow_toward(std::size_t keys);
  bool shrink_toward(std::size_t keys);

  std::optional<Bits> take(std::uint64_t hash);
  // If there is no room, the ghost of least worth makes way. That is settled at the next `put`, by
  // when its set has been fetched.
  void put(std::uint64_t hash, Bits bits, FunctionRef<float(Bits)> worth);
  // Shows the ghosts in the next `places` places, and drops those that are not to be kept.
  void patrol(std::size_t places, FunctionRef<bool(Bits)> keep);

 private:
  struct Ghost {
    std::uint16_t fingerprint = 0;  // 0 in an empty place.
    std::uint16_t bits = 0;
  };

  static constexpr std::size_t kWays = 4;
  static constexpr std::size_t kPageSets = 16;
  static constexpr std::size_t kPagePlaces = kPageSets * kWays;
  using Set = std::array<Ghost, kWays>;
  using Page = std::array<Set, kPageSets>;

  Set& set_of(std::uint64_t hash);

  std::vector<std::unique_ptr<Page>> pages_;
  std::size_t hand_ = 0;
  std::optional<std::pair<std::uint64_t, Bits>> arriving_;
};

}  // namespace mayfly
