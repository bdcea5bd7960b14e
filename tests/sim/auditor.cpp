#include "tests/sim/auditor.h"

#include <bit>

#include "common/text.h"
#include "persistence/rdb/reader.h"
#include "replication/replication_log.h"
#include "server/node.h"
#include "server/roles/roles.h"
#include "store/keyspace.h"
#include "store/record_digests.h"
#include "tests/disks/memory_folder.h"
#include "tests/sim/seeds.h"

namespace mayfly {
namespace {

// Blind to the order of keys and of members, and to how a string is cut into pieces.
class Fingerprint final : public RecordSink {
 public:
  void begin(const RecordHeader& header) override {
    type_ = header.type;
    record_ =
        mix(mix(mix(hash(header.key), header.db), static_cast<int>(type_)), note(header.deadline));
    elements_ = 0;
    string_.clear();
    if (type_ == ValueType::stream) stream_.begin(header);
  }

  void add(const Element& element) override {
    if (type_ == ValueType::string) {
      string_ += element.name;
      return;
    }
    if (type_ == ValueType::stream) return stream_.add(element);
    // A packed sorted set does not keep the sign of zero.
    const auto score = std::bit_cast<std::uint64_t>(element.score + 0.0);
    const auto one =
        mix(mix(mix(hash(element.name), hash(element.value)), score), note(element.deadline));
    elements_ = type_ == ValueType::list ? mix(elements_, one) : elements_ + one;
  }

  Status end() override {
    ++keys;
    if (type_ == ValueType::stream) elements_ = stream_.finish();
    sum += mix(mix(record_, elements_), hash(string_));
    return {};
  }

  std::size_t keys = 0;
  std::uint64_t sum = 0;
  Deadline earliest;

 private:
  static std::uint64_t hash(std::string_view bytes) { return std::hash<std::string_view>{}(bytes); }
  static std::uint64_t mix(std::uint64_t sum, std::uint64_t more) {
    return Random{sum * 31 + more}();
  }
  std::uint64_t note(Deadline deadline) {
    if (deadline.ms() < earliest.ms()) earliest = deadline;
    return static_cast<std::uint64_t>(deadline.ms());
  }

  ValueType type_{};
  std::uint64_t record_ = 0;
  std::uint64_t elements_ = 0;
  std::string string_;
  RecordHasher stream_;
};

std::string end_of_stream(Machine& machine) {
  constexpr std::int64_t kShown = 400;
  const ReplicationLog& repl_log = machine.node().repl_log();
  const Offset from =
      std::max(repl_log.backlog_start(), Offset{number_of(repl_log.offset()) - kShown});
  std::string bytes = machine.stream_bytes(from);
  std::erase(bytes, '\r');
  std::ranges::replace(bytes, '\n', ' ');
  return printable(bytes, kShown);
}

}  // namespace

void for_each_held(Node& node, FunctionRef<void(DbIndex, const Entry&)> visit) {
  for (const DbIndex db : node.keyspace().in_use()) {
    Table& table = node.keyspace().database(db).table();
    for (std::size_t bucket = 0; bucket < table.bucket_count(); ++bucket) {
      table.for_each(bucket, [&](const EntryRef& ref) { visit(db, *ref.entry()); });
    }
  }
}

void Auditor::inspect(Cluster& cluster) {
  for (std::size_t i = 0; i < cluster.size(); ++i) {
    Machine& machine = cluster.machine(i);
    if (!machine.running()) continue;
    Node& node = machine.node();
    if (!node.repl_log().active() || node.role().loading()) continue;
    const Signs signs{node.repl_log().offset(), node.keyspace().size(), node.keyspace().changes()};
    if (std::exchange(signs_[&machine], signs) == signs) continue;
    Fingerprint digest;
    for_each_held(node, [&](DbIndex db, const Entry& entry) {
      static_cast<void>(write_record(record_header(db, entry), entry, digest));
    });
    nodes_compared_ += testify(machine, node.repl_log().state(),
                               {machine.address().host, digest.keys, digest.sum});
  }
}

void Auditor::inspect_dump(Machine& machine, UnixTime asked_at) {
  const std::string who = "the dump of " + machine.address().host;
  const auto file = *machine.folder().open("dump.rdb");
  Fingerprint digest;
  RdbReader reader{digest};
  static_cast<void>(reader.feed(*file->read(0, file->size())));
  if (const Status read = reader.finish(); !read) violated("{}: {}", who, read.error().message);
  if (digest.earliest.is_due(asked_at)) violated("{} holds what was due", who);
  if (const auto& place = reader.metadata().stream) {
    dumps_compared_ += testify(machine, *place, {who, digest.keys, digest.sum});
  }
}

bool Auditor::testify(Machine& machine, const ReplicationState& place, Witness witness) {
  const bool shared = !place.previous_id.empty() && place.offset == place.previous_end;
  const auto [found, is_first] =
      witnesses_.try_emplace({place.offset, shared ? place.previous_id : place.id}, witness);
  const Witness& first = found->second;
  if (first.digest != witness.digest) {
    violated("at offset {}, {} ({} keys) differs from {} ({} keys). Its stream ends: {}",
             number_of(place.offset), witness.who, witness.keys, first.who, first.keys,
             end_of_stream(machine));
  }
  return !is_first;
}

}  // namespace mayfly
