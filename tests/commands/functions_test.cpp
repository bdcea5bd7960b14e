// Function libraries are data: they are stored, replicated, and changed all or not at all.
#include <fmt/format.h>

#include "server/node.h"
#include "store/keyspace.h"
#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

using testing::HasSubstr;

std::string library(std::string_view name, std::string_view function, int result) {
  return fmt::format(
      "#!lua name={}\nredis.register_function{{function_name='{}', flags={{'no-writes'}}, "
      "callback=function() return math.abs({}) end}}",
      name, function, result);
}

ReplyValue load(Machine& machine, std::string_view source) {
  return machine.run({"FUNCTION", "LOAD", "REPLACE", source});
}

TEST(Functions, ReachReplicasByTheStreamAndByAFullSync) {
  Cluster cluster{{.replicas = 1}};
  load(cluster.primary(), library("a", "f", 1));
  cluster.settle();
  EXPECT_THAT(cluster.replica(0).run("FCALL_RO f 0"), IsInteger(1));
  EXPECT_THAT(load(cluster.replica(0), library("b", "g", 2)), IsError("READONLY"));

  Machine& late = cluster.add();
  cluster.advance(1s);
  EXPECT_THAT(load(late, library("own", "g", 2)), IsBulk("own"));
  late.run("REPLICAOF " + cluster.primary().host_and_port());
  ASSERT_TRUE(cluster.catches_up(late, cluster.primary()));
  EXPECT_THAT(late.run("FCALL f 0"), IsInteger(1));
  EXPECT_THAT(late.run("FCALL g 0"), IsError("ERR Function not found"));

  cluster.primary().run("FUNCTION DELETE a");
  cluster.settle();
  EXPECT_THAT(late.run("FUNCTION LIST"), IsArray({}));
}

TEST(Functions, OutliveARestartFromADump) {
  Cluster cluster;
  load(cluster.primary(), library("a", "f", 1));
  cluster.primary().run("FLUSHALL");
  ASSERT_THAT(cluster.primary().run("SAVE"), IsOk());
  cluster.restart(cluster.primary());
  EXPECT_THAT(cluster.primary().run("FCALL f 0"), IsInteger(1));
}

TEST(Functions, OutliveARestartFromTheAofsBaseAndItsStream) {
  Cluster cluster{{.flags = "--appendonly yes"}};
  Machine& node = cluster.primary();
  load(node, library("base", "f", 1));
  node.run("BGREWRITEAOF");
  cluster.advance(1s);
  ASSERT_EQ(node.number("aof_rewrite_in_progress"), 0);
  load(node, library("stream", "g", 2));
  cluster.restart(node);
  EXPECT_THAT(node.run("FCALL f 0"), IsInteger(1));
  EXPECT_THAT(node.run("FCALL g 0"), IsInteger(2));
}

TEST(Functions, AFailedLoadOrRestoreChangesNothing) {
  Cluster cluster;
  Machine& node = cluster.primary();
  load(node, library("a", "fresh", 7));
  load(node, library("b", "g", 8));
  const std::string payload = node.run("FUNCTION DUMP").text;
  node.run("FUNCTION FLUSH");
  load(node, library("a", "f", 1));
  load(node, library("c", "g", 2));

  EXPECT_THAT(load(node, library("a", "g", 3)), IsError("ERR Function g already exists"));
  EXPECT_THAT(load(node, library("a", "f", 3) + " error('late')"), IsError("ERR Error regis"));
  EXPECT_THAT(node.run({"FUNCTION", "RESTORE", payload}), IsError("ERR Library 'a' already"));
  EXPECT_THAT(node.run({"FUNCTION", "RESTORE", payload, "REPLACE"}), IsError("ERR Function g"));
  EXPECT_THAT(node.run({"FUNCTION", "RESTORE", payload.substr(1), "FLUSH"}), IsError("ERR DUMP"));
  EXPECT_THAT(node.run("FCALL f 0"), IsInteger(1));
  EXPECT_THAT(node.run("FCALL fresh 0"), IsError("ERR Function not found"));

  EXPECT_THAT(node.run({"FUNCTION", "RESTORE", payload, "FLUSH"}), IsOk());
  EXPECT_THAT(node.run("FCALL g 0"), IsInteger(8));
  EXPECT_THAT(node.run("FCALL f 0"), IsError("ERR Function not found"));
}

TEST(Functions, ALibrarysTopLevelCanOnlyRegister) {
  Cluster cluster;
  Machine& node = cluster.primary();
  EXPECT_THAT(load(node, "#!lua name=a\nredis.call('set', 'k', 1)").text, HasSubstr("'call'"));
  EXPECT_THAT(load(node, "#!lua name=a\nmath.random()").text, HasSubstr("'math'"));
  load(node,
       "#!lua name=a\nlocal register = redis.register_function "
       "register('f', function() register('g', function() end) end)");
  EXPECT_THAT(node.run("FCALL f 0").text, HasSubstr("only be called on FUNCTION LOAD"));
}

TEST(Functions, AStoredLibraryThatDoesNotLoadKeepsItsSource) {
  Cluster cluster;
  Machine& node = cluster.primary();
  node.node().keyspace().libraries().replace({"#!js name=foreign\nlet x", library("a", "f", 1)});
  EXPECT_THAT(node.run("FCALL f 0"), IsInteger(1));
  node.run("FUNCTION DELETE a");
  EXPECT_THAT(node.run("FUNCTION DUMP").text, HasSubstr("let x"));
}

}  // namespace
}  // namespace mayfly
