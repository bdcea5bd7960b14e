// What mayflyctl reads: traces, a cluster's record and its stores' answers, backups' manifests,
// what nodes answer, URLs, and Compose's `.env`.

#include <sstream>
#include <tuple>

#include "common/check.h"
#include "ctl/backup/manifest.h"
#include "ctl/backup/moment.h"
#include "ctl/backup/retention.h"
#include "ctl/backup/sync_reply.h"
#include "ctl/client/cluster_nodes.h"
#include "ctl/cluster/configmap_store.h"
#include "ctl/cluster/etcd_store.h"
#include "ctl/cluster/record_json.h"
#include "ctl/drill/compose_variables.h"
#include "ctl/simulation/trace.h"
#include "tests/fuzz/target.h"

namespace mayfly::fuzz {
namespace {

void run_trace(std::string_view input) {
  constexpr std::size_t kMostRequests = 1000;
  std::istringstream stream{std::string{input}};
  const auto trace = ctl::read_trace(stream, {.value_size = 100, .most_requests = kMostRequests});
  if (!trace) return;
  MAYFLY_CHECK(trace->reads <= trace->requests.size());
  for (const auto& request : trace->requests) MAYFLY_CHECK(request.key < trace->key_sizes.size());
}

Seeds trace_seeds() {
  return {"Title\nkey\tvalue_size\top\tttl\n\"a\"\t10\tset\t5\n", "a\nb\r\n\na\n",
          "timestamp,key\n1,a,1,10,7,set,60\n2,a,1,0,7,get,0\n3,a,b,3,0,7,delete,0\n",
          R"(OK
1700000000.000001 [0 127.0.0.1:5000] "SET" "a" "\x00\"" "EX" "10"
1700000000.500000 [1 lua] "MGET" "a" "b"
1700000001.000000 [0 unix:/s] "GET" "a"
1700000002.000000 [0 127.0.0.1:5000] "SETEX" "b" "5" "v"
1700000003.000000 [0 127.0.0.1:5000] "DEL" "a" "b"
)"};
}

void run_store_answer(std::string_view input) {
  const ctl::HttpAnswer answer{.status = 200, .body = std::string{input}};
  const auto found = ctl::configmap_in(answer, {"server", 1}, "token");
  // An empty revision would mean that there is no ConfigMap.
  MAYFLY_CHECK(!found || !found->has_value() || !(*found)->revision.empty());
  if (const auto reply = ctl::etcd_reply_in(answer)) {
    const auto value = ctl::etcd_value_in(*reply);
    MAYFLY_CHECK(!value || value->text.size() < input.size() * 6);
  }
}

// A node that sends these bytes, `step` at a time, and then hangs up.
class ScriptedSocket final : public ctl::Socket {
 public:
  ScriptedSocket(std::string_view bytes, std::size_t step) : bytes_{bytes}, step_{step} {}

  Status write(std::string_view /*bytes*/, Milliseconds /*timeout*/) override { return {}; }
  Status read(ByteBuffer& into, Milliseconds /*timeout*/) override {
    if (bytes_.empty()) return Error{std::string{ctl::kClosedByPeer}};
    const std::string_view piece = bytes_.substr(0, step_);
    into.append(piece);
    bytes_.remove_prefix(piece.size());
    return {};
  }

 private:
  std::string_view bytes_;
  std::size_t step_;
};

// The snapshot in an answer to SYNC, or else the error.
std::string snapshot_in(std::string_view input, std::size_t step) {
  ctl::NodeConnection node{{}, std::make_unique<ScriptedSocket>(input, step)};
  const auto read_more = [&] { return node.read_more(); };
  const auto announcement = ctl::read_sync_line(node, read_more);
  if (!announcement) return announcement.error().message;
  std::string snapshot;
  const auto keep = [&](std::string_view bytes) {
    snapshot += bytes;
    return Status{};
  };
  const Status received = ctl::receive_snapshot(node, *announcement, keep, read_more, "");
  return received ? snapshot : received.error().message;
}

void run_node_answer(std::string_view input) {
  MAYFLY_CHECK(snapshot_in(input, 7) == snapshot_in(input, input.size()));
  std::ignore = ctl::parse_cluster_nodes(input, {"asked", 1});
  const ctl::NodeInfo info{input};
  std::ignore = std::tuple{info.replicas(), info.databases(), info.total("keys")};
}

Seeds node_answer_seeds() {
  const std::string marked = "$EOF:" + std::string(40, 'm') + "\r\nREDIS" + std::string(40, 'm');
  MAYFLY_CHECK(snapshot_in(marked, 1) == "REDIS");
  return {marked, "\n\n$5\r\nREDIS*1\r\n",
          "a1 ::1:7000@17000,name myself,master - 0 0 1 connected 0-99 200 [200->-b2]\n"
          "b2 :0@0 slave,noaddr a1 0 0 1 disconnected\n",
          "# Replication\r\nrole:master\r\nconnected_slaves:1\r\nslave0:ip=::1,port=7001\r\n"
          "db0:keys=3,expires=1\r\ndb1:keys=9223372036854775807\r\n"};
}

void run_ctl(std::string_view input) {
  run_trace(input);
  run_node_answer(input);
  std::ignore = ctl::Target::parse(input, {});
  std::ignore = ctl::drill::ComposeVariables::parse(input);
  run_store_answer(input);
  check_round_trip(ctl::parse_record_json, ctl::record_json, input);
  check_round_trip(ctl::ClusterManifest::parse, &ctl::ClusterManifest::text, input);
  check_round_trip(ctl::DatedBackup::named, &ctl::DatedBackup::name, input);
  std::ignore = ctl::parse_moment(input, UnixTime{1'800'000'000s});
}

Seeds document_seeds() {
  const std::string record = R"({"format":1,"cluster":"c1","version":4,"last_shard":2,
"shards":[{"id":1,"state":"ordinary","members":["a:1","b:1"]},
{"id":2,"state":"ordinary","members":["c:1"]}],
"slots":[{"range":"0-99","shard":1,"epoch":1},{"range":"100-16383","shard":2,"epoch":1}],
"moves":[{"number":4,"source":1,"target":2,"source_identity":"a5.7","target_identity":"b7.9",
"slots":"0-9,20"}]})";
  const std::string manifest = R"({"format":"mayfly-cluster-snapshot","version":1,"cluster":"c1",
"one_instant":true,"shards":[
{"id":1,"file":"1.rdb","node":"a:1","slots":"0-9,20","keys":1,"bytes":2,"saved_at_ms":3},
{"id":2,"file":"2.rdb","node":"b:1","slots":"10-19,21-16383","keys":0,"bytes":9,"saved_at_ms":4}]})";
  MAYFLY_CHECK(ctl::parse_record_json(record) && ctl::ClusterManifest::parse(manifest));
  return {record,
          manifest,
          R"({"kind":"ConfigMap","metadata":{"resourceVersion":"7"},"data":{"record.json":"{}"}})",
          R"({"kind":"Status","reason":"NotFound","details":{"kind":"configmaps"}})",
          R"({"kind":"Status","reason":"Forbidden","message":"user name is empty"})",
          R"({"header":{"revision":"7"},"kvs":[{"mod_revision":"7","value":"e30="}]})",
          "mayfly-20270115T080000.250Z.empty.rdb.zst",
          "mayfly-20270115T080000.250Z.cluster",
          "2027-01-15T08:00:00.250+01:00",
          "rediss://user:p%40ss@[::1]:6380",
          "# A comment\nA='x y'\r\nexport B=\"${A}\\\"${A}\"\nC=${D:-d} # More\n",
          "1h30m ago",
          "1800000000"};
}

}  // namespace

const Target kCtl{"ctl", run_ctl,
                  [] { return trace_seeds() + node_answer_seeds() + document_seeds(); }};

}  // namespace mayfly::fuzz
