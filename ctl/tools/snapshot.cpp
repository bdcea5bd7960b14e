// `snapshot`: a backup of a running node.
#include <boost/json/value.hpp>

#include "common/text.h"
#include "ctl/backup/pull.h"
#include "ctl/client/connection.h"

namespace mayfly::ctl {
namespace {

// Whether the node is a replica with no link to its primary. A user who may not send INFO gets
// false.
bool is_cut_off(const Target& node) {
  const auto info = info_of(node, "replication");
  return info && info->text("master_link_status") == "down";
}

class SnapshotTool final : public Tool {
 public:
  void declare(Options& options) override {
    options.positional("NODE", node_, "HOST:PORT or a redis:// URL, of a primary or a replica.");
    options.positional("FILE", path_, "Replaced only once the new snapshot has been verified.");
    access_.declare(options);
    options.examples(R"(  mayflyctl snapshot 127.0.0.1:6379 backup.rdb
  mayflyctl snapshot rediss://cache.example:6380 backup.rdb --cacert ca.crt)");
  }

  Outcome run(Console& console) override {
    const auto target = Target::parse(node_, access_);
    if (!target) return {Exit::usage, target.error()};
    const Pulled pulled = pull_snapshot(*target, path_);
    const auto& [outcome, metadata, unsupported] = pulled.reading;
    if (!outcome.ok()) return outcome;
    console.line("Saved {} from {} to {} ({}, verified).", counted(pulled.keys, "key"),
                 target->address.text(), shown(path_), human_bytes(pulled.bytes));
    if (unsupported.count > 0) {
      console.line("It includes what mayfly cannot hold: {}.", unsupported.text());
    }
    const bool stale = is_cut_off(*target);
    if (stale) console.line("It may be out of date: the node has no link to its primary.");
    console.json({{"file", path_},
                  {"node", target->address.text()},
                  {"bytes", pulled.bytes},
                  {"keys", pulled.keys},
                  {"libraries", metadata.functions.size()},
                  {"unsupported", unsupported.count},
                  {"stale", stale},
                  {"saved_at_ms", unix_ms(metadata.saved_at)}});
    return stale ? Exit::found : Exit::ok;
  }

 private:
  std::string node_;
  std::string path_;
  Access access_;
};

}  // namespace

std::unique_ptr<Tool> make_snapshot() { return std::make_unique<SnapshotTool>(); }

}  // namespace mayfly::ctl
