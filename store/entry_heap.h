// The allocator of entries and table pages, for the keyspace thread alone.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/time_budget.h"
#include "common/worker.h"

namespace mayfly {

// Blocks have no header and come in sizes 4 bytes apart, where a general allocator's are 16 or 32
// apart. Each 64 KB page holds blocks of one size, so a power of two is aligned to its own size.
// Blocks over `kLargest` come from the general allocator.
class EntryHeap {
 public:
  static constexpr std::size_t kLargest = 4096;

  EntryHeap() = default;
  EntryHeap(const EntryHeap&) = delete;
  EntryHeap& operator=(const EntryHeap&) = delete;
  ~EntryHeap();

  // The bytes really set aside for a request of `size`.
  static std::size_t block_size(std::size_t size) {
    if (size > kFinest) return coarse_block_size(size);
    return std::max((size + kStep - 1) & ~(kStep - 1), kSmallest);
  }

  void* allocate(std::size_t size);
  void free(void* block, std::size_t size);

  // Gives the system the pages that have been empty since the last `age_empty_pages`.
  // Returns whether any are left to give.
  bool release_pages(TimeBudget& budget);
  void age_empty_pages() { aged_ = empty_.size(); }

  // The first touch of a huge page can take milliseconds. This has the worker touch those that the
  // heap will soon need, at the rate at which it has lately grown, and gives them back once it has
  // stopped growing. Call it every few milliseconds.
  void touch_pages_ahead(Worker& worker);

  struct Usage {
    std::size_t page_bytes;   // Of the pages that hold a block.
    std::size_t block_bytes;  // Of the blocks in them.
    std::size_t spare_bytes;  // Of the pages that packing the blocks would empty.
  };
  // This must not be called while pages are being evacuated.
  Usage usage() const;

  // Defragmenting has three stages; the first and last return whether they need more time.
  // Takes out of use sparse pages whose blocks fit in the gaps of others.
  bool begin_evacuation(TimeBudget& budget);
  // Moves a block if its page is being evacuated, and returns where it now is.
  void* relocate(void* block, std::size_t size);
  // Puts back the pages that did not empty.
  bool end_evacuation(TimeBudget& budget);

 private:
  struct Page;

  static constexpr std::size_t kStep = 4;
  static constexpr std::size_t kSmallest = sizeof(char*);  // A free block links to the next.
  static constexpr std::size_t kFinest = 256;              // Past this, sizes are further apart.

  static std::size_t coarse_block_size(std::size_t size);
  Page* take_page();
  void add_region();
  // The address of a byte, counted through all the regions and into the next. It is null if
  // the next cannot be mapped.
  char* address_of(std::size_t place);
  // Counts down from the newest page, and wraps.
  Page* page_from_end(std::size_t place) const;
  void link(Page* page);
  void unlink(Page* page);

  std::array<Page*, kLargest / kStep + 1> open_{};  // By block size: the pages that have room.
  std::array<std::size_t, kLargest / kStep + 1> gaps_{};  // The free blocks in those pages.
  std::vector<Page*> empty_;                              // Still resident; the oldest come first.
  std::vector<Page*> released_;
  std::size_t aged_ = 0;
  std::vector<char*> regions_;
  char* next_region_ = nullptr;  // It is mapped before it is added, so that it can be touched.
  // These count bytes as `address_of` does. No page past the first has ever been used.
  std::size_t grown_to_ = 0;
  std::size_t touched_to_ = 0;
  std::size_t recent_growth_ = 0;  // Each call of `touch_pages_ahead` halves it.
  std::size_t touches_queued_ = 0;
  std::vector<Page*> evacuating_;
  std::size_t pages_considered_ = 0;
  Lifetime lifetime_;
};

}  // namespace mayfly
