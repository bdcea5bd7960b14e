// Sorting that leaves equal elements in the order in which Redis leaves them.
//
// A Redis primary sends SORT and GEOSEARCHSTORE to its replicas as they came, so ties must fall the
// same way here. It sorts a whole array with the C library's merge sort, and a part of one with
// the quicksort of Bentley and McIlroy ("Engineering a Sort Function", 1993).
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <span>

#include "store/types/ranks.h"

namespace mayfly::collections {

template <typename T, typename Less>
class RangeSort {
 public:
  RangeSort(std::span<T> items, RankRange wanted, Less less)
      : items_{items}, wanted_{wanted}, less_{less} {}

  // The depth is limited, so that no input takes quadratic time.
  void sort(std::size_t first, std::size_t end, std::size_t depth_left) {
    if (end <= wanted_.first || first >= wanted_.end) return;
    if (end - first < 7 || depth_left == 0) return std::stable_sort(at(first), at(end), less_);
    const auto [smaller, larger] = partition(first, end);
    sort(first, first + smaller, depth_left - 1);
    sort(end - larger, end, depth_left - 1);
  }

 private:
  auto at(std::size_t i) const { return items_.begin() + static_cast<std::ptrdiff_t>(i); }
  bool before(std::size_t left, std::size_t right) const {
    return less_(items_[left], items_[right]);
  }

  std::size_t median(std::size_t a, std::size_t b, std::size_t c) const {
    if (before(a, b)) return before(b, c) ? b : before(a, c) ? c : a;
    return before(c, b) ? b : before(a, c) ? a : c;
  }

  std::size_t pivot(std::size_t first, std::size_t end) const {
    const std::size_t size = end - first;
    const std::size_t middle = first + size / 2;
    const std::size_t last = end - 1;
    if (size == 7) return middle;
    if (size <= 40) return median(first, middle, last);
    const std::size_t gap = size / 8;
    return median(median(first, first + gap, first + 2 * gap),
                  median(middle - gap, middle, middle + gap),
                  median(last - 2 * gap, last - gap, last));
  }

  // Items equal to the pivot gather at both ends, and then move to the middle. Returns how many
  // are smaller, and how many are larger.
  std::pair<std::size_t, std::size_t> partition(std::size_t first, std::size_t end) {
    std::iter_swap(at(first), at(pivot(first, end)));
    std::size_t equals_end = first + 1;
    std::size_t equals_begin = end;
    std::size_t low = first + 1;  // The items from `low` up to `high` have not been looked at.
    std::size_t high = end;
    while (true) {
      for (; low < high && !before(first, low); ++low) {
        if (!before(low, first)) std::iter_swap(at(equals_end++), at(low));
      }
      for (; low < high && !before(high - 1, first); --high) {
        if (!before(first, high - 1)) std::iter_swap(at(high - 1), at(--equals_begin));
      }
      if (low == high) break;
      std::iter_swap(at(low++), at(--high));
    }
    const std::size_t smaller = low - equals_end;
    const std::size_t larger = equals_begin - low;
    const std::size_t from_front = std::min(equals_end - first, smaller);
    const std::size_t from_back = std::min(end - equals_begin, larger);
    std::swap_ranges(at(first), at(first + from_front), at(low - from_front));
    std::swap_ranges(at(low), at(low + from_back), at(end - from_back));
    return {smaller, larger};
  }

  std::span<T> items_;
  RankRange wanted_;
  Less less_;
};

// Puts at each wanted rank the item that sorting them all would put there.
template <typename T, typename Less>
void sort_range(std::span<T> items, RankRange wanted, Less less) {
  if (wanted.size() == items.size()) return std::stable_sort(items.begin(), items.end(), less);
  RangeSort{items, wanted, less}.sort(0, items.size(), 4 * std::bit_width(items.size()));
}

}  // namespace mayfly::collections
