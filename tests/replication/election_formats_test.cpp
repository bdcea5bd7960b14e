// The election's messages on the wire, and its ballot on disk.
#include <gmock/gmock.h>

#include "common/text.h"
#include "replication/election/ballot.h"
#include "replication/election/wire.h"
#include "tests/disks/memory_folder.h"
#include "tests/support/fixtures.h"

namespace mayfly::election {
namespace {

using testing::HasSubstr;

constexpr char kVersionOne[] =
    "ELECTION 1 heartbeat mayfly 'a:1 b:1 c:1' 1 2 ff 5000 ab 9 7 leader whole 7 1234 1 400 0 0 1 "
    "0 "
    "6 1 100 inside 6379 ::1 7001";

Message sample_message() {
  return {Kind::heartbeat,
          "mayfly",
          *Roster::parse("a:1 b:1 c:1"),
          1,
          2,
          0xff,
          SteadyTime{5us},
          Report{.run = 0xab,
                 .sequence = 9,
                 .term = Term{7},
                 .role = RaftRole::leader,
                 .health = Health::intact,
                 .rank = {{Term{7}, Offset{1234}}, true},
                 .timeout = 400ms,
                 .serving = true,
                 .ended = Term{6},
                 .successor = 1,
                 .profile = {100, {{"inside", 6379}, {"::1", 7001}}}}};
}

Result<Message> decode(const std::vector<std::string>& words) {
  return decode_message(std::vector<std::string_view>(words.begin(), words.end()));
}

TEST(ElectionWire, ReadsVersionOne) {
  const auto message = decode(*split_words(kVersionOne));
  ASSERT_TRUE(message) << message.error().message;
  Message expected = sample_message();
  expected.sender.version = 1;
  EXPECT_EQ(*message, expected);
}

Message sample_of_version_two() {
  Message message = sample_message();
  Report& sender = message.sender;
  sender.identity = {GroupId{0xbeef}, Incarnation{3}};
  sender.rank.position.identity.incarnation = Incarnation{2};
  sender.aged = {Term{7}, Offset{1200}, {.incarnation = Incarnation{2}}};
  sender.floor = {Term{6}, Offset{900}, {.incarnation = Incarnation{1}}};
  sender.faults.set(Fault::behind);
  sender.unfit = sender.profile.quorum = true;
  sender.profile.settings = 0xc1;
  sender.profile.users = 0xc2;
  message.receiver_reached = {0xfe, {Term{5}, Offset{80}}};
  message.roster.version = {Incarnation{3}, Term{7}, 2};
  message.roster.newcomers = 1;
  sender.roster_saved = true;
  message.clock = {SteadyTime{6us}, SteadyTime{4us}, 9us, std::nullopt};
  return message;
}

std::vector<std::string> words_of_request(const std::string& bytes) {
  std::vector<std::string_view> args;
  EXPECT_TRUE(RequestParser{}.parse(bytes, args, kWireLimits).whole());
  return {args.begin(), args.end()};
}

TEST(ElectionWire, WritesVersionOneForAMemberThatSpeaksNoOther) {
  EXPECT_EQ(words_of_request(encode_message(sample_of_version_two(), 1)),
            *split_words(kVersionOne));
}

TEST(ElectionWire, ReadsVersionTwoAndPassesOverFieldsOfLaterReleases) {
  auto words = *split_words(
      "ELECTION 2 heartbeat mayfly 'a:1 b:1 c:1' 1 2 ff 5000 ab 9 7 leader whole 7 1234 1 400 0 0 "
      "1 0 6 1 100 2 inside 6379 ::1 7001 identity 'beef 3 2' loss '7 1200 2 6 900 1' "
      "fitness '20 1 1 c1 c2' reached 'fe 5 80 0' roster '3 7 2 1 1 0' "
      "clock '6000 4000 9000 -1'");
  EXPECT_EQ(words_of_request(encode_message(sample_of_version_two())), words);
  words.insert(words.end(), {"novelty", "some words"});
  const auto message = decode(words);
  ASSERT_TRUE(message) << message.error().message;
  EXPECT_EQ(*message, sample_of_version_two());
  words.back() = "3";
  words[words.size() - 2] = "loss";
  EXPECT_THAT(decode(words).error().message, HasSubstr("its offset is missing"));
}

TEST(ElectionWire, EveryKindSurvivesTheTrip) {
  for (int kind = 0; kind <= static_cast<int>(Kind::not_listed); ++kind) {
    Message message = sample_message();
    message.kind = static_cast<Kind>(kind);
    message.sender.run = UINT64_MAX;
    if (message.kind == Kind::not_listed) message.unlisted = "d:1";
    message.sender.stalled = (kind & 1) != 0;
    message.sender.forced = (kind & 2) != 0;
    message.sender.cut_off = (kind & 4) != 0;
    if (kind > 4) message.sender.successor.reset();
    const std::string bytes = encode_message(message);
    std::vector<std::string_view> args;
    ASSERT_TRUE(RequestParser{}.parse(bytes, args, kWireLimits).whole());
    const auto decoded = decode_message(args);
    ASSERT_TRUE(decoded) << decoded.error().message;
    EXPECT_EQ(*decoded, message);
  }
}

TEST(ElectionWire, BadInputIsAnErrorThatNamesTheField) {
  const auto words = *split_words(kVersionOne);
  const auto error_with = [&](std::size_t index, const char* word) {
    auto changed = words;
    changed[index] = word;
    return decode(changed).error().message;
  };
  EXPECT_THAT(error_with(1, "3"), HasSubstr("version '3'"));
  EXPECT_THAT(error_with(5, "7"), HasSubstr("its sender cannot be '7'"));
  EXPECT_THAT(error_with(11, "9223372036854775807"), HasSubstr("its term cannot be"));
  EXPECT_THAT(error_with(17, "0"), HasSubstr("its timeout cannot be"));
  EXPECT_THAT(error_with(22, "8"), HasSubstr("its ended term cannot be"));

  constexpr std::size_t kFixedWords = 25;
  for (std::size_t i = 0; i < words.size(); ++i) {
    EXPECT_NE(error_with(i, "-2 \r\n"), "") << i;
    const bool complete = i >= kFixedWords && (i - kFixedWords) % 2 == 0;
    EXPECT_EQ(static_cast<bool>(decode({words.data(), words.data() + i})), complete) << i;
  }
  auto crowded = words;
  crowded.resize(kFixedWords + 2 * (kMaxAddresses + 1), "1");
  EXPECT_THAT(decode(crowded).error().message, HasSubstr("follows its last field"));
}

Ballot sample_ballot() {
  return {"a:1",
          Term{7},
          "b:1",
          true,
          Durability::process,
          "5f1c-boot",
          400ms,
          LogPosition{Term{6}, Offset{1234}}};
}

TEST(Ballot, MatchesTheFixtureOfVersionOne) {
  const std::string fixture = read_fixture("election-v1.ballot");
  const auto ballot = decode_ballot(fixture);
  ASSERT_TRUE(ballot) << ballot.error().message;
  EXPECT_EQ(*ballot, sample_ballot());
}

TEST(Ballot, MatchesTheFixtureOfVersionTwo) {
  Ballot sample = sample_ballot();
  sample.identity = {GroupId{0xbeef}, Incarnation{3}};
  sample.kept = {*Roster::parse("a:1"), *Roster::parse("a:1 b:1 c:1"), 6379, {0xd1, 0xd2}};
  sample.kept->roster.version = {Incarnation{3}, Term{7}, 3};
  sample.kept->roster.newcomers = 4;
  sample.floor = {Term{7}, Offset{2000}, {.incarnation = Incarnation{3}}};
  const std::string fixture = read_fixture("election-v2.ballot");
  EXPECT_EQ(encode_ballot(sample), fixture);
  const auto ballot = decode_ballot(fixture);
  ASSERT_TRUE(ballot) << ballot.error().message;
  EXPECT_EQ(*ballot, sample);
}

TEST(Ballot, AnyDamageIsAnError) {
  const std::string bytes = encode_ballot(sample_ballot());
  for (std::size_t i = 0; i + 1 < bytes.size(); ++i) {
    std::string damaged = bytes;
    damaged[i] ^= 0x10;
    EXPECT_FALSE(decode_ballot(damaged)) << i;
    EXPECT_FALSE(decode_ballot(bytes.substr(0, i))) << i;
  }
  EXPECT_THAT(decode_ballot("mayfly-ballot 3\n").error().message, HasSubstr("version '3'"));
}

TEST(Ballot, IsReplacedWholeAndReadBack) {
  MemoryFolder folder;
  EXPECT_EQ(*read_ballot(folder), std::nullopt);
  for (const Ballot& ballot : {sample_ballot(), Ballot{.member = "a:1"}}) {
    ASSERT_TRUE(write_ballot(folder, ballot));
    EXPECT_EQ(*read_ballot(folder), ballot);
  }
  EXPECT_THAT(*folder.list(), testing::ElementsAre(kBallotFile));
  ASSERT_TRUE(folder.create(kBallotFile));
  EXPECT_THAT(read_ballot(folder).error().message, HasSubstr("cannot use election.ballot"));
}

}  // namespace
}  // namespace mayfly::election
