// The primary's role: it alone removes keys unasked, and logs that it did.
#pragma once

#include "primary/evictor.h"
#include "primary/propagation.h"
#include "primary/reaper.h"
#include "primary/sampled_cycle.h"

namespace mayfly {

class Primary {
 public:
  Primary(Keyspace& keyspace, Effects& effects);

  Reaper& reaper() { return reaper_; }
  Evictor& evictor() { return evictor_; }

  // A slice of expiry and of eviction, for a node that may delete. Returns when it next wants one.
  SteadyTime advance(SteadyTime now);
  // Between clients' commands, on a node that may delete. While expiry is behind, this reaps more
  // than has been written since it last did, so that no number of writers can outrun it.
  void keep_up_with_writes(UnixTime now);

 private:
  SteadyTime reap_by_index(SteadyTime now);

  Keyspace& keyspace_;
  Propagation propagation_;
  Reaper reaper_;
  SampledCycle sampled_cycle_;
  Evictor evictor_;
  std::uint64_t changes_paid_for_ = 0;
};

}  // namespace mayfly
