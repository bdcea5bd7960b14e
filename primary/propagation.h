// Logs a DEL for each key that expires or is evicted, and an HDEL for fields that expire, which is
// how replicas and the AOF learn of them.
#pragma once

#include <vector>

#include "commands/effects.h"
#include "store/change_observer.h"

namespace mayfly {

class Propagation final : public ChangeObserver {
 public:
  explicit Propagation(Effects& effects) : effects_{effects} {}

  void removed(DbIndex db, std::string_view key, Cause cause) override {
    if (cause == Cause::expired || cause == Cause::evicted || cause == Cause::fields_expired) {
      const std::string_view del[] = {"DEL", key};
      effects_.add_removal(db, del);
    }
  }

  void fields_expired(DbIndex db, std::string_view key,
                      std::span<const std::string> fields) override {
    if (fields.empty()) return;
    std::vector<std::string_view> hdel{"HDEL", key};
    hdel.insert(hdel.end(), fields.begin(), fields.end());
    effects_.add_removal(db, hdel);
  }

 private:
  Effects& effects_;
};

}  // namespace mayfly
