#include "tests/sim/plain_model.h"

#include <fmt/format.h>

#include "server/node.h"
#include "store/keyspace.h"
#include "store/types/string.h"
#include "tests/sim/auditor.h"
#include "tests/sim/judging_time.h"
#include "tests/sim/random_commands.h"
#include "tests/sim/seeds.h"
#include "tests/support/replies.h"

namespace mayfly {

PlainModel::PlainModel(Cluster& cluster, Machine& primary) : cluster_{cluster}, primary_{primary} {
  for_each_held(primary.node(), [this](DbIndex db, const Entry& entry) {
    if (!entry.key().starts_with("plain")) return;
    map_[{db, std::string{entry.key()}}] = {std::string{String{entry}.view()}, entry.deadline()};
  });
  primary.node().keyspace().observe(*this);
}

void PlainModel::removed(DbIndex db, std::string_view key, Cause cause) {
  if (key.starts_with("plain") && (cause == Cause::expired || cause == Cause::evicted)) {
    removals_.push_back({{db, std::string{key}}, cause, judging_time(primary_)});
  }
}

void PlainModel::take_removals(std::size_t count) {
  for (const auto& [name, cause, time] : std::span{removals_}.first(count)) {
    const auto gone = map_.extract(name);
    if (gone && cause == Cause::expired && !gone.mapped().deadline.is_due(time)) {
      violated("{} expired before its deadline", name.second);
    }
  }
  removals_.erase(removals_.begin(), removals_.begin() + static_cast<std::ptrdiff_t>(count));
}

// The command is run by the very next event, which tells the removals before it from those after.
void PlainModel::step() {
  Random& random = cluster_.timeline().random();
  if (random.chance(0.1)) db_ = static_cast<DbIndex>(random.below(kDatabases));
  if (primary_.run(fmt::format("SELECT {}", db_)).is_error())
    violated("the primary is not serving");
  cluster_.settle();

  const Words words = make_command();
  const FreeReadings free_readings{primary_};
  const UnixTime now = judging_time(primary_);
  primary_.client().send(std::vector<std::string_view>{words.begin(), words.end()});
  cluster_.timeline().run_one();
  const std::size_t removed_before = removals_.size();
  const ReplyValue reply = primary_.client().await();
  take_removals(removed_before);
  if (reply.is_error() && reply.text.starts_with("OOM")) return;
  if (const std::string expected = apply(words, now); text_of(reply) != expected) {
    violated("{} gave {}, not {}", fmt::join(words, " "), text_of(reply), expected);
  }
}

Words PlainModel::make_command() {
  Random& random = cluster_.timeline().random();
  const auto number = [&](std::uint64_t bound) { return fmt::to_string(random.below(bound)); };
  if (random.chance(0.01)) return {"SWAPDB", number(kDatabases), number(kDatabases)};
  if (random.chance(0.005)) return {random.chance(0.7) ? "FLUSHDB" : "FLUSHALL"};
  const std::string key = "plain" + number(8);
  const std::string ttl = fmt::to_string(1 + random.below(300));
  const std::vector<Words> choices{{"SET", key, number(1000)},
                                   {"SET", key, number(1000), "PX", ttl},
                                   {"SET", key, number(1000), "PX", ttl},
                                   {"APPEND", key, "x"},
                                   {"PEXPIRE", key, ttl},
                                   {"PERSIST", key},
                                   {"DEL", key},
                                   {"GET", key},
                                   {"GET", key},
                                   {"PTTL", key}};
  return choices[random.below(choices.size())];
}

std::string PlainModel::apply(const Words& words, UnixTime now) {
  if (words[0] == "FLUSHALL") {
    map_.clear();
  } else if (words[0] == "FLUSHDB") {
    std::erase_if(map_, [this](const auto& held) { return held.first.first == db_; });
  } else if (words[0] == "SWAPDB") {
    const auto one = static_cast<DbIndex>(std::stoi(words[1]));
    const auto other = static_cast<DbIndex>(std::stoi(words[2]));
    for (const auto& [name, value] : std::exchange(map_, {})) {
      const DbIndex db = name.first == one ? other : name.first == other ? one : name.first;
      map_[{db, name.second}] = value;
    }
  } else {
    return apply_to_key(words, now);
  }
  return "+OK";
}

std::string PlainModel::apply_to_key(const Words& words, UnixTime now) {
  const std::string& command = words[0];
  const Name name{db_, words[1]};
  const auto deadline = [&] { return Deadline::at(now + Milliseconds{std::stoi(words.back())}); };
  if (map_.contains(name) && map_[name].deadline.is_due(now)) map_.erase(name);

  if (command == "SET") {
    map_[name] = {words[2], words.size() > 3 ? deadline() : Deadline{}};
    return "+OK";
  }
  if (command == "APPEND") return fmt::to_string(map_[name].text.append(words[2]).size());
  if (command == "DEL") return fmt::to_string(map_.erase(name));
  if (!map_.contains(name)) return command == "GET" ? "null" : command == "PTTL" ? "-2" : "0";

  Value& value = map_[name];
  if (command == "GET") return '"' + value.text + '"';
  if (command == "PTTL") {
    return fmt::to_string(value.deadline.is_set() ? value.deadline.ms() - unix_ms(now) : -1);
  }
  if (command == "PERSIST") return std::exchange(value.deadline, {}).is_set() ? "1" : "0";
  value.deadline = deadline();
  return "1";
}

}  // namespace mayfly
