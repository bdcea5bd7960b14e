// `restore`: a snapshot into a running primary.
#include "ctl/backup/restore.h"

#include <boost/json/value.hpp>

namespace mayfly::ctl {
namespace {

class RestoreTool final : public Tool {
 public:
  void declare(Options& options) override {
    options.positional("FILE", path_, "A snapshot of mayfly, Redis or Valkey, or Redis's AOF.");
    options.positional("NODE", node_, "The primary: HOST:PORT or a redis:// URL.");
    options.flag("--replace", replace_, "First deletes the node's keys (that --match).");
    options.flag("--no-undo", plan_.no_undo,
                 "With --replace, takes no copy of the node's keys to put back.");
    options.flag("--merge", merge_, "Keeps the node's keys, unless the file has the same name.");
    options.text("--match", "PATTERN", plan_.pattern, "Only these keys, and no functions.");
    options.flag("--dry-run", plan_.dry_run, "Makes every check, and changes nothing.");
    options.flag("--skip-unsupported", plan_.skip_unsupported,
                 "Leaves out arrays and modules' data.");
    options.flag("--rebase-ttl", plan_.rebase_ttl,
                 "Gives each key the time it had left when saved.");
    access_.declare(options);
    options.examples(R"(  mayflyctl restore backup.rdb 127.0.0.1:6379
  mayflyctl restore backup.rdb 127.0.0.1:6379 --replace --dry-run
  mayflyctl restore backup.rdb 127.0.0.1:6379 --merge --match 'session:*' --rebase-ttl)");
  }

  Outcome run(Console& console) override {
    const auto target = Target::parse(node_, access_);
    if (!target) return {Exit::usage, target.error()};
    if (replace_ && merge_) return {Exit::usage, {"give --replace or --merge, not both"}};
    if (replace_) plan_.existing = RestorePlan::Existing::replace;
    if (merge_) plan_.existing = RestorePlan::Existing::merge;
    const Restored restored = restore_snapshot(path_, *target, plan_);
    if (restored.outcome.message.empty()) report(restored, console);
    return restored.outcome;
  }

 private:
  void report(const Restored& restored, Console& console) const {
    console.line("{} {} to {}, which held {}.", plan_.dry_run ? "Would restore" : "Restored",
                 counted(restored.keys, "key"), restored.node,
                 counted(restored.keys_before, "key"));
    if (restored.libraries > 0) console.line("Function libraries: {}.", restored.libraries);
    if (restored.expired > 0) {
      console.line("Left out as expired: {}{}.", counted(restored.expired, "key"),
                   plan_.rebase_ttl ? "" : " (see --rebase-ttl)");
    }
    if (restored.unmatched > 0) {
      console.line("Left out by --match: {}.", counted(restored.unmatched, "key"));
    }
    if (restored.skipped.count > 0)
      console.line("Left out as unsupported: {}.", restored.skipped.text());
    if (restored.evicted > 0) {
      console.line("The node evicted {} meanwhile: raise its `maxmemory` to keep them all.",
                   counted(restored.evicted, "key"));
    }
    if (restored.replicas > 0 && !plan_.dry_run) {
      console.line("Confirmed by {} of {}.", restored.replicas_confirmed,
                   counted(restored.replicas, "replica"));
    }
    console.json({{"node", restored.node},
                  {"dry_run", plan_.dry_run},
                  {"keys", restored.keys},
                  {"libraries", restored.libraries},
                  {"expired", restored.expired},
                  {"unmatched", restored.unmatched},
                  {"unsupported", restored.skipped.count},
                  {"keys_before", restored.keys_before},
                  {"evicted", restored.evicted},
                  {"replicas", restored.replicas},
                  {"replicas_confirmed", restored.replicas_confirmed}});
  }

  std::string path_;
  std::string node_;
  bool replace_ = false;
  bool merge_ = false;
  RestorePlan plan_;
  Access access_;
};

}  // namespace

std::unique_ptr<Tool> make_restore() { return std::make_unique<RestoreTool>(); }

}  // namespace mayfly::ctl
