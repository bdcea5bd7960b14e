#include "common/part.h"

#include <algorithm>

namespace mayfly {

void PartList::add(Part& part) {
  parts_.insert(std::ranges::upper_bound(parts_, part.phase(), {}, &Part::phase), &part);
}

SteadyTime PartList::advance(SteadyTime now) {
  SteadyTime next = kNever;
  for (Part* part : parts_) next = std::min(next, part->advance(now));
  return next;
}

void PartList::report(Info& info) {
  for (Part* part : parts_) part->report(info);
}

void PartList::reset_counters() {
  for (Part* part : parts_) part->reset_counters();
}

Status PartList::reconfigure() {
  for (Part* part : parts_) {
    if (auto status = part->reconfigure(); !status) return status;
  }
  return {};
}

}  // namespace mayfly
