#include "store/policy/ghost_table.h"

#include <algorithm>
#include <bit>

#include "common/prefetch.h"

namespace mayfly {
namespace {

std::uint16_t fingerprint_of(std::uint64_t hash) {
  return std::max<std::uint16_t>(static_cast<std::uint16_t>(hash >> 48), 1);
}

}  // namespace

bool GhostTable::grow_toward(std::size_t keys) {
  if (capacity() + kPagePlaces > keys) return false;
  pages_.push_back(std::make_unique<Page>());
  return true;
}

// The slack keeps a count of keys that wavers from dropping ghosts again and again.
bool GhostTable::shrink_toward(std::size_t keys) {
  if (capacity() <= keys + keys / 8) return false;
  pages_.pop_back();
  if (pages_.size() <= pages_.capacity() / 4) pages_.shrink_to_fit();
  return true;
}

std::optional<GhostTable::Bits> GhostTable::take(std::uint64_t hash) {
  if (arriving_ && arriving_->first == hash) return std::exchange(arriving_, {})->second;
  if (pages_.empty()) return std::nullopt;
  for (Ghost& ghost : set_of(hash)) {
    if (ghost.fingerprint != fingerprint_of(hash)) continue;
    ghost.fingerprint = 0;
    return ghost.bits;
  }
  return std::nullopt;
}

void GhostTable::put(std::uint64_t hash, Bits bits, FunctionRef<float(Bits)> worth) {
  if (pages_.empty()) return;
  prefetch_line(&set_of(hash));
  const auto arrived = std::exchange(arriving_, {{hash, bits}});
  if (!arrived) return;
  Ghost* place = nullptr;
  float least = 0;
  for (Ghost& ghost : set_of(arrived->first)) {
    const float value = ghost.fingerprint == 0 ? -1 : worth(ghost.bits);
    if (place != nullptr && value >= least) continue;
    place = &ghost;
    least = value;
  }
  *place = {fingerprint_of(arrived->first), static_cast<std::uint16_t>(arrived->second)};
}

void GhostTable::patrol(std::size_t places, FunctionRef<bool(Bits)> keep) {
  for (std::size_t i = 0; i < places && !pages_.empty(); i += kWays, ++hand_) {
    if (hand_ >= pages_.size() * kPageSets) hand_ = 0;
    for (Ghost& ghost : (*pages_[hand_ / kPageSets])[hand_ % kPageSets]) {
      if (ghost.fingerprint != 0 && !keep(ghost.bits)) ghost.fingerprint = 0;
    }
  }
}

// The hand evicts in the order of a hash's low bits, so the set is chosen by other ones.
GhostTable::Set& GhostTable::set_of(std::uint64_t hash) {
  const std::uint64_t mixed = hash * 0x9e3779b97f4a7c15 >> 24;
  const std::size_t mask = std::bit_ceil(pages_.size()) - 1;
  std::size_t page = (mixed / kPageSets) & mask;
  if (page >= pages_.size()) page &= mask >> 1;
  return (*pages_[page])[mixed % kPageSets];
}

}  // namespace mayfly
