#include "primary/reply_gate.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/settings/settings.h"
#include "replication/term_entry.h"
#include "tests/support/timeline.h"

namespace mayfly {
namespace {

using election::Durability;

// A gate with nothing around it: the test plays the commands, the AOF, the replicas and the
// election.
class Gate : public testing::Test {
 protected:
  static constexpr Term kTerm{5};
  static constexpr election::RunId kRunOfB = 1;
  static constexpr election::RunId kRunOfC = 2;

  Gate() {
    repl_log.activate();
    gate.set_primary(true);
  }

  // Runs a command that appends to the stream, and returns where that then ends.
  Offset write(std::string_view reply) {
    gate.before_reply(outbox, kWrite);
    repl_log.append("a write");
    outbox.bytes().append(reply);
    return repl_log.offset();
  }
  void read(std::string_view reply) {
    gate.before_reply(outbox, kReadOnly);
    outbox.bytes().append(reply);
  }
  // What the client gets in this turn.
  std::string turn() {
    gate.open().release(outbox);
    std::string sent{outbox.sendable()};
    outbox.sent(sent.size());
    return sent;
  }

  void aof_holds(Offset offset) { storage.aof = AofOffsets{offset, offset}; }

  // Makes the node the primary of members a, b and c, of which it is a. Returns the opening's end.
  Offset lead(ReplicationAck ack, Durability recorded = Durability::none) {
    settings.failover.ack = ack;
    repl_log.append(term_entry(kTerm));
    repl_log.set_term(kTerm);
    gate.start_term([this] { return lease_end; });
    desired = {.role = election::ReplicationRole::primary,
               .term = kTerm,
               .counted = {0, kRunOfB, kRunOfC},
               .majority = 2,
               .recorded = recorded};
    gate.apply(desired);
    gate.open();
    return repl_log.offset();
  }
  void acknowledge(std::string member, Offset offset, Term term = kTerm) {
    const election::RunId run = member == "b:1" ? kRunOfB : member == "c:1" ? kRunOfC : 9;
    gate.acknowledged({.member = std::move(member), .run = run, .term = term}, offset);
  }

  Settings settings;
  Timeline timeline{1};
  SkewedClock clock{timeline};
  Random random{1};
  ReplicationLog repl_log{settings.replication, random};
  StorageState storage;
  DurableOffset durable{settings.persistence, repl_log, storage};
  ReplyGate gate{settings.failover, clock, repl_log, durable};
  election::DesiredRole desired;
  SteadyTime lease_end = kNever;
  Outbox outbox;
};

TEST_F(Gate, HoldsNothingWithNoAofAndNoGroup) {
  write("+OK");
  EXPECT_FALSE(outbox.holding());
  EXPECT_EQ(turn(), "+OK");
}

TEST_F(Gate, HoldsNothingOnAReplica) {
  aof_holds(Offset{});
  gate.set_primary(false);
  gate.before_reply(outbox, kMayReplicate);
  EXPECT_FALSE(outbox.holding());
}

TEST_F(Gate, HoldsAWriteAndAllAfterItUntilTheAofHasIt) {
  aof_holds(Offset{});
  read("before ");
  const Offset end = write("write ");
  read("after");
  EXPECT_EQ(turn(), "before ");
  aof_holds(Offset{number_of(end) - 1});
  EXPECT_EQ(turn(), "");
  EXPECT_FALSE(gate.is_caught_up());
  aof_holds(end);
  EXPECT_EQ(turn(), "write after");
  EXPECT_TRUE(gate.is_caught_up());
}

TEST_F(Gate, DoesNotMakeAnEarlierTurnWaitForALaterOne) {
  aof_holds(Offset{});
  const Offset first = write("first");
  EXPECT_EQ(turn(), "");
  write("second");
  aof_holds(first);
  EXPECT_EQ(turn(), "first");
}

TEST_F(Gate, HoldsEveryWriteWhileTheAofHasNoBase) {
  storage.aof.emplace();
  gate.before_reply(outbox, kWrite);
  outbox.bytes().append("changed nothing");
  EXPECT_EQ(turn(), "");
}

TEST_F(Gate, InAsyncModeReleasesWritesOnlyUnderTheLease) {
  lead(ReplicationAck::async);
  write("leased");
  EXPECT_EQ(turn(), "leased");
  read("read ");
  write("late");
  lease_end = clock.steady();
  EXPECT_EQ(turn(), "read ");
  lease_end = kNever;
  EXPECT_EQ(turn(), "late");
}

TEST_F(Gate, InQuorumModeHoldsAWriteUntilAMajorityHasIt) {
  const Offset opening = lead(ReplicationAck::quorum);
  const Offset end = write("+OK");
  EXPECT_EQ(turn(), "");
  acknowledge("b:1", opening);
  EXPECT_EQ(turn(), "");
  acknowledge("c:1", end);
  EXPECT_EQ(turn(), "+OK");
  EXPECT_EQ(gate.committed(), end);
}

TEST_F(Gate, InQuorumModeHoldsReadsAndPushesThatCouldShowAnUncommittedWrite) {
  const Offset opening = lead(ReplicationAck::quorum);
  gate.before_push(outbox);
  outbox.bytes().append("message ");
  EXPECT_EQ(turn(), "");
  acknowledge("b:1", opening);
  EXPECT_EQ(turn(), "message ");

  repl_log.append("another client's write");
  read("value");
  EXPECT_EQ(turn(), "");
  acknowledge("b:1", repl_log.offset());
  EXPECT_EQ(turn(), "value");
}

TEST_F(Gate, CountsNoOutsiderNoOtherTermAndNoRecoveringMember) {
  lead(ReplicationAck::quorum);
  desired.counted = {0, kRunOfB, 0};
  gate.apply(desired);
  const Offset end = write("+OK");
  acknowledge("", end);
  acknowledge("d:1", end);
  acknowledge("b:1", end, Term{4});
  acknowledge("c:1", end);
  EXPECT_EQ(turn(), "");

  desired.counted = {0, kRunOfB, kRunOfC};
  gate.apply(desired);
  EXPECT_EQ(turn(), "+OK");
}

TEST_F(Gate, InQuorumModeWaitsForItsOwnAofEvenIfBothReplicasHaveTheWrite) {
  aof_holds(Offset{});
  lead(ReplicationAck::quorum, Durability::process);
  const Offset end = write("+OK");
  acknowledge("b:1", end);
  acknowledge("c:1", end);
  EXPECT_EQ(turn(), "");
  aof_holds(end);
  EXPECT_EQ(turn(), "+OK");
}

TEST_F(Gate, DoesNotCountItselfWhileItsBallotPromisesAnAofThatItLacks) {
  lead(ReplicationAck::quorum, Durability::process);
  acknowledge("b:1", write("+OK"));
  EXPECT_EQ(turn(), "");
  desired.recorded = Durability::none;
  gate.apply(desired);
  EXPECT_EQ(turn(), "+OK");
}

TEST_F(Gate, KeepsAnInvalidationBehindTheValueThatItConcerns) {
  aof_holds(Offset{});
  Outbox other;
  ReplyGate::keep_behind(other, outbox);
  EXPECT_FALSE(other.holding());
  write("value");
  ReplyGate::keep_behind(other, outbox);
  other.bytes().append("invalidation");
  gate.open().release(other);
  EXPECT_EQ(other.sendable(), "");
}

}  // namespace
}  // namespace mayfly
