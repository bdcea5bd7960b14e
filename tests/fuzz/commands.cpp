// Sequences of commands: from clients, after which a replica must agree, and as a stream.
//
// A client's input is a request on each line. A space before it makes it a second client's, and a
// line such as +100 lets that many milliseconds pass.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "commands/command_table.h"
#include "common/check.h"
#include "common/numbers.h"
#include "common/text.h"
#include "persistence/rdb/payload.h"
#include "replica/applier.h"
#include "replication/replication_log.h"
#include "server/all_commands.h"
#include "server/node.h"
#include "store/record_digests.h"
#include "tests/fuzz/sample_requests.h"
#include "tests/fuzz/target.h"
#include "tests/support/cluster.h"

namespace mayfly::fuzz {
namespace {

// A script may never end, a sync's reply is not RESP, and CONFIG SET could lift the limits.
bool is_left_out(const Command& command) {
  return command.group == "scripting" || command.name.ends_with("sync") ||
         command.name == "config|set";
}

// In an order that does not depend on the node's hash seed.
std::vector<std::string> value_of(Client& client, const std::string& key) {
  const std::string type = client.run({"TYPE", key}).text;
  if (type == "string" || type == "list" || type == "zset") return {client.run({"DUMP", key}).text};
  if (type == "stream") {
    // The bytes of DUMP say when consumers were seen, which is each node's own affair.
    DatabaseDigests digests;
    RecordDigester digester{digests};
    MAYFLY_CHECK(read_payload(client.run({"DUMP", key}).text, {}, digester));
    return {std::to_string(digests[0].sum)};
  }
  std::vector<std::string> parts;
  for (const auto& name : client.run({type == "set" ? "SMEMBERS" : "HKEYS", key}).items) {
    parts.push_back(name.text);
    if (type == "set") continue;
    parts.back() += '=' + client.run({"HGET", key, name.text}).text + '@';
    parts.back() += client.run({"HPEXPIRETIME", key, "FIELDS", "1", name.text}).items.at(0).text;
  }
  std::ranges::sort(parts);
  return parts;
}

std::map<std::string, std::vector<std::string>> contents_of(Machine& machine) {
  std::map<std::string, std::vector<std::string>> contents;
  Client client = machine.connect();
  for (const std::string_view db : {"0", "1"}) {
    MAYFLY_CHECK(!client.run({"SELECT", db}).is_error());
    for (const ReplyValue& key : client.run("KEYS *").items) {
      const auto deadline = client.run({"PEXPIRETIME", key.text}).text;
      contents[fmt::format("{}/{}@{}", db, key.text, deadline)] = value_of(client, key.text);
    }
  }
  return contents;
}

// Returns false if a command may have stopped or locked the node, or changed its role.
bool play(std::string_view input, Cluster& cluster) {
  std::array clients{cluster.primary().connect(), cluster.primary().connect()};
  bool undisturbed = true;
  for (const auto line : lines_of(input)) {
    if (line.starts_with('+')) {
      cluster.advance(
          std::clamp(Milliseconds{parse_integer(line.substr(1)).value_or(0)}, 0ms, 2000ms));
      continue;
    }
    const auto words = split_words(line).value_or(std::vector<std::string>{});
    const std::vector<std::string_view> args{words.begin(), words.end()};
    const Command* command = args.empty() ? nullptr : all_commands().resolve(args);
    if (command == nullptr || is_left_out(*command)) continue;
    undisturbed &= !command->has(kAdmin);
    Client& client = clients[line.starts_with(' ') ? 1 : 0];
    if (client.connected()) client.send(args);
    cluster.settle();
  }
  return undisturbed;
}

// Eight inputs in nine never fill `maxmemory`.
void run_commands(std::string_view input) {
  const std::string_view eviction =
      input.size() % 9 == 0 ? " --maxmemory 4kb --maxmemory-policy allkeys-adaptive" : "";
  Cluster cluster{{.replicas = 1, .flags = fmt::format("{}{}", kSmallLimits, eviction)}};
  if (!play(input, cluster)) return;
  const auto in_step = [&] { return Cluster::in_step(cluster.replica(0), cluster.primary()); };
  MAYFLY_CHECK(cluster.run_until(in_step, 1s));
  MAYFLY_CHECK(contents_of(cluster.primary()) == contents_of(cluster.replica(0)));
}

// One for each few commands, so that every command is in some seed several times.
Seeds command_seeds() {
  constexpr int kSamples = 4;
  constexpr std::size_t kCommandsEach = 6;
  Random random{1};
  Seeds seeds{"WATCH list\n BLMOVE list set LEFT LEFT 1\nMULTI\nRPUSH list a\n+600\nEXEC\n+600\n"};
  std::size_t count = 0;
  for (const Command& row : all_commands().rows()) {
    if (row.run == nullptr || is_left_out(row)) continue;
    if (count++ % kCommandsEach == 0) seeds.emplace_back(kEveryType);
    for (int i = 0; i < kSamples; ++i) {
      seeds.back() +=
          (row.has(kBlocking | kPubSub) ? " " : "") + sample_request(row, random) + '\n';
    }
    if (random.chance(0.2)) seeds.back() += "+1000\n";
  }
  return seeds;
}

// A primary is trusted with scripts, and to make strings as long as it likes.
bool needs_trust(std::string_view input) {
  RequestParser parser;
  for (std::vector<std::string_view> args;; args.clear()) {
    const auto parsed = parser.parse(input, args);
    if (!parsed.whole()) return false;
    input.remove_prefix(parsed.size);
    const Command* command = args.empty() ? nullptr : all_commands().resolve(args);
    if (command == nullptr) continue;
    const bool pads = command->name == "setrange" || command->group == "bitmap";
    const bool has_large_number =
        pads && std::ranges::any_of(Args{args}.subspan(2), [](auto arg) { return arg.size() > 6; });
    if (command->group == "scripting" || has_large_number) return true;
  }
}

void run_stream(std::string_view input) {
  if (needs_trust(input)) return;
  // The primary that it names does not exist, so its keyspace and its stream are left to us.
  Cluster cluster{{.flags = fmt::format("{} --replicaof nowhere 1", kSmallLimits)}};
  Node& node = cluster.primary().node();
  node.repl_log().activate();
  const Offset start = node.repl_log().offset();
  Applier applier{node.services(), node.repl_log()};
  for (const auto piece : {input.substr(0, input.size() / 2), input.substr(input.size() / 2)}) {
    applier.receive(piece);
    for (bool more = true; more;) {
      TimeBudget budget{node.clock()};
      more = applier.advance(budget);
    }
  }
  const std::string passed_on = cluster.primary().stream_bytes(start);
  MAYFLY_CHECK(input.starts_with(passed_on));
  MAYFLY_CHECK(passed_on == input || applier.mid_unit() || !applier.status());
}

// What a primary logs for the other target's seeds.
Seeds stream_seeds() {
  Seeds seeds;
  for (const std::string& commands : command_seeds()) {
    Cluster cluster{{.flags = std::string{kSmallLimits}}};
    cluster.primary().node().repl_log().activate();
    const Offset start = cluster.primary().node().repl_log().offset();
    if (play(commands, cluster)) seeds.push_back(cluster.primary().stream_bytes(start));
  }
  return seeds;
}

}  // namespace

const Target kCommands{"commands", run_commands, command_seeds};
const Target kStream{"stream", run_stream, stream_seeds};

}  // namespace mayfly::fuzz
