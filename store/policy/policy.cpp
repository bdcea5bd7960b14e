#include "store/policy/policy.h"

#include <utility>

#include "common/settings/settings.h"
#include "store/keyspace.h"
#include "store/policy/adaptive_policy.h"
#include "store/policy/frequency_policy.h"
#include "store/policy/recency_policy.h"

namespace mayfly {
namespace {

// Policies of one kind give the policy bits the same meaning, and differ only in how they choose.
template <typename Kind>
std::unique_ptr<Policy> switch_to(Keyspace& keyspace, std::unique_ptr<Policy> previous) {
  if (auto* same = dynamic_cast<Kind*>(previous.get())) {
    same->forget_candidates();
    return previous;
  }
  auto policy = std::make_unique<Kind>(keyspace);
  if (previous) {
    policy->succeed(std::unique_ptr<SweptPolicy>{static_cast<SweptPolicy*>(previous.release())});
  }
  return policy;
}

}  // namespace

std::unique_ptr<Policy> make_policy(Keyspace& keyspace, std::unique_ptr<Policy> previous) {
  switch (keyspace.settings().eviction.policy) {
    case EvictionPolicy::allkeys_lfu:
    case EvictionPolicy::volatile_lfu:
      return switch_to<FrequencyPolicy>(keyspace, std::move(previous));
    case EvictionPolicy::allkeys_adaptive:
    case EvictionPolicy::volatile_adaptive:
      return switch_to<AdaptivePolicy>(keyspace, std::move(previous));
    default:
      return switch_to<RecencyPolicy>(keyspace, std::move(previous));
  }
}

}  // namespace mayfly
