// Scripts under the rules of the stream, the clock, roles and memory, and the sandbox's limits.
#include <fmt/format.h>

#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

ReplyValue eval(Machine& machine, std::string_view script) {
  return machine.run({"EVAL", script, "0"});
}

std::string error_of(Machine& machine, std::string_view script) {
  const ReplyValue reply = eval(machine, script);
  return reply.is_error() ? reply.text : "no error";
}

TEST(Scripts, EffectsReachTheStreamAsOneTransaction) {
  Cluster cluster{{.replicas = 1}};
  Machine& primary = cluster.primary();
  primary.run("SADD s only");
  primary.take_stream();

  eval(primary, "redis.call('get', 'k') redis.call('spop', 's') redis.call('incr', 'n')");
  EXPECT_THAT(primary.take_stream(), ElementsAre("MULTI", "SREM s only", "incr n", "EXEC"));
  eval(primary, "return redis.call('get', 'n')");
  EXPECT_THAT(primary.take_stream(), IsEmpty());

  cluster.settle();
  EXPECT_THAT(cluster.replica(0).run("KEYS *"), IsStrings({"n"}));
}

TEST(Scripts, WhatAFailedScriptWroteIsReplicated) {
  Cluster cluster{{.replicas = 1}};
  EXPECT_THAT(eval(cluster.primary(), "redis.call('set', 'k', 1) error('late')"), IsError("ERR"));
  cluster.settle();
  EXPECT_THAT(cluster.replica(0).run("GET k"), IsBulk("1"));
}

TEST(Scripts, JoinTheTransactionAroundThem) {
  Cluster cluster{{.replicas = 1}};
  Machine& primary = cluster.primary();
  primary.run("SET first 1");
  primary.take_stream();
  primary.run("MULTI");
  eval(primary, "redis.call('select', 1) redis.call('incr', 'a')");
  primary.run("INCR b");
  primary.run("EXEC");
  EXPECT_THAT(primary.take_stream(),
              ElementsAre("SELECT 1", "MULTI", "incr a", "SELECT 0", "INCR b", "EXEC"));
}

TEST(Scripts, OnAReplicaSeeNoExpiredKeyAndCannotWrite) {
  Cluster cluster{{.replicas = 1}};
  Machine& replica = cluster.replica(0);
  cluster.primary().run("SET k v PX 100");
  cluster.settle();
  cluster.cut_link(replica);
  EXPECT_THAT(eval(replica, "return redis.call('get', 'k')"), IsBulk("v"));
  cluster.advance(101ms);
  EXPECT_THAT(eval(replica, "return redis.call('get', 'k')"), IsNull());
  EXPECT_THAT(eval(replica, "return redis.call('del', 'k')"), IsError("READONLY"));
  EXPECT_THAT(eval(replica, "#!lua\nreturn 1"), IsError("READONLY"));
  EXPECT_THAT(eval(replica, "#!lua flags=no-writes\nreturn 1"), IsInteger(1));
  EXPECT_THAT(replica.run("DBSIZE"), IsInteger(1));
}

TEST(Scripts, OnAStaleReplicaNeedTheFlag) {
  Cluster cluster{{.flags = "--replica-serve-stale-data no"}};
  Machine& node = cluster.primary();
  node.run("REPLICAOF 10.9.9.9 1");
  const std::string allowed = "#!lua flags=no-writes,allow-stale\n";
  EXPECT_THAT(eval(node, "return 1"), IsError("MASTERDOWN"));
  EXPECT_THAT(eval(node, allowed + "return redis.call('echo', 'x')"), IsBulk("x"));
  EXPECT_THAT(error_of(node, allowed + "return redis.call('get', 'k')"), HasSubstr("stale"));
}

TEST(Scripts, AreRefusedForMemoryOnlyBeforeTheirFirstWrite) {
  Cluster cluster{{.flags = "--maxmemory-policy noeviction"}};
  Machine& node = cluster.primary();
  node.run("MSET a 1 b 2");
  node.run("CONFIG SET maxmemory 1");
  EXPECT_THAT(eval(node, "return redis.call('get', 'a')"), IsBulk("1"));
  EXPECT_THAT(eval(node, "return redis.call('set', 'c', 3)"), IsError("OOM"));
  EXPECT_THAT(eval(node, "redis.call('del', 'a') return redis.call('set', 'c', 3)"), IsOk());
  EXPECT_THAT(eval(node, "#!lua\nreturn 1"), IsError("OOM"));
  EXPECT_THAT(eval(node, "#!lua flags=allow-oom\nreturn redis.call('set', 'd', 4)"), IsOk());
  node.run("MULTI");
  eval(node, "return redis.call('set', 'e', 5)");
  EXPECT_THAT(node.run("EXEC"), IsArray({IsError("OOM")}));
}

TEST(Scripts, LoseNoKeyToEvictionWhileTheyRun) {
  Cluster cluster{{.flags = "--maxmemory 1mb --maxmemory-policy allkeys-random"}};
  Machine& node = cluster.primary();
  EXPECT_THAT(eval(node,
                   "for i = 1, 300 do redis.call('set', i, ('v'):rep(10000)) end "
                   "return redis.call('dbsize')"),
              IsInteger(300));
  cluster.advance(1s);
  EXPECT_LE(node.number("used_memory"), 1 << 20);
}

TEST(Scripts, WaitForAWritePauseUnlessReadOnly) {
  Cluster cluster;
  cluster.primary().run("CLIENT PAUSE 1000 WRITE");
  Client writer = cluster.primary().connect();
  writer.send("EVAL \"return redis.call('incr', 'n')\" 0");
  EXPECT_EQ(writer.poll(), std::nullopt);
  EXPECT_THAT(cluster.primary().run("EVAL_RO \"return redis.call('get', 'n')\" 0"), IsNull());
  EXPECT_THAT(cluster.primary().run("EVAL_RO \"redis.call('publish', 'c', 'm')\" 0"),
              IsError("ERR"));
  EXPECT_THAT(writer.await(), IsInteger(1));
}

TEST(Scripts, AreBoundByTheCallersAcl) {
  Cluster cluster;
  Machine& node = cluster.primary();
  node.run("ACL SETUSER app on nopass +@all -del ~app:*");
  node.run("AUTH app any");
  EXPECT_THAT(eval(node, "return redis.acl_check_cmd('get', 'other')"), IsNull());
  EXPECT_THAT(node.run("ACL LOG"), IsArray({}));
  EXPECT_THAT(eval(node, "return redis.call('set', 'app:k', 1)"), IsOk());
  EXPECT_THAT(eval(node, "return redis.call('get', 'other')"), IsError("ERR ACL failure"));
  EXPECT_THAT(eval(node, "return redis.call('del', 'app:k')"), IsError("ERR ACL failure"));
  EXPECT_THAT(node.run("EVAL \"return 1\" 1 other"), IsError("NOPERM"));
}

TEST(Scripts, OnlyThoseThatCameByEvalAreDroppedFromTheCache) {
  Cluster cluster;
  Machine& node = cluster.primary();
  const std::string loaded = node.run({"SCRIPT", "LOAD", "return 'kept'"}).text;
  for (int i = 0; i < 600; ++i) eval(node, fmt::format("return {}", i));
  EXPECT_EQ(node.number("number_of_cached_scripts"), 501);
  EXPECT_EQ(node.number("evicted_scripts"), 100);
  EXPECT_THAT(node.run({"EVALSHA", loaded, "0"}), IsBulk("kept"));
  node.run("SCRIPT FLUSH");
  EXPECT_THAT(node.run({"EVALSHA", loaded, "0"}), IsError("NOSCRIPT"));
}

TEST(Scripts, ReadTheSameFromAFileSavedOnWindows) {
  Cluster cluster;
  Machine& node = cluster.primary();
  EXPECT_THAT(eval(node, "\xef\xbb\xbf#!lua flags=no-writes\r\nreturn 1\r\n"), IsInteger(1));
  EXPECT_THAT(eval(node, "\xef\xbb\xbfreturn 2\r\n"), IsInteger(2));
}

TEST(Sandbox, NothingThatScriptsShareCanBeChanged) {
  Cluster cluster;
  for (const char* script :
       {"x = 1", "_G.x = 1", "rawset(redis, 'x', 1)", "table.insert(string, 1)",
        "setmetatable(math, nil)", "getmetatable('').__index.rep = nil", "loadstring('x = 1')()",
        "local _, t = pairs(_G) t.x = 1", "rawget(_G, 'bit').x = 1",
        "coroutine.wrap(function() x = 1 end)()",
        "for _, t in pairs(_G) do if t == cjson then t.x = 1 end end"}) {
    EXPECT_THAT(error_of(cluster.primary(), script), HasSubstr("readonly table")) << script;
  }
}

TEST(Sandbox, HasNoWayOut) {
  Cluster cluster;
  for (const char* name : {"io", "debug", "package", "require", "module", "dofile", "loadfile",
                           "print", "getfenv", "setfenv", "newproxy"}) {
    EXPECT_THAT(error_of(cluster.primary(), fmt::format("return {}", name)),
                HasSubstr("nonexistent global"));
  }
  EXPECT_THAT(eval(cluster.primary(), "return {next(os), (next(os, 'clock'))}"),
              IsStrings({"clock"}));
  const std::string bytecode = eval(cluster.primary(), "return string.dump(function() end)").text;
  EXPECT_THAT(error_of(cluster.primary(), bytecode), HasSubstr("bytecode"));
}

TEST(Sandbox, RefusesWhatIsTooLargeOrTooDeepAndCarriesOn) {
  Cluster cluster{{.flags = "--lua-memory-limit 2mb"}};
  Machine& node = cluster.primary();
  node.run("SETRANGE large 3000000 x");
  const std::string doubling = "local t = {'x'} for _ = 1, 60 do t = {t, t} end ";
  const std::pair<std::string, std::string> cases[] = {
      {"local t = {} for i = 1, 1e9 do t[i] = i end", "lua-memory-limit"},
      {"local s = 'x' while true do s = s .. s end", "lua-memory-limit"},
      {"return ('x'):rep(2^31 - 1)", "lua-memory-limit"},
      {"return redis.call('get', 'large')", "lua-memory-limit"},
      {doubling + "return t", "lua-memory-limit"},
      {doubling + "return cjson.encode(t)", "lua-memory-limit"},
      {"local t = {} for i = 1, 9 do t[i] = t end return cmsgpack.pack(t)", "lua-memory-limit"},
      {"local j = cjson.new() j.encode_sparse_array(false, 0) return j.encode({[2^30] = 1})",
       "lua-memory-limit"},
      {"local t = {} t[1] = t return t", "stack limit"},
      {"local function f() return string.gsub('a', 'a', f) end f()", "C stack overflow"},
      {"return " + std::string(100'000, '(') + "1", "too many syntax levels"},
      {"return cjson.decode(('['):rep(100000))", "too many nested"},
      {"return cmsgpack.unpack(('\\145'):rep(100000))", "nested too deeply"},
      {"return ('a'):rep(200000):match(('a?'):rep(200000))", "too complex"},
  };
  for (const auto& [script, error] : cases) {
    EXPECT_THAT(error_of(node, script), HasSubstr(error)) << script.substr(0, 100);
    EXPECT_THAT(eval(node, "return #('x'):rep(200000)"), IsInteger(200'000));
  }
  node.run("CONFIG SET lua-memory-limit 64mb");
  EXPECT_THAT(error_of(node, "local function f() return 1 + f() end f()"), HasSubstr("overflow"));
}

}  // namespace
}  // namespace mayfly
