#include "server/diagnosis/key_watch.h"

#include "store/keyspace.h"

namespace mayfly {

KeyWatch::Findings KeyWatch::look() {
  const SteadyTime now = keyspace_.clock().steady();
  wanted_until_ = now + 10s;
  if (!hot_keys_) {
    hot_keys_.emplace(keyspace_.random()(), now);
    survey_.emplace(keyspace_);
    survey_began_ = next_slice_ = now;
  }
  return {report_ ? *report_ : survey_->report(), hot_keys_->hottest()};
}

// A survey takes a fifth of the thread's time, and then rests for four times as long as it ran.
SteadyTime KeyWatch::advance(SteadyTime now) {
  if (!hot_keys_) return kNever;
  if (now >= wanted_until_) {
    hot_keys_.reset();
    survey_.reset();
    report_.reset();
    return kNever;
  }
  hot_keys_->advance(now);
  if (now < next_slice_) return next_slice_;
  if (!survey_) {
    survey_.emplace(keyspace_);
    survey_began_ = now;
  }
  TimeBudget budget{keyspace_.clock()};
  next_slice_ = now + 5 * TimeBudget::kLength;
  if (!survey_->advance(budget)) {
    report_ = survey_->report();
    survey_.reset();
    next_slice_ = now + std::max<SteadyTime::duration>(4 * (now - survey_began_), 1s);
  }
  return next_slice_;
}

}  // namespace mayfly
