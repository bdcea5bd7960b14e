// A node's first turns: it loads what it had stored, and then takes its role.
#pragma once

#include <functional>
#include <memory>

#include "common/part.h"
#include "server/roles/startup_load.h"

namespace mayfly {

class Membership;
class Persistence;
class Roles;
class SetAside;

class Startup final : public Part {
 public:
  struct Needs {
    const Services& services;
    ReplicationLog& repl_log;
    Disk disk;
    std::shared_ptr<LazyJournal> journal;
    Persistence& persistence;
    SetAside& set_aside;
    Roles& roles;
    Membership& group;
    std::function<void(Status)> stop_node;
  };

  explicit Startup(Needs needs) : Part{Phase::role}, needs_{std::move(needs)} {}

  // The bytes that have been loaded, and that there are to load.
  std::pair<std::uint64_t, std::uint64_t> progress() const { return progress_; }

  SteadyTime advance(SteadyTime now) override;

 private:
  Status take_role(const StartupLoad& load);

  Needs needs_;
  std::unique_ptr<StartupLoad> load_;
  std::pair<std::uint64_t, std::uint64_t> progress_;
  bool ended_ = false;
};

}  // namespace mayfly
