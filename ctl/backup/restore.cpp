#include "ctl/backup/restore.h"

#include <algorithm>
#include <random>

#include "common/numbers.h"
#include "common/text.h"
#include "ctl/backup/filters.h"
#include "ctl/backup/key_sender.h"
#include "ctl/cli/interrupt.h"

namespace mayfly::ctl {
namespace {

using Existing = RestorePlan::Existing;

// What a node must have or allow to take the snapshot's records.
class Demands final : public RecordSink {
 public:
  void begin(const RecordHeader& header) override {
    key = header.key;
    is_set_ = header.type == ValueType::set;
    last_db = std::max(last_db, header.db);
    field_deadlines = field_deadlines || header.has_field_deadlines;
    least_memory += header.key.size();
    payload_.begin(header);
  }
  void add(const Element& element) override {
    const bool may_be_packed = is_set_ && parse_integer(element.name);
    least_memory += may_be_packed ? 2 : element.name.size() + element.value.size();
    payload_.add(element);
  }
  Status end() override {
    Status ended = payload_.end();
    if (payload_.payload().size() > largest_payload) {
      largest_payload = payload_.payload().size();
      largest_key = key;
    }
    return ended;
  }

  std::string key;  // The last key seen.
  DbIndex last_db = 0;
  bool field_deadlines = false;
  std::uint64_t least_memory = 0;
  std::uint64_t largest_payload = 0;
  std::string largest_key;

 private:
  PayloadWriter payload_;
  bool is_set_ = false;
};

class Restoration {
 public:
  Restoration(const SnapshotFile& file, NodeConnection& node, const RestorePlan& plan,
              Milliseconds wait)
      : file_{file}, node_{node}, plan_{plan}, replica_wait_{wait} {}

  Restored run() {
    using Step = Outcome (Restoration::*)();
    for (const Step step : {&Restoration::verify_file, &Restoration::check_contents,
                            &Restoration::check_limits, &Restoration::rehearse}) {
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
  bool takes_all() const { return plan_.pattern == "*"; }
  Outcome refusal(std::string_view why) const { return {Exit::refused, node_.failure(why)}; }

  // Deadlines are judged by the node's clock, since it is the one that will enforce them.
  Result<Selection::Rule> rule() {
    const auto time = node_.ask({"TIME"});
    if (!time) return time.error();
    if (time->items.size() != 2) return node_.failure("TIME did not give a time");
    const UnixTime now{parse_integer(time->items[0].text).value_or(0) * 1000ms +
                       parse_integer(time->items[1].text).value_or(0) / 1000 * 1ms};
    if (!plan_.rebase_ttl) return Selection::Rule{plan_.pattern, now};
    const UnixTime saved_at = std::max(file_.saved_at(), UnixTime{});
    return Selection::Rule{plan_.pattern, saved_at, now - saved_at};
  }

  void count(const Selection& selection) {
    result_.keys = selection.passed();
    result_.expired = selection.expired();
    result_.unmatched = selection.unmatched();
  }

  Outcome verify_file() {
    const auto chosen = rule();
    if (!chosen) return chosen.error();
    Selection selection{*chosen, demands_};
    RepeatCheck check{selection};
    Reading reading = file_.read(check, "Verifying", plan_.pattern);
    if (!reading.outcome.ok()) return reading.outcome;
    count(selection);
    result_.skipped = reading.unsupported;
    if (takes_all()) libraries_ = std::move(reading.metadata.functions);
    result_.libraries = libraries_.size();
    if (result_.skipped.count > 0 && !plan_.skip_unsupported) {
      return {Exit::refused,
              {fmt::format("{} has what mayfly cannot hold ({}); --skip-unsupported leaves it out",
                           file_.name(), result_.skipped.text())}};
    }
    if (plan_.rebase_ttl && file_.saved_at() <= UnixTime{}) {
      return {Exit::refused,
              {file_.name() + " does not say when it was saved, which --rebase-ttl needs"}};
    }
    return Exit::ok;
  }

  Outcome check_contents() {
    auto info = node_.info();
    if (!info) return info.error();
    before_ = std::move(*info);
    if (!before_.is_primary()) {
      const bool follows = before_.integer("master_port") > 0;
      return refusal(follows ? fmt::format("it is a replica; restore to its primary, {}:{}",
                                           before_.text("master_host"), before_.text("master_port"))
                             : "it is not a primary");
    }
    result_.keys_before = static_cast<std::uint64_t>(before_.total("keys"));
    result_.replicas = static_cast<std::uint64_t>(before_.integer("connected_slaves").value_or(0));
    const auto listed = node_.call({"FUNCTION", "LIST"});
    if (!listed) return listed.error();
    node_has_libraries_ = !listed->items.empty();
    const bool may_clash = node_has_libraries_ && !libraries_.empty();
    if (plan_.existing == Existing::refuse && (result_.keys_before > 0 || may_clash)) {
      return refusal(fmt::format("it holds {}{}: choose --replace or --merge",
                                 counted(result_.keys_before, "key"),
                                 may_clash ? " and some functions" : ""));
    }
    const bool only_deletes = plan_.existing == Existing::replace && result_.keys_before > 0 &&
                              result_.keys == 0 && libraries_.empty();
    if (!only_deletes) return Exit::ok;
    return refusal("--replace would delete keys and restore none, since " + why_no_keys());
  }

  std::string why_no_keys() const {
    if (result_.expired > 0) return "the file's have expired (see --rebase-ttl)";
    if (result_.unmatched > 0) return "none of the file's fits --match";
    return "the file has none that mayfly can hold";
  }

  Outcome check_limits() {
    const auto selected = node_.call({"SELECT", NumberText{demands_.last_db}});
    if (!selected) return selected.error();
    if (selected->is_error()) {
      return refusal(fmt::format("the file uses database {}, beyond its `databases`: {}",
                                 demands_.last_db, selected->text));
    }
    const auto maxmemory = static_cast<std::uint64_t>(before_.integer("maxmemory").value_or(0));
    if (maxmemory != 0 && demands_.least_memory > maxmemory) {
      return refusal(fmt::format("the keys need at least {}, and its `maxmemory` is {}",
                                 human_bytes(demands_.least_memory), human_bytes(maxmemory)));
    }
    for (const std::string_view setting : {"proto-max-bulk-len", "client-query-buffer-limit"}) {
      const auto reply = node_.call({"CONFIG", "GET", setting});
      if (!reply) return reply.error();
      const auto limit = parse_integer(reply->items.size() == 2 ? reply->items[1].text : "");
      if (limit && std::cmp_greater(demands_.largest_payload, *limit)) {
        return refusal(fmt::format("key {} takes {} bytes, more than its `{}`",
                                   shown(demands_.largest_key), demands_.largest_payload, setting));
      }
    }
    return Exit::ok;
  }

  // A key with an unused name and a deadline long past is checked like any other, but not kept.
  // So restoring one finds a missing permission, a primary without a lease or an unknown format,
  // and changes nothing.
  Outcome rehearse() {
    PayloadWriter sample;
    sample.begin({.type = ValueType::hash, .has_field_deadlines = demands_.field_deadlines});
    sample.add({.name = "field", .deadline = Deadline::at(SystemClock{}.now() + 24h)});
    if (const Status ended = sample.end(); !ended) return ended.error();
    const std::string key = fmt::format("{}:mayflyctl:{}", demands_.key, std::random_device{}());
    const auto reply = node_.call({"RESTORE", key, "1", sample.payload(), "ABSTTL"});
    if (!reply) return reply.error();
    const bool will_have_room =
        reply->text.starts_with("OOM") && plan_.existing == Existing::replace;
    if (!reply->is_error() || will_have_room) return Exit::ok;
    return refusal(fmt::format("it refuses RESTORE{}: {}",
                               demands_.field_deadlines ? " of a hash with fields' deadlines" : "",
                               reply->text));
  }

  Status command(NodeConnection::Words words) {
    const auto reply = node_.ask(words);
    return reply ? Status{} : reply.error();
  }

  Status load_libraries() {
    for (const std::string& source : libraries_) {
      if (Status loaded = command({"FUNCTION", "LOAD", "REPLACE", source}); !loaded) return loaded;
    }
    return {};
  }

  Status delete_matching(std::string_view db) {
    if (Status selected = command({"SELECT", db}); !selected) return selected;
    std::string cursor = "0";
    do {
      const auto page = node_.ask({"SCAN", cursor, "MATCH", plan_.pattern, "COUNT", "1000"});
      if (!page) return page.error();
      if (page->items.size() != 2) return node_.failure("SCAN did not give a cursor and keys");
      cursor = page->items[0].text;
      std::vector<std::string_view> words{"UNLINK"};
      for (const ReplyValue& key : page->items[1].items) words.emplace_back(key.text);
      if (words.size() == 1) continue;
      if (const auto reply = node_.ask(words); !reply) return reply.error();
    } while (cursor != "0");
    return {};
  }

  // The libraries go in first, so that a node that cannot compile one keeps its keys. A node that
  // is out of memory loads none, though, until its keys are gone.
  Status prepare() {
    Status loaded = load_libraries();
    if (plan_.existing != Existing::replace) return loaded;
    if (!loaded && loaded.error().message.find("failed: OOM") == std::string::npos) return loaded;
    if (takes_all()) {
      // SYNC stalls the node, but Redis counts what it has yet to free against `maxmemory`.
      const bool is_mayfly = !before_.text("mayfly_version").empty();
      Status status = command({"FLUSHALL", is_mayfly ? "ASYNC" : "SYNC"});
      if (status && node_has_libraries_) status = command({"FUNCTION", "FLUSH"});
      return status ? load_libraries() : status;
    }
    for (const std::string& db : before_.databases()) {
      if (Status deleted = delete_matching(db); !deleted) return deleted;
    }
    return {};
  }

  Outcome write() {
    catch_interrupts();
    if (const Status prepared = prepare(); !prepared) return prepared.error();
    const auto chosen = rule();
    if (!chosen) return chosen.error();
    KeySender sender{node_};
    Selection selection{*chosen, sender};
    Outcome outcome = file_.read(selection, "Restoring").outcome;
    if (const Status sent = sender.finish(); !sent) outcome = sent.error();
    if (!outcome.ok()) {
      outcome.message += fmt::format("; {} of {} went in, and --merge will add the rest",
                                     sender.accepted(), counted(result_.keys, "key"));
      return outcome;
    }
    count(selection);
    return confirm();
  }

  Outcome confirm() {
    const auto confirmed =
        node_.ask({"WAIT", NumberText{result_.replicas}, NumberText{replica_wait_.count()}});
    const auto after = confirmed ? node_.info("stats") : confirmed.error();
    if (!after) return Error{"every key was accepted, but then " + after.error().message};
    result_.replicas_confirmed = static_cast<std::uint64_t>(confirmed->integer);
    result_.evicted = static_cast<std::uint64_t>(std::max<std::int64_t>(
        0,
        after->integer("evicted_keys").value_or(0) - before_.integer("evicted_keys").value_or(0)));
    const bool complete = result_.evicted == 0 && result_.replicas_confirmed >= result_.replicas;
    return complete ? Exit::ok : Exit::found;
  }

  const SnapshotFile& file_;
  NodeConnection& node_;
  const RestorePlan& plan_;
  Milliseconds replica_wait_;
  Demands demands_;
  std::vector<std::string> libraries_;
  NodeInfo before_;
  bool node_has_libraries_ = false;
  Restored result_;
};

}  // namespace

Restored restore_snapshot(const std::string& path, const Target& node, const RestorePlan& plan) {
  const auto file = SnapshotFile::open(path);
  if (!file) return {file.error()};
  auto connection = NodeConnection::open(node);
  if (!connection) return {connection.error()};
  return Restoration{*file, *connection, plan, node.access.timeout / 2 + 1ms}.run();
}

}  // namespace mayfly::ctl
