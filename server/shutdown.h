// A clean stop: let the replicas catch up, store what should be stored, and only then end.
#pragma once

#include <optional>

#include "common/part.h"
#include "server/persistence/persistence.h"

namespace mayfly {

class Node;

class Shutdown final : public Part {
 public:
  struct Manner {
    FinalSave save = FinalSave::if_configured;
    bool now = false;    // Without waiting for replicas.
    bool force = false;  // Even if saving fails.
  };

  explicit Shutdown(Node& node) : node_{node} {}

  // If saving fails, the node logs why and goes on serving.
  void begin(Manner manner);
  // Returns whether there was one to abort.
  bool abort();

  bool under_way() const { return manner_.has_value(); }
  bool done() const { return done_; }

  SteadyTime advance(SteadyTime now) override;

 private:
  Node& node_;
  std::optional<Manner> manner_;
  SteadyTime patience_end_{};
  bool done_ = false;
};

}  // namespace mayfly
