// Logs a DEL for each key that expires or is evicted, which is how replicas and the AOF learn of
// it.
#pragma once

#include "commands/effects.h"
#include "store/change_observer.h"

namespace mayfly {

class Propagation final : public ChangeObserver {
 public:
  explicit Propagation(Effects& effects) : effects_{effects} {}

  void removed(DbIndex db, std::string_view key, Cause cause) override {
    if (cause == Cause::expired || cause == Cause::evicted) effects_.add_removal(db, key);
  }

 private:
  Effects& effects_;
};

}  // namespace mayfly
