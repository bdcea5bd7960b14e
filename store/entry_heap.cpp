#include "store/entry_heap.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>
#include <utility>

#include "common/check.h"
#include "common/memory.h"

namespace mayfly {
namespace {

constexpr std::size_t kPageSize = std::size_t{64} << 10;
constexpr std::size_t kRegionSize = std::size_t{64} << 20;
constexpr std::size_t kPagesPerRegion = kRegionSize / kPageSize;
constexpr std::size_t kHugePageSize = std::size_t{2} << 20;
// A small node stays on small pages, which it can leave untouched.
constexpr std::size_t kBytesBeforeHugePages = std::size_t{8} << 20;

void want_huge_pages(char* region, const char* first_region) {
  const std::size_t small = region == first_region ? kBytesBeforeHugePages : 0;
  madvise(region + small, kRegionSize - small, MADV_HUGEPAGE);
}

// It is null if the system has no room.
char* map_region() {
  void* mapped = mmap(nullptr, 2 * kRegionSize, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const std::size_t skip = -reinterpret_cast<std::uintptr_t>(mapped) % kRegionSize;
  char* region = static_cast<char*>(mapped) + skip;
  if (skip > 0) munmap(mapped, skip);
  munmap(region + kRegionSize, kRegionSize - skip);
  return region;
}

std::size_t in_whole_huge_pages(std::size_t bytes) {
  return (bytes + kHugePageSize - 1) / kHugePageSize * kHugePageSize;
}

}  // namespace

// A region is aligned to its size, and its first page is the array of its pages' descriptions.
struct EntryHeap::Page {
  char* start;
  char* free_list;  // Through the first bytes of each free block.
  Page* previous;
  Page* next;
  std::uint32_t block_size;
  std::uint32_t capacity;
  std::uint32_t used;
  bool evacuating;
  bool given_back;

  // The description of the region's first page counts, in `used`, the pages given back.
  Page* head() { return this - reinterpret_cast<std::uintptr_t>(start) % kRegionSize / kPageSize; }

  static Page* of(void* block) {
    const std::size_t in_region = reinterpret_cast<std::uintptr_t>(block) % kRegionSize;
    return reinterpret_cast<Page*>(static_cast<char*>(block) - in_region) + in_region / kPageSize;
  }
};

EntryHeap::~EntryHeap() {
  for (char* region : regions_) {
    ASAN_UNPOISON_MEMORY_REGION(region, kRegionSize);
    munmap(region, kRegionSize);
  }
  if (next_region_ != nullptr) munmap(next_region_, kRegionSize);
}

// Sixteen sizes to each doubling.
std::size_t EntryHeap::coarse_block_size(std::size_t size) {
  if (size > kLargest) return allocation_size(size);
  const std::size_t step = std::bit_floor(size) / 16;
  return (size + step - 1) & ~(step - 1);
}

void* EntryHeap::allocate(std::size_t size) {
  size = block_size(size);
  if (size > kLargest) return ::operator new(size);
  Page* page = open_[size / kStep];
  if (page == nullptr) {
    page = take_page();
    *page = {.start = page->start,
             .block_size = static_cast<std::uint32_t>(size),
             .capacity = static_cast<std::uint32_t>(kPageSize / size)};
    ASAN_POISON_MEMORY_REGION(page->start, kPageSize);
    link(page);
  }
  // With no block free, those in use are exactly the first `used`.
  char* block = page->free_list != nullptr ? page->free_list : page->start + page->used * size;
  ASAN_UNPOISON_MEMORY_REGION(block, size);
  if (page->free_list != nullptr) std::memcpy(&page->free_list, block, sizeof(char*));
  --gaps_[size / kStep];
  if (++page->used == page->capacity) unlink(page);
  return block;
}

void EntryHeap::free(void* block, std::size_t size) {
  if (size > kLargest) return ::operator delete(block);
  Page* page = Page::of(block);
  std::memcpy(block, &page->free_list, sizeof(char*));
  page->free_list = static_cast<char*>(block);
  ASAN_POISON_MEMORY_REGION(block, page->block_size);
  if (page->evacuating) [[unlikely]] {
    --page->used;
  } else {
    if (page->used == page->capacity) link(page);
    ++gaps_[page->block_size / kStep];
    if (--page->used == 0) unlink(page);
  }
  if (page->used == 0) empty_.push_back(page);
}

EntryHeap::Usage EntryHeap::usage() const {
  const std::size_t pages =
      regions_.size() * (kPagesPerRegion - 1) - empty_.size() - released_.size();
  Usage usage{.page_bytes = pages * kPageSize, .block_bytes = pages * kPageSize};
  for (std::size_t size = kSmallest; size <= kLargest; size += kStep) {
    usage.block_bytes -= gaps_[size / kStep] * size;
    usage.spare_bytes += gaps_[size / kStep] / (kPageSize / size) * kPageSize;
  }
  return usage;
}

// The first round takes only pages that are at most half full. Going from the newest page down
// leaves whole huge pages empty.
bool EntryHeap::begin_evacuation(TimeBudget& budget) {
  constexpr std::size_t kPagesPerStep = 32;
  const std::size_t pages = regions_.size() * (kPagesPerRegion - 1);
  while (pages_considered_ < 2 * pages) {
    Page* page = page_from_end(pages_considered_);
    const std::size_t most = pages_considered_ < pages ? page->capacity / 2 : page->capacity - 1;
    if (page->used > 0 && page->used <= most && !page->evacuating &&
        gaps_[page->block_size / kStep] >= page->capacity) {
      unlink(page);
      page->evacuating = true;
      evacuating_.push_back(page);
    }
    if (++pages_considered_ % kPagesPerStep == 0 && !budget.step()) return true;
  }
  pages_considered_ = 0;
  return false;
}

void* EntryHeap::relocate(void* block, std::size_t size) {
  if (size > kLargest || !Page::of(block)->evacuating) return block;
  void* moved = std::memcpy(allocate(size), block, size);
  free(block, size);
  return moved;
}

// A page that emptied may be in use again by now, and is then no longer being evacuated.
bool EntryHeap::end_evacuation(TimeBudget& budget) {
  while (!evacuating_.empty()) {
    Page* page = evacuating_.back();
    evacuating_.pop_back();
    if (std::exchange(page->evacuating, false) && page->used > 0) link(page);
    if (!budget.step()) return true;
  }
  return false;
}

bool EntryHeap::release_pages(TimeBudget& budget) {
  constexpr int kStepsPerPage = 8;
  std::size_t count = 0;
  for (; count < aged_ && !budget.over(); ++count) {
    Page* page = empty_[count];
    // Otherwise the kernel would fill the holes again, to make huge pages.
    if (page->head()->used++ == 0) madvise(page->head(), kRegionSize, MADV_NOHUGEPAGE);
    madvise(page->start, kPageSize, MADV_DONTNEED);
    page->given_back = true;
    released_.push_back(page);
    for (int i = 0; i < kStepsPerPage; ++i) budget.step();
  }
  empty_.erase(empty_.begin(), empty_.begin() + static_cast<std::ptrdiff_t>(count));
  aged_ -= count;
  return aged_ > 0;
}

// Touching changes no byte, so it does no harm if the keyspace thread gets to a page first.
void EntryHeap::touch_pages_ahead(Worker& worker) {
  constexpr std::size_t kFurthest = kRegionSize / 2;
  const std::size_t ahead = std::min({4 * recent_growth_, grown_to_ / 8, kFurthest});
  const std::size_t wanted =
      std::max(in_whole_huge_pages(grown_to_ + ahead + kPageSize), kBytesBeforeHugePages);
  touched_to_ = std::max({touched_to_, in_whole_huge_pages(grown_to_), kBytesBeforeHugePages});
  for (; touched_to_ < wanted; touched_to_ += kHugePageSize) {
    char* page = address_of(touched_to_);
    if (page == nullptr) break;
    ++touches_queued_;
    worker.post([page] { madvise(page, kHugePageSize, MADV_POPULATE_WRITE); },
                lifetime_.guard([this] { --touches_queued_; }));
  }
  recent_growth_ /= 2;
  // A touch that ran after its page had been given back would make the page resident again.
  if (touches_queued_ > 0) return;
  while (recent_growth_ < kPageSize && touched_to_ > wanted) {
    touched_to_ -= kHugePageSize;
    madvise(address_of(touched_to_), kHugePageSize, MADV_DONTNEED);
  }
}

char* EntryHeap::address_of(std::size_t place) {
  const std::size_t region = place / kRegionSize;
  if (region < regions_.size()) return regions_[region] + place % kRegionSize;
  if (next_region_ == nullptr) {
    next_region_ = map_region();
    if (next_region_ == nullptr) return nullptr;
    want_huge_pages(next_region_, regions_.front());
  }
  return next_region_ + place % kRegionSize;
}

EntryHeap::Page* EntryHeap::take_page() {
  if (empty_.empty() && released_.empty()) add_region();
  auto& source = empty_.empty() ? released_ : empty_;
  Page* page = source.back();
  if (empty_.empty() && !page->given_back) {
    grown_to_ += kPageSize;
    recent_growth_ += kPageSize;
  }
  source.pop_back();
  aged_ = std::min(aged_, empty_.size());
  if (page->given_back && --page->head()->used == 0) {
    want_huge_pages(page->head()->start, regions_.front());
  }
  return page;
}

void EntryHeap::add_region() {
  static_assert(sizeof(Page) * kPagesPerRegion <= kPageSize);
  char* region = next_region_ != nullptr ? std::exchange(next_region_, nullptr) : map_region();
  if (region == nullptr) throw std::bad_alloc{};
  grown_to_ += kPageSize;
  regions_.push_back(region);
  want_huge_pages(region, regions_.front());
  new (region) Page{.start = region};
  for (std::size_t i = kPagesPerRegion - 1; i > 0; --i) {
    released_.push_back(new (region + i * sizeof(Page)) Page{.start = region + i * kPageSize});
  }
}

EntryHeap::Page* EntryHeap::page_from_end(std::size_t place) const {
  constexpr std::size_t kUsable = kPagesPerRegion - 1;
  char* region = regions_[regions_.size() - 1 - place / kUsable % regions_.size()];
  return Page::of(region + (kUsable - place % kUsable) * kPageSize);
}

void EntryHeap::link(Page* page) {
  gaps_[page->block_size / kStep] += page->capacity - page->used;
  Page*& first = open_[page->block_size / kStep];
  page->previous = nullptr;
  page->next = first;
  if (first != nullptr) first->previous = page;
  first = page;
}

void EntryHeap::unlink(Page* page) {
  gaps_[page->block_size / kStep] -= page->capacity - page->used;
  (page->previous != nullptr ? page->previous->next : open_[page->block_size / kStep]) = page->next;
  if (page->next != nullptr) page->next->previous = page->previous;
}

}  // namespace mayfly
