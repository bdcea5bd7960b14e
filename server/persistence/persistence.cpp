#include "server/persistence/persistence.h"

#include <utility>

#include "server/info.h"
#include "server/node.h"
#include "server/roles/roles.h"

namespace mayfly {
namespace {

// Keeps nothing.
class NoPersistence final : public Persistence {
 public:
  explicit NoPersistence(Node& node) : node_{node} {}

  SteadyTime advance(SteadyTime now) override {
    if (std::exchange(started_, true)) return kNever;
    node_.roles().start();
    return now;
  }
  void report(Info& info) override {
    info.section(Section::persistence).flag("rdb_bgsave_in_progress", false);
  }
  const Condition& condition() const override { return condition_; }
  std::pair<std::uint64_t, std::uint64_t> load_progress() const override { return {}; }
  void history_ending() override {}
  void history_replaced() override {}
  void hasten_sync() override {}
  Status finish(FinalSave /*save*/) override { return {}; }

 private:
  Node& node_;
  Condition condition_;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Persistence> make_persistence(Node& node) {
  return std::make_unique<NoPersistence>(node);
}

void add_persistence_commands(CommandTable& /*table*/) {}

}  // namespace mayfly
