// One member, fed by hand.
#include <gmock/gmock.h>

#include "tests/replication/election_group.h"

namespace mayfly::election {
namespace {

using testing::HasSubstr;

constexpr LogPosition at(std::uint64_t term, std::int64_t offset) {
  return {Term{term}, Offset{offset}};
}

Start intact_start() {
  return {.ballot = Ballot{"n0:1", Term{3}, "", false, Durability::machine, "boot", 400ms},
          .loaded = {at(3, 100), true},
          .from_aof = true,
          .boot_id = "boot"};
}

// Member 0, whose disk is instant unless `disk_works` is cleared.
struct Solo {
  explicit Solo(Start start = intact_start(), std::size_t size = 3)
      : election{test_group(size, 0), start, now}, exchange{{start.loaded, now}} {
    step();
  }

  void step() {
    exchange.progress(now);
    const Output output = exchange.step(election, now);
    sent.insert(sent.end(), output.messages.begin(), output.messages.end());
    if (output.ballot) ballot = *output.ballot;
    if (!output.ballot || !disk_works) return;
    election.ballot_saved();
    step();
  }

  void wait(Duration time) {
    now += time;
    step();
  }

  Message message(Kind kind, MemberId from, std::uint64_t term, LogPosition end = at(3, 100)) {
    return {kind,
            "mayfly",
            election.group().roster,
            from,
            0,
            election.run(),
            now,
            Report{.run = 10 + from,
                   .sequence = ++sequence,
                   .term = Term{term},
                   .health = Health::intact,
                   .rank = {end, true},
                   .timeout = 400ms}};
  }

  void hear(const Message& heard) {
    sent.clear();
    ASSERT_TRUE(election.receive(heard));
    step();
  }

  bool said(Kind kind) const {
    return std::any_of(sent.begin(), sent.end(), [&](auto& one) { return one.kind == kind; });
  }

  bool votes_for(MemberId from, std::uint64_t term, LogPosition end = at(3, 100)) {
    hear(message(Kind::vote_request, from, term, end));
    return said(Kind::vote);
  }

  // Campaigns in term 4.
  void become_candidate() {
    wait(1s);
    for (MemberId id = 1; id < election.group().majority(); ++id)
      hear(message(Kind::pre_vote, id, 3));
    ASSERT_EQ(own().role, RaftRole::candidate);
  }

  Report own() const { return election.status().members[0].report; }

  SteadyTime now{1h};
  Election election;
  Exchange exchange;
  bool disk_works = true;
  std::uint64_t sequence = 0;
  std::vector<Message> sent;
  Ballot ballot;
};

TEST(Vote, NoneIsGrantedToACandidateWithAnEarlierRoster) {
  Solo solo;
  solo.wait(1s);
  Message news = solo.message(Kind::report, 2, 3);
  news.roster.version = {.term = Term{3}, .changes = 2};
  solo.hear(news);

  Message request = solo.message(Kind::vote_request, 1, 4);
  request.roster.version.changes = 1;
  solo.hear(request);
  EXPECT_FALSE(solo.said(Kind::vote));
  EXPECT_TRUE(solo.votes_for(1, 4));
}

TEST(Vote, NoneIsGrantedForOneTimeoutAfterAStartOrAHeartbeat) {
  Solo solo;
  solo.wait(399ms);
  EXPECT_FALSE(solo.votes_for(1, 4));
  solo.wait(1ms);
  EXPECT_TRUE(solo.votes_for(1, 4));

  solo.hear(solo.message(Kind::heartbeat, 1, 4));
  solo.wait(399ms);
  EXPECT_FALSE(solo.votes_for(2, 5));
  solo.wait(1ms);
  EXPECT_TRUE(solo.votes_for(2, 5));
}

TEST(Vote, ALongerPromiseOfAnEarlierRunIsKept) {
  Start start = intact_start();
  start.ballot->promise = 2s;
  Solo solo{start};
  EXPECT_EQ(solo.ballot.promise, 2s);
  solo.wait(1999ms);
  EXPECT_FALSE(solo.votes_for(1, 4));
}

TEST(Vote, GoesToOneCandidateATermEvenAcrossARestart) {
  Solo solo;
  solo.wait(400ms);
  ASSERT_TRUE(solo.votes_for(1, 4));
  Start start = intact_start();
  start.ballot = solo.ballot;
  Solo again{start};
  again.wait(400ms);
  EXPECT_FALSE(again.votes_for(2, 4));
  EXPECT_TRUE(again.votes_for(1, 4));
}

TEST(Vote, ComparesTheLastTermAndThenTheOffset) {
  Solo solo;
  solo.wait(400ms);
  EXPECT_FALSE(solo.votes_for(1, 5, at(3, 99)));
  EXPECT_FALSE(solo.votes_for(1, 5, at(2, 900)));
  EXPECT_TRUE(solo.votes_for(1, 5, at(4, 1)));
  EXPECT_LT((Rank{at(0, 500), false}), (Rank{at(0, 0), true}));
}

TEST(Vote, IsSentOnlyOnceItIsOnDisk) {
  Solo solo;
  solo.wait(400ms);
  solo.disk_works = false;
  EXPECT_FALSE(solo.votes_for(1, 4));
  EXPECT_EQ(solo.ballot.vote, "n1:1");
  solo.election.ballot_saved();
  solo.step();
  EXPECT_TRUE(solo.said(Kind::vote));
}

TEST(Vote, SeesEveryAcknowledgementAndFreezesTheRest) {
  Solo solo;
  solo.hear(solo.message(Kind::heartbeat, 1, 3));
  solo.wait(400ms);
  EXPECT_TRUE(solo.exchange.acknowledge(Term{3}, at(3, 150)));
  EXPECT_FALSE(solo.votes_for(2, 4, at(3, 149)));
  EXPECT_FALSE(solo.exchange.acknowledge(Term{3}, at(3, 160)));
}

TEST(Vote, GoesStaleAfterALeasesLength) {
  Solo solo{intact_start(), 5};
  solo.become_candidate();
  solo.hear(solo.message(Kind::vote, 1, 4));
  solo.wait(360ms);
  solo.hear(solo.message(Kind::vote, 2, 4));
  EXPECT_EQ(solo.own().role, RaftRole::candidate);
  solo.hear(solo.message(Kind::vote, 1, 4));
  EXPECT_EQ(solo.own().role, RaftRole::leader);
}

TEST(PreVote, RaisesNoTerm) {
  Solo solo;
  solo.wait(1s);
  EXPECT_TRUE(solo.said(Kind::pre_vote_request));
  solo.hear(solo.message(Kind::pre_vote_request, 1, 3));
  EXPECT_TRUE(solo.said(Kind::pre_vote));
  EXPECT_EQ(solo.ballot.term, Term{3});
  EXPECT_EQ(solo.ballot.vote, "");
}

TEST(Lease, RunsFromTheSendingOfAHeartbeatThatIntactMembersAnswered) {
  Solo solo;
  solo.become_candidate();
  solo.hear(solo.message(Kind::vote, 1, 4));
  const SteadyTime sent_at = solo.now;
  Message promise = solo.message(Kind::promise, 1, 4);
  solo.wait(100ms);

  Message recovering = promise;
  recovering.sender.health = Health::recovering;
  solo.hear(recovering);
  Message for_an_earlier_run = promise;
  ++for_an_earlier_run.to_run;
  solo.hear(for_an_earlier_run);
  EXPECT_EQ(solo.exchange.lease_end(Term{4}), kLongAgo);

  promise.sender.timeout = 200ms;
  solo.hear(promise);
  EXPECT_EQ(solo.exchange.lease_end(Term{4}), sent_at + 180ms);
  promise.sender.timeout = 900ms;
  solo.hear(promise);
  EXPECT_EQ(solo.exchange.lease_end(Term{4}), sent_at + 360ms);

  solo.hear(solo.message(Kind::report, 2, 5));
  EXPECT_EQ(solo.exchange.lease_end(Term{4}), kLongAgo);
}

TEST(Follow, BeginsAfterTheOpeningEntryAndRefusesAnOlderCut) {
  Solo solo;
  solo.hear(solo.message(Kind::heartbeat, 1, 4, at(3, 90)));
  EXPECT_EQ(solo.exchange.desired_role().role, ReplicationRole::none);
  Message heartbeat = solo.message(Kind::heartbeat, 1, 4, at(4, 95));
  heartbeat.sender.profile.addresses = {{"inside", 6379}};
  solo.hear(heartbeat);
  EXPECT_EQ(solo.exchange.desired_role().role, ReplicationRole::replica);
  EXPECT_EQ(solo.exchange.desired_role().addresses, heartbeat.sender.profile.addresses);

  EXPECT_FALSE(solo.exchange.may_replace(Term{4}, at(3, 200)));
  EXPECT_FALSE(solo.exchange.may_replace(Term{3}, at(3, 200)));
  EXPECT_TRUE(solo.exchange.may_replace(Term{4}, at(4, 95)));
  ASSERT_TRUE(solo.exchange.acknowledge(Term{4}, at(4, 120)));
  EXPECT_FALSE(solo.exchange.may_replace(Term{4}, at(4, 119)));
}

TEST(Start, TrustsTheLogOnlyIfItMustHoldAllThatWasAcknowledged) {
  const auto health = [](const std::function<void(Start&)>& change) {
    Start start = intact_start();
    change(start);
    return Solo{start}.own().health;
  };
  const auto unsynced = [&](std::string boot) {
    return health([&](Start& start) {
      start.ballot->durability = Durability::process;
      start.boot_id = boot;
    });
  };
  const auto stopped = [&](LogPosition end) {
    return health([&](Start& start) {
      start.from_aof = false;
      start.ballot->stopped_at = end;
    });
  };
  EXPECT_EQ(health([](Start& start) { start.boot_id = "later"; }), Health::intact);
  EXPECT_EQ(unsynced("boot"), Health::intact);
  EXPECT_EQ(unsynced("later"), Health::recovering);
  EXPECT_EQ(stopped(at(3, 100)), Health::intact);
  EXPECT_EQ(stopped(at(3, 101)), Health::recovering);
  EXPECT_EQ(health([](Start& start) { start.from_aof = false; }), Health::recovering);
  EXPECT_EQ(health([](Start& start) { start.loaded = {}; }), Health::recovering);
  EXPECT_EQ(health([](Start& start) { start.ballot->recovering = true; }), Health::recovering);
  EXPECT_EQ(health([](Start& start) { start.ballot.reset(); }), Health::termless);
  EXPECT_EQ(health([](Start& start) { start.ballot->member = "n1:1"; }), Health::termless);
  EXPECT_EQ(health([](Start& start) { start.ballot->term = Term{2}; }), Health::termless);
}

TEST(Start, RemovesTheRecordOfACleanShutdown) {
  Start start = intact_start();
  start.ballot = Solo{}.election.final_ballot(at(3, 100));
  ASSERT_EQ(start.ballot->stopped_at, at(3, 100));
  const Solo solo{start};
  EXPECT_EQ(solo.ballot.term, Term{3});
  EXPECT_EQ(solo.ballot.stopped_at, std::nullopt);
}

TEST(Recovering, EndsAtAnOffsetReportedToThisRun) {
  Start start = intact_start();
  start.from_aof = false;
  Solo solo{start};
  Message old = solo.message(Kind::heartbeat, 1, 3, at(3, 100));
  ++old.to_run;
  solo.hear(old);
  solo.hear(solo.message(Kind::heartbeat, 1, 3, at(3, 200)));
  ASSERT_TRUE(solo.exchange.acknowledge(Term{3}, at(3, 199)));
  solo.step();
  EXPECT_TRUE(solo.ballot.recovering);
  ASSERT_TRUE(solo.exchange.acknowledge(Term{3}, at(3, 200)));
  solo.step();
  EXPECT_FALSE(solo.ballot.recovering);
}

TEST(Recovering, ALostTermIsLearnedFromAMajorityOfTheOthersAndTakenAsVoted) {
  Solo solo{{}, 5};
  solo.wait(399ms);
  EXPECT_FALSE(solo.said(Kind::term_query));
  solo.wait(1ms);
  EXPECT_TRUE(solo.said(Kind::term_query));
  solo.hear(solo.message(Kind::term_answer, 1, 7));
  solo.hear(solo.message(Kind::term_answer, 2, 5));
  EXPECT_EQ(solo.own().health, Health::termless);
  Message forgetful = solo.message(Kind::term_answer, 3, 0);
  forgetful.sender.health = Health::termless;
  solo.hear(forgetful);
  EXPECT_EQ(solo.own().health, Health::termless);
  solo.hear(solo.message(Kind::term_answer, 3, 5));
  EXPECT_FALSE(solo.votes_for(1, 7));
  EXPECT_TRUE(solo.votes_for(1, 8));
}

TEST(Membership, StrangersAreRefusedAndNamedInTheStatus) {
  Solo solo;
  const auto refusal = [&](const std::function<void(Message&)>& change) {
    Message message = solo.message(Kind::heartbeat, 1, 9);
    change(message);
    const Status status = solo.election.receive(message);
    return status ? "" : status.error().message;
  };
  EXPECT_THAT(refusal([](Message& m) { m.from = 3; }), HasSubstr("not in the list"));
  EXPECT_THAT(refusal([](Message& m) { m.from = 0; }), HasSubstr("claims to be n0:1"));
  EXPECT_THAT(refusal([](Message& m) { m.to = 2; }), HasSubstr("at the address of n2:1"));
  EXPECT_THAT(refusal([](Message& m) { m.roster = *Roster::parse("a:1 b:1"); }),
              HasSubstr("lists the members 'a:1 b:1'"));
  EXPECT_THAT(refusal([](Message& m) { m.group = "x\r\n"; }), HasSubstr("group 'x\\x0"));
  solo.step();
  EXPECT_EQ(solo.election.status().term, Term{3});
  EXPECT_THAT(solo.election.status().why_no_primary, HasSubstr("not 'mayfly'"));
}

TEST(Membership, TheListIsCheckedAndItsOrderAndCaseIgnored) {
  const auto group = Group::make("g", {"B:1", "a:1"}, "b:1");
  EXPECT_EQ(group->roster.text(), "a:1 b:1");
  EXPECT_EQ(group->self, 1U);
  EXPECT_FALSE(Group::make("g", {"a:1", "A:1"}, "a:1"));
  EXPECT_FALSE(Group::make("g", {"a:1"}, "b:1"));
  EXPECT_FALSE(Group::make("g h", {"a:1"}, "a:1"));
  EXPECT_FALSE(Group::make("g", {"a:1"}, "a:1", 1ms));
  EXPECT_FALSE(Group::make("g", {"a", "b", "c", "d", "e", "f", "g", "h"}, "a"));
}

TEST(CommitOffset, CountsRecoveredMembersOfThisTermFromTheOpeningEntry) {
  CommitOffset commit{at(4, 100)};
  commit.apply(
      {.role = ReplicationRole::primary, .term = Term{4}, .counted = {0, 11, 0}, .majority = 2});
  commit.held_locally(Offset{300});
  commit.acknowledged({"n1:1", 11, Term{4}}, Offset{99});
  commit.acknowledged({"n1:1", 11, Term{3}}, Offset{200});
  commit.acknowledged({"n2:1", 12, Term{4}}, Offset{250});
  commit.acknowledged({"n6:1", 16, Term{4}}, Offset{200});
  EXPECT_EQ(commit.committed(), std::nullopt);

  commit.acknowledged({"n1:1", 11, Term{4}}, Offset{100});
  EXPECT_EQ(commit.committed(), Offset{100});
  commit.acknowledged({"n1:1", 77, Term{4}}, Offset{300});
  EXPECT_EQ(commit.committed(), Offset{100});
  commit.apply(
      {.role = ReplicationRole::primary, .term = Term{4}, .counted = {0, 11, 12}, .majority = 2});
  EXPECT_EQ(commit.committed(), Offset{250});
}

TEST(CommitOffset, ARosterHasCaughtUpOnceItsMajorityHoldsWhatWasCommittedBeforeIt) {
  DesiredRole role{.role = ReplicationRole::primary,
                   .term = Term{4},
                   .counted = {0, 11, 12},
                   .roster = {.term = Term{4}},
                   .majority = 2};
  CommitOffset commit{at(4, 100)};
  commit.apply(role);
  commit.held_locally(Offset{300});
  commit.acknowledged({"b:1", 11, Term{4}}, Offset{300});
  commit.acknowledged({"c:1", 12, Term{4}}, Offset{200});
  EXPECT_EQ(commit.caught_up_roster(), role.roster);

  role.counted = {0, 12};
  role.roster.changes = 1;
  commit.apply(role);
  EXPECT_EQ(commit.committed(), Offset{300});
  EXPECT_NE(commit.caught_up_roster(), role.roster);
  commit.acknowledged({"c:1", 12, Term{4}}, Offset{300});
  EXPECT_EQ(commit.caught_up_roster(), role.roster);
}

}  // namespace
}  // namespace mayfly::election
