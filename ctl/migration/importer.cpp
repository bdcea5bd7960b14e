#include "ctl/migration/importer.h"

#include <algorithm>

#include "common/numbers.h"
#include "common/text.h"
#include "ctl/backup/key_sender.h"
#include "ctl/backup/transfer.h"
#include "ctl/cli/interrupt.h"

namespace mayfly::ctl {
namespace {

constexpr std::size_t kBatchCommands = 1024;
constexpr std::size_t kBatchBytes = std::size_t{1} << 20;

// The command that adds to a value of this type, or empty if the value has to go whole.
std::string_view adding_command(ValueType type) {
  switch (type) {
    case ValueType::list:
      return "RPUSH";
    case ValueType::set:
      return "SADD";
    case ValueType::zset:
      return "ZADD";
    case ValueType::hash:
      return "HSET";
    case ValueType::string:
    case ValueType::stream:
      break;
  }
  return {};
}

// Sends a large collection as a RESTORE of its first piece, and then commands that add the others.
// One RESTORE of it all could stall the primary for long enough to lose its place.
class PiecewiseSender final : public RecordSink {
 public:
  explicit PiecewiseSender(NodeConnection& node) : keys_{node}, additions_{node} {}

  void begin(const RecordHeader& header) override {
    type_ = header.type;
    adding_ = adding_command(type_);
    restored_ = false;
    piece_size_ = 0;
    RecordHeader first = header;
    if (!adding_.empty()) {
      key_ = header.key;
      first.size = 0;
    }
    keys_.begin(first);
  }

  void add(const Element& element) override {
    constexpr std::size_t kElementCost = 64;
    if (!status_) return;
    restored_ ? hold(element) : keys_.add(element);
    piece_size_ += kElementCost + element.name.size() + element.value.size();
    if (adding_.empty() || piece_size_ < kBatchBytes) return;
    status_ = restored_ ? send_held() : keys_.end();
    if (status_) status_ = finish();
    restored_ = true;
    piece_size_ = 0;
  }

  Status end() override {
    if (!status_) return status_;
    if (!restored_) return keys_.end();
    const Status sent = send_held();
    return sent ? finish() : sent;
  }

  Status finish() {
    const Status restored = keys_.finish();
    return restored ? additions_.finish() : restored;
  }

 private:
  void hold(const Element& element) {
    if (type_ == ValueType::zset) held_.push_back(fmt::format("{}", element.score));
    held_.emplace_back(element.name);
    if (has_element_values(type_)) held_.emplace_back(element.value);
    if (element.deadline.is_set()) deadlines_.emplace_back(element.name, element.deadline);
  }

  Status send_held() {
    if (held_.empty()) return {};
    std::vector<std::string_view> words{adding_, key_};
    words.insert(words.end(), held_.begin(), held_.end());
    Status status = additions_.send(words);
    for (const auto& [field, deadline] : deadlines_) {
      const NumberText time{deadline.ms()};
      const std::string_view expire[] = {"HPEXPIREAT", key_, time, "FIELDS", "1", field};
      status = additions_.send(expire);
    }
    held_.clear();
    deadlines_.clear();
    return status;
  }

  KeySender keys_;
  CheckedPipeline additions_;
  ValueType type_ = ValueType::string;
  std::string_view adding_;
  std::string key_;
  bool restored_ = false;  // Whether the first piece has gone.
  std::size_t piece_size_ = 0;
  std::vector<std::string> held_;
  std::vector<std::pair<std::string, Deadline>> deadlines_;
  Status status_;
};

// WAIT does not say which replicas it counted. So in a group it may miss only as many as could be
// lost with a majority left, whoever else follows.
std::int64_t replicas_needed(const NodeInfo& primary) {
  std::int64_t online = 0;
  for (std::int64_t i = 0; i < primary.integer("connected_slaves").value_or(0); ++i) {
    const NodeInfo replica = primary.parts(fmt::format("slave{}", i));
    if (replica.text("state") == "online" && replica.integer("port") != 0) ++online;
  }
  const std::int64_t members = primary.integer("failover_members").value_or(1);
  return std::max(members / 2, online - (members - 1) / 2);
}

}  // namespace

Status CheckedPipeline::send(Args command) {
  if (!status_) return status_;
  node_.send(command);
  unanswered_.emplace_back(command[0]);
  const bool full = unanswered_.size() == kBatchCommands || node_.queued_bytes() >= kBatchBytes;
  return full ? finish() : status_;
}

Status CheckedPipeline::finish() {
  for (std::size_t i = 0; i < unanswered_.size() && status_; ++i) {
    const auto reply = node_.receive();
    if (!reply) return status_ = reply.error();
    const auto nested = std::ranges::find_if(reply->items, &ReplyValue::is_error);
    const ReplyValue& worst = nested == reply->items.end() ? *reply : *nested;
    if (!worst.is_error()) continue;
    status_ = node_.failure(fmt::format("it cannot apply {}: {}", unanswered_[i],
                                        worst.text.substr(0, worst.text.find(", with args"))));
  }
  unanswered_.clear();
  return status_;
}

Status Importer::begin(std::string_view source) {
  const auto begun = node_.ask({"CLIENT", "IMPORT", "FROM", source});
  return begun ? Status{} : begun.error();
}

Status Importer::load(const SnapshotFile& snapshot, const RdbMetadata& metadata) {
  if (const auto flushed = node_.ask({"FLUSHALL", "ASYNC"}); !flushed) return flushed.error();
  if (Status loaded = replace_libraries(node_, metadata.functions); !loaded) return loaded;
  PiecewiseSender sender{node_};
  const auto read = read_attended(snapshot, sender, "Copying", [&] { return stream_.attend(); });
  if (!read) return read.error();
  if (Status sent = sender.finish(); !sent) return sent;
  // The stream goes on in the database in which it was at the cut.
  const auto selected = node_.ask({"SELECT", NumberText{metadata.cut ? metadata.cut->db : 0}});
  return selected ? Status{} : selected.error();
}

Status Importer::apply_until(std::int64_t offset) {
  Status status = stream_.read_until(offset);
  const std::int64_t start = stream_.taken();
  std::optional<Progress> progress;
  if (std::cmp_greater(offset - start, kBatchBytes)) {
    progress.emplace("Catching up", static_cast<std::uint64_t>(offset - start));
  }
  while (status && stream_.taken() < offset) {
    if (interrupted()) return Error{"interrupted"};
    const auto bytes = stream_.take(offset);
    if (!bytes) return bytes.error();
    unparsed_.append(*bytes);
    status = apply_whole_commands();
    if (status) status = stream_.attend();
    if (progress) progress->show(static_cast<std::uint64_t>(stream_.taken() - start));
  }
  return status ? pipeline_.finish() : status;
}

Status Importer::apply_whole_commands() {
  std::vector<std::string_view> args;
  while (!unparsed_.empty()) {
    args.clear();
    const auto parsed = parser_.parse(unparsed_.view(), args);
    if (parsed.outcome == RequestParser::Outcome::incomplete) break;
    if (!parsed.whole()) return Error{"FROM's stream is malformed: " + parser_.error()};
    const bool is_for_link = args.empty() || equals_ignoring_case(args[0], "ping") ||
                             equals_ignoring_case(args[0], "replconf");
    if (Status sent = is_for_link ? Status{} : pipeline_.send(args); !sent) return sent;
    unparsed_.consume(parsed.size);
  }
  return {};
}

Status Importer::attend() {
  if (const SteadyTime now = SystemClock{}.steady(); now >= next_look_) {
    next_look_ = now + 250ms;
    if (const auto seen = info(); !seen) return seen.error();
  }
  return stream_.attend();
}

Result<bool> Importer::catch_up(std::int64_t offset, SteadyTime deadline) {
  Status status = apply_until(offset);
  if (status) status = attend();
  if (!status) return status.error();
  // WAIT must answer before the connection gives up on it, and takes 0 for no limit.
  const auto left = std::chrono::floor<Milliseconds>(deadline - SystemClock{}.steady());
  const Milliseconds patience = std::max(left * 3 / 4, 1ms);
  const auto held = node_.ask({"WAIT", NumberText{replicas_needed_}, NumberText{patience.count()}});
  if (!held) return held.error();
  return held->integer >= replicas_needed_;
}

Result<NodeInfo> Importer::info() {
  auto info = node_.info();
  if (!info) return info;
  if (info->text("import_state") != "running") return node_.failure("it is no longer importing");
  const std::int64_t limit = info->integer("maxmemory").value_or(0);
  if (memory_ == Memory::must_fit && limit > 0 && info->integer("used_memory") > limit) {
    return node_.failure(fmt::format("the data has outgrown its `maxmemory` of {}",
                                     human_bytes(static_cast<std::size_t>(limit))));
  }
  replicas_needed_ = replicas_needed(*info);
  return info;
}

// Enough replicas hold the data by now, so a primary that fails at the last command costs nothing:
// its successor is not importing.
Status Importer::take_over(std::int64_t offset) {
  stream_.stop_polling();
  if (offset > stream_.taken()) {
    const auto level = catch_up(offset, SystemClock{}.steady() + 5s);
    if (!level) return level.error();
    if (!*level) return node_.failure("its replicas did not confirm the last writes");
  }
  static_cast<void>(node_.call({"CLIENT", "IMPORT", "OFF"}));
  return {};
}

}  // namespace mayfly::ctl
