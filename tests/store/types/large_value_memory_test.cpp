// What large values say that they hold, against what the allocator says.
#ifndef MAYFLY_SYSTEM_MALLOC

#include <mimalloc.h>

#include "store/types/large_table.h"
#include "store/types/long_list.h"
#include "store/types/ranked_members.h"
#include "tests/store/types/loose_value.h"

namespace mayfly {
namespace {

// The thread's usual heap gives up its full pages in mimalloc 3, and a visit would miss them.
class OwnHeap {
 public:
  OwnHeap() = default;
  OwnHeap(const OwnHeap&) = delete;
  OwnHeap& operator=(const OwnHeap&) = delete;
  ~OwnHeap() { mi_heap_delete(mi_heap_set_default(usual_)); }

 private:
  mi_heap_t* usual_ = mi_heap_set_default(mi_heap_new());
};

std::size_t allocated_bytes() {
  std::size_t total = 0;
  const auto add = [](const mi_heap_t*, const mi_heap_area_t* area, void*, std::size_t, void* sum) {
    *static_cast<std::size_t*>(sum) += area->used * area->full_block_size;
    return true;
  };
  mi_heap_collect(mi_heap_get_default(), true);
  mi_heap_visit_blocks(mi_heap_get_default(), false, add, &total);
  return total;
}

template <typename Kind, typename... Arguments>
void check_accounting(FunctionRef<void(Kind&, Random&, bool grows)> edit, Arguments... arguments) {
  const Trial trial{.steps = 40'000};
  Random random{8};
  const OwnHeap heap;
  const std::size_t before = allocated_bytes();
  auto large_value = std::make_unique<Kind>(arguments...);
  for (int step = 0; step < trial.steps; ++step) {
    edit(*large_value, random, trial.grows(step, random));
    if (!trial.checks_all(step)) continue;
    const auto copy = large_value->clone();
    ASSERT_EQ(allocated_bytes() - before, large_value->memory() + copy->memory());
  }
  large_value.reset();
  EXPECT_EQ(allocated_bytes(), before);
}

TEST(LargeValueMemory, IsExactForATable) {
  const auto edit = [](LargeTable& large_value, Random& random, bool grows) {
    const auto name = random_text(random, 5000);
    grows ? large_value.table.put(name, random_text(random, 5000)) : large_value.table.erase(name);
  };
  check_accounting<LargeTable>(edit, 1U);
}

TEST(LargeValueMemory, IsExactForASortedSet) {
  const auto edit = [](RankedMembers& large_value, Random& random, bool grows) {
    const auto name = random_text(random, 5000);
    if (grows) {
      large_value.set(name, random.fraction());
    } else {
      large_value.erase(name);
    }
  };
  check_accounting<RankedMembers>(edit, 1U);
}

TEST(LargeValueMemory, IsExactForAList) {
  check_accounting<LongList>([](LongList& large_value, Random& random, bool grows) {
    const std::size_t index = random.below(large_value.size() + 1);
    if (grows) return large_value.insert(index, random_text(random, 5000));
    large_value.erase(RankRange{0, large_value.size()}.slice(Direction::forward, index, 1));
  });
}

}  // namespace
}  // namespace mayfly

#endif
