#include "ctl/backup/restore.h"

#include <algorithm>
#include <random>

#include "common/numbers.h"
#include "common/text.h"
#include "ctl/backup/footprint.h"
#include "ctl/backup/key_sender.h"
#include "ctl/backup/redis_aof_file.h"
#include "ctl/backup/transfer.h"
#include "ctl/backup/undo_copy.h"
#include "ctl/cli/interrupt.h"
#include "persistence/rdb/payload.h"

namespace mayfly::ctl {
namespace {

using Existing = RestorePlan::Existing;

// What a node must have or allow to take the snapshot's records.
class Demands final : public RecordSink {
 public:
  void begin(const RecordHeader& header) override {
    ++keys;
    key = header.key;
    last_db = std::max(last_db, header.db);
    field_deadlines = field_deadlines || header.has_field_deadlines;
    memory.begin(header);
    payload_.begin(header);
  }
  void add(const Element& element) override {
    memory.add(element);
    payload_.add(element);
  }
  Status end() override {
    Status ended = payload_.end();
    if (payload_.payload().size() > largest_payload) {
      largest_payload = payload_.payload().size();
      largest_key = key;
    }
    return ended ? memory.end() : ended;
  }

  std::uint64_t keys = 0;
  std::string key;  // The last key seen.
  DbIndex last_db = 0;
  bool field_deadlines = false;
  Footprint memory;
  std::uint64_t largest_payload = 0;
  std::string largest_key;

 private:
  PayloadWriter payload_;
};

// `listed` is the reply to FUNCTION LIST.
bool lists_library(const ReplyValue& listed, std::string_view source) {
  const std::string name = library_name(source);
  return std::ranges::any_of(listed.items, [&](const ReplyValue& library) {
    return library.items.size() > 1 && library.items[1].text == name;
  });
}

class Restoration {
 public:
  Restoration(const SnapshotSet& file, Destination& destination, const RestorePlan& plan)
      : file_{file},
        destination_{destination},
        plan_{plan},
        new_keys_{.snapshots = &file,
                  .pattern = plan.pattern,
                  .db = plan.db,
                  .replaces = plan.existing == Existing::replace,
                  .missing_only = plan.existing == Existing::keep,
                  .rebase_ttl = plan.rebase_ttl,
                  .activity = "Restoring"},
        old_keys_{
            .pattern = plan.pattern, .db = plan.db, .replaces = true, .activity = "Putting back"},
        demands_{destination} {}

  Restored run() {
    note_destination();
    using Step = Outcome (Restoration::*)();
    for (const Step step :
         {&Restoration::verify_file, &Restoration::check_contents, &Restoration::check_limits,
          &Restoration::rehearse, &Restoration::copy_old_keys, &Restoration::count_live_keys}) {
      result_.outcome = (this->*step)();
      if (!result_.outcome.ok()) {
        result_.outcome.message += "; nothing was changed";
        return result_;
      }
    }
    if (!plan_.dry_run) result_.outcome = write();
    return result_;
  }

 private:
  bool takes_all() const { return new_keys_.takes_all(); }
  bool is_cluster() const { return destination_.shards() != nullptr; }
  bool can_undo() const { return plan_.existing == Existing::replace && !plan_.no_undo; }
  std::string_view whose() const { return is_cluster() ? "the cluster's" : "the node's"; }
  const NodeInfo& info(std::size_t place) const { return destination_.primaries()[place].info(); }

  Outcome refusal(std::size_t place, std::string_view why) const {
    return {Exit::refused, destination_.connection(place).failure(why)};
  }
  Outcome refusal(std::string_view why) const {
    if (!is_cluster()) return refusal(0, why);
    return {Exit::refused, {fmt::format("the cluster of {}: {}", printable(result_.node), why)}};
  }

  void note_destination() {
    result_.node = destination_.address().text();
    result_.shards = is_cluster() ? destination_.size() : 0;
  }

  Outcome check_each_place(Outcome (Restoration::*check)(std::size_t place)) {
    for (std::size_t place = 0; place < destination_.size(); ++place) {
      if (Outcome checked = (this->*check)(place); !checked.ok()) return checked;
    }
    return Exit::ok;
  }

  Outcome verify_file() {
    const auto chosen = selection_rule(destination_.connection(0), new_keys_);
    if (!chosen) return chosen.error();
    Selection selection{*chosen, demands_};
    RepeatCheck check{selection};
    Reading reading = file_.read(check, "Verifying", plan_.pattern, plan_.db);
    if (!reading.outcome.ok()) return reading.outcome;
    result_.keys = selection.passed();
    result_.expired = selection.expired();
    result_.unmatched = selection.unmatched();
    result_.skipped = reading.unsupported;
    if (takes_all() && !plan_.keys_only) {
      new_keys_.libraries = std::move(reading.metadata.functions);
    }
    if (result_.skipped.count > 0 && !plan_.skip_unsupported) {
      return {Exit::refused,
              {fmt::format("{} has what mayfly cannot hold ({}); --skip-unsupported leaves it out",
                           file_.name(), result_.skipped.text())}};
    }
    if (plan_.rebase_ttl && file_.saved_at() <= UnixTime{}) {
      return {Exit::refused,
              {file_.name() + " does not say when it was saved, which --rebase-ttl needs"}};
    }
    if (is_cluster() && new_keys_.replaces && reading.ownership &&
        !reading.ownership->slots.all()) {
      return refusal(
          fmt::format("{} has the keys of only one shard, and --replace would delete those of all: "
                      "use --merge, "
                      "or a snapshot of the whole cluster",
                      file_.name()));
    }
    if (const auto name = repeated_library(new_keys_.libraries)) {
      fmt::print(stderr,
                 "mayflyctl: warning: the shards had different versions of library {}; all "
                 "get the same one\n",
                 shown(*name));
    }
    return Exit::ok;
  }

  Outcome note_contents(std::size_t place) {
    const NodeInfo& node = info(place);
    if (!node.is_primary()) {
      const bool follows = node.integer("master_port") > 0;
      return refusal(place, follows
                                ? fmt::format("it is a replica; restore to its primary, {}:{}",
                                              node.text("master_host"), node.text("master_port"))
                                : "it is not a primary");
    }
    result_.keys_before += static_cast<std::uint64_t>(
        plan_.db ? node.parts(fmt::format("db{}", *plan_.db)).integer("keys").value_or(0)
                 : node.total("keys"));
    result_.replicas += static_cast<std::uint64_t>(node.integer("connected_slaves").value_or(0));
    const auto listed = destination_.connection(place).call({"FUNCTION", "LIST"});
    if (!listed) return listed.error();
    node_has_libraries_ = node_has_libraries_ || !listed->items.empty();
    if (plan_.existing == Existing::keep) {
      std::erase_if(new_keys_.libraries,
                    [&](const std::string& source) { return lists_library(*listed, source); });
    }
    return Exit::ok;
  }

  Outcome check_contents() {
    if (const Status refreshed = destination_.refresh(); !refreshed) return refreshed.error();
    if (Outcome noted = check_each_place(&Restoration::note_contents); !noted.ok()) return noted;
    result_.libraries = new_keys_.libraries.size();
    const bool may_clash = node_has_libraries_ && !new_keys_.libraries.empty();
    if (plan_.existing == Existing::refuse && (result_.keys_before > 0 || may_clash)) {
      return refusal(fmt::format("it holds {}{}: choose --replace or --merge, or --missing-only",
                                 counted(result_.keys_before, "key"),
                                 may_clash ? " and some functions" : ""));
    }
    const bool only_deletes = plan_.existing == Existing::replace && result_.keys_before > 0 &&
                              result_.keys == 0 && new_keys_.libraries.empty();
    if (!only_deletes) return Exit::ok;
    return refusal("--replace would delete keys and restore none, since " + why_no_keys());
  }

  std::string why_no_keys() const {
    if (result_.expired > 0) return "the file's have expired (see --rebase-ttl)";
    if (result_.unmatched > 0) return fmt::format("none of the file's fits {}", plan_.filters());
    return "the file has none that mayfly can hold";
  }

  Outcome check_limits() { return check_each_place(&Restoration::check_limits_of); }

  Outcome check_limits_of(std::size_t place) {
    NodeConnection& node = destination_.connection(place);
    const Demands& demands = demands_[place];
    const DbIndex last_db = std::max(demands.last_db, plan_.db.value_or(0));
    const std::string_view wanted_by = plan_.db ? "--db names" : "the file has keys in";
    if (last_db > 0 && (is_cluster() ||
                        (info(place).is_mayfly() && info(place).integer("cluster_enabled") == 1))) {
      return refusal(
          fmt::format("it has only database 0, and {} database {}; --db 0 leaves the others out",
                      wanted_by, last_db));
    }
    const auto selected = node.call({"SELECT", NumberText{last_db}});
    if (!selected) return selected.error();
    if (selected->is_error()) {
      return refusal(place, fmt::format("{} database {}, beyond its `databases`: {}", wanted_by,
                                        last_db, selected->text));
    }
    if (Outcome room = check_memory(place, 0); !room.ok()) return room;
    for (const std::string_view setting : {"proto-max-bulk-len", "client-query-buffer-limit"}) {
      const auto reply = node.call({"CONFIG", "GET", setting});
      if (!reply) return reply.error();
      const auto limit = parse_integer(reply->items.size() == 2 ? reply->items[1].text : "");
      if (limit && std::cmp_greater(demands.largest_payload, *limit)) {
        return refusal(place,
                       fmt::format("key {} takes {} bytes, more than its `{}`",
                                   shown(demands.largest_key), demands.largest_payload, setting));
      }
    }
    return Exit::ok;
  }

  // `staying` is the memory of the node's keys that the restore leaves alone.
  Outcome check_memory(std::size_t place, std::uint64_t staying) const {
    const auto maxmemory = static_cast<std::uint64_t>(info(place).integer("maxmemory").value_or(0));
    const std::uint64_t needed = demands_[place].memory.bytes();
    if (maxmemory == 0 || staying + needed <= maxmemory) return Exit::ok;
    return refusal(
        place, fmt::format(
                   "the keys need {}{}, and its `maxmemory` is {}", human_bytes(needed),
                   staying > 0 ? fmt::format(" beside the {} that stay", human_bytes(staying)) : "",
                   human_bytes(maxmemory)));
  }

  Outcome rehearse() { return check_each_place(&Restoration::rehearse_on); }

  // A key with an unused name and a deadline long past is checked like any other, but not kept.
  // So restoring one finds a missing permission, a primary without a lease or an unknown format,
  // and changes nothing.
  Outcome rehearse_on(std::size_t place) {
    const Demands& demands = demands_[place];
    if (is_cluster() && demands.keys == 0) return Exit::ok;
    PayloadWriter sample;
    sample.begin({.type = ValueType::hash, .has_field_deadlines = demands.field_deadlines});
    sample.add({.name = "field", .deadline = Deadline::at(SystemClock{}.now() + 24h)});
    if (const Status ended = sample.end(); !ended) return ended.error();
    // The search ends, since a name with a hash tag stays in its slot, and others reach every slot.
    std::string key;
    std::uint64_t number = std::random_device{}();
    do {
      key = fmt::format("{}:mayflyctl:{}", demands.key, number++);
    } while (destination_.place_of(key) != place);
    const auto reply =
        destination_.connection(place).call({"RESTORE", key, "1", sample.payload(), "ABSTTL"});
    if (!reply) return reply.error();
    const bool will_have_room =
        reply->text.starts_with("OOM") && plan_.existing == Existing::replace;
    const bool has_moved = is_cluster() && reply->text.starts_with("MOVED");
    if (!reply->is_error() || will_have_room || has_moved) return Exit::ok;
    return refusal(place,
                   fmt::format("it refuses RESTORE{}: {}",
                               demands.field_deadlines ? " of a hash with fields' deadlines" : "",
                               reply->text));
  }

  // A dry run takes the copy too, since it may be refused or find no room.
  Outcome copy_old_keys() {
    if (!can_undo() || (result_.keys_before == 0 && !node_has_libraries_)) return Exit::ok;
    const auto no_way_back = [this](std::string_view why) {
      return Outcome{interrupted() ? Exit::interrupted : Exit::refused,
                     {fmt::format("{} keys could not be put back if the restore failed "
                                  "({}); --no-undo takes that risk",
                                  whose(), why)}};
    };
    auto copy = UndoCopy::take(destination_);
    if (!copy) return no_way_back(copy.error().message);
    undo_ = std::move(*copy);
    old_keys_.snapshots = &undo_->snapshots();

    PerPrimary<Footprint> going{destination_};
    KeyCounter ignored;
    Selection selection{{.pattern = plan_.pattern, .db = plan_.db},
                        takes_all() ? static_cast<RecordSink&>(ignored) : going};
    Reading reading = undo_->snapshots().read(selection, "Verifying", plan_.pattern, plan_.db);
    if (!reading.outcome.ok()) return no_way_back(reading.outcome.message);
    if (reading.unsupported.count > 0) return no_way_back("it has " + reading.unsupported.text());
    if (takes_all()) old_keys_.libraries = std::move(reading.metadata.functions);

    for (std::size_t place = 0; place < destination_.size() && !takes_all(); ++place) {
      // Other servers count memory in their own way, and a node that evicts makes room by itself.
      const NodeInfo& node = info(place);
      if (!node.is_mayfly() || node.text("maxmemory_policy") != "noeviction") continue;
      const auto used = static_cast<std::uint64_t>(node.integer("used_memory").value_or(0));
      Outcome room = check_memory(place, used - std::min(used, going[place].bytes()));
      if (!room.ok()) return room;
    }
    return Exit::ok;
  }

  Outcome count_live_keys() {
    if (!plan_.dry_run) return Exit::ok;
    Pipeline pipeline{destination_, Pipeline::Moved::follow};
    LiveKeyCounter counter{pipeline};
    if (result_.keys_before > 0) {
      const auto rule = selection_rule(destination_.connection(0), new_keys_);
      if (!rule) return rule.error();
      Selection selection{*rule, counter};
      Outcome outcome = file_.read(selection, "Counting").outcome;
      if (const Status asked = pipeline.finish(); !asked) outcome = asked.error();
      // The restore itself does not need the right to EXISTS.
      if (outcome.message.find("permissions to run the 'exists'") != std::string::npos)
        return Exit::ok;
      if (!outcome.ok()) return outcome;
    }
    const bool keeps = plan_.existing == Existing::keep;
    result_.kept = keeps ? pipeline.present() : 0;
    result_.overwritten = keeps ? 0 : pipeline.present();
    result_.keys -= std::min(result_.keys, result_.kept);
    return Exit::ok;
  }

  Outcome write() {
    catch_interrupts();
    if (undo_) {
      fmt::print(stderr, "mayflyctl: until the restore ends, {} old keys are in {}\n", whose(),
                 undo_->shown_path());
    }
    const Transferred sent = transfer(destination_, new_keys_);
    note_destination();
    if (!sent.outcome.ok()) return sent.complete ? sent.outcome : failed(sent);
    result_.keys = sent.keys;
    result_.kept = sent.kept;
    result_.expired = sent.expired;
    result_.unmatched = sent.unmatched;
    result_.evicted = sent.evicted;
    result_.replicas = sent.replicas;
    result_.replicas_confirmed = sent.replicas_confirmed;
    return sent.evicted == 0 && sent.replicas_confirmed >= sent.replicas ? Exit::ok : Exit::found;
  }

  Outcome failed(const Transferred& sent) {
    Outcome outcome = sent.outcome;
    if (interrupted()) outcome.exit = Exit::interrupted;
    if (!can_undo()) {
      outcome.message += fmt::format("; {} of {} went in, and {} will add the rest", sent.keys,
                                     counted(result_.keys, "key"), way_to_finish());
      return outcome;
    }
    // A second interruption stops this too.
    forget_interrupt();
    const bool touched_keys = sent.deleted || sent.keys > 0;
    const Status undone = touched_keys ? put_keys_back() : put_libraries_back();
    if (undone) {
      outcome.message += touched_keys ? fmt::format("; {} old keys were put back", whose())
                                      : "; nothing was changed";
      return outcome;
    }
    outcome.message += "; undoing the restore failed too: " + undone.error().message;
    if (undo_) {
      undo_->keep();
      outcome.message += fmt::format(". The {}'s old keys are in {}",
                                     is_cluster() ? "cluster" : "node", undo_->shown_path());
    }
    return outcome;
  }

  std::string_view way_to_finish() const {
    return plan_.existing == Existing::keep || plan_.keys_only ? "running it again" : "--merge";
  }

  Status put_keys_back() {
    if (const auto found = destination_.find_again(); !found) return found.error();
    const Transferred sent = transfer(destination_, old_keys_);
    return sent.complete ? Status{} : Error{sent.outcome.message};
  }

  Status put_libraries_back() {
    if (new_keys_.libraries.empty()) return {};
    if (const auto found = destination_.find_again(); !found) return found.error();
    return destination_.on_each_primary([this](FollowedPrimary& primary) {
      return replace_libraries(primary.connection(), old_keys_.libraries);
    });
  }

  const SnapshotSet& file_;
  Destination& destination_;
  const RestorePlan& plan_;
  TransferPlan new_keys_;
  TransferPlan old_keys_;
  std::unique_ptr<UndoCopy> undo_;  // Null if the node has nothing to lose, or no undo is wanted.
  PerPrimary<Demands> demands_;     // By the places at the start, which last until keys are sent.
  bool node_has_libraries_ = false;
  Restored result_;
};

}  // namespace

Restored restore_snapshot(const std::string& path, const Target& node, const RestorePlan& plan) {
  const auto [opened, file, is_aof] = open_backup(path);
  if (!opened.ok()) return {opened};
  return restore_snapshot(*file, node, plan);
}

Restored restore_snapshot(const SnapshotSet& file, const Target& node, const RestorePlan& plan) {
  auto destination = Destination::open(node);
  if (!destination) return {destination.error()};
  return Restoration{file, *destination, plan}.run();
}

}  // namespace mayfly::ctl
