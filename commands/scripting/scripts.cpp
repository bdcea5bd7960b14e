#include "commands/scripting/scripts.h"

#include "commands/executor.h"
#include "commands/scripting/functions.h"
#include "commands/scripting/script_cache.h"
#include "commands/scripting/script_run.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

constexpr CommandFlags kOnlyNeedsRoom = kDenyOom | kLoading | kStale;

}  // namespace

Scripts::Scripts(const Services& services) : services_{services} {}
Scripts::~Scripts() = default;

ScriptCache& Scripts::cache() {
  if (!cache_) cache_ = std::make_unique<ScriptCache>(services_, evicted_scripts_);
  return *cache_;
}

Functions& Scripts::functions() {
  if (!functions_ || functions_->outdated()) functions_ = std::make_unique<Functions>(services_);
  return *functions_;
}

void Scripts::flush_cache() { cache_.reset(); }

void Scripts::flush_functions() {
  functions_.reset();
  services_.keyspace.libraries().replace({});
}

std::string_view Scripts::busy_error() const {
  if (running_ == nullptr) return {};
  return running_->routine().kind == RoutineKind::script
             ? "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN "
               "NOSAVE."
             : "BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN "
               "NOSAVE.";
}

void Scripts::abandon() {
  if (running_ != nullptr) running_->abandon();
}

std::chrono::system_clock::time_point Scripts::time() const {
  return running_ != nullptr ? running_->time() : services_.clock.wall();
}

std::string_view Scripts::make_room(Caller& caller) {
  return services_.executor.nested() ? transaction_refusal_ : caller.refusal(kOnlyNeedsRoom);
}

void Scripts::make_room_for_transaction(Caller& caller) {
  transaction_refusal_ = caller.refusal(kOnlyNeedsRoom);
}

Scripts::Figures Scripts::figures() {
  Figures figures{.evicted_scripts = evicted_scripts_};
  if (cache_) {
    figures.scripts = cache_->size();
    figures.scripts_memory = cache_->interpreter().memory();
  }
  if (!services_.keyspace.libraries().sources().empty()) {
    figures.libraries = functions().libraries().size();
    figures.functions = functions().size();
    figures.functions_memory = functions().interpreter().memory();
  }
  return figures;
}

}  // namespace mayfly
