// What the repair of a damaged AOF keeps, on real files.

#include <fmt/core.h>

#include "persistence/aof/repair.h"
#include "tests/persistence/aof_files_fixture.h"

namespace mayfly {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class AofRepair : public AofFilesFixture {
 protected:
  // Opens the repaired copy, and gives what it holds, or else the error.
  std::string repair(const Files& files) {
    put(files);
    const TemporaryFolder other;
    const auto copied = copy_undamaged(path, other.path() + "/aof");
    EXPECT_TRUE(read_files(path) == files);
    if (!copied) return copied.error().message;
    repaired = *copied;
    put(read_files(other.path() + "/aof"));
    const Status opened = open();
    return opened ? current() : opened.error().message;
  }

  std::vector<RepairedGeneration> repaired;
};

TEST_F(AofRepair, CutsALogAtItsDamageAndSaysHowFarItWent) {
  state.db = 3;
  add(3, WriteMode::synced);
  const ReplicationState at_damage = state;
  const UnixTime last_kept = now;
  now += 1s;
  state.db = 4;
  state.term = Term{7};
  add(3, WriteMode::synced);
  const Offset end = state.offset;
  Files files = kill();
  std::string& log = files[holder(files, "<3>")];
  log[log.find("<3>")] ^= 1;

  EXPECT_EQ(repair(files), text_before(3));
  EXPECT_EQ(state, at_damage);
  EXPECT_EQ(journal->current()->written_at, last_kept);
  EXPECT_EQ(repaired.back().found.end.offset, end);
  ASSERT_OK(append("more", WriteMode::synced));
  ASSERT_OK(cut_power());
  EXPECT_EQ(current(), text_before(3) + "more");
}

TEST_F(AofRepair, DoesNotClaimATermThatBeganAfterTheCut) {
  add(2, WriteMode::synced);
  state = {.id = std::string(40, 'b'),
           .previous_id = state.id,
           .previous_end = state.offset,
           .offset = state.offset,
           .term = Term{7}};
  add(2, WriteMode::synced);
  Files files = kill();
  std::string& log = files[holder(files, "<1>")];
  log[log.find("<1>")] ^= 1;
  EXPECT_EQ(repair(files), text_before(1));
  EXPECT_EQ(state.term, Term{0});
  EXPECT_EQ(state.previous_end, state.offset);
}

TEST_F(AofRepair, KeepsWhatPrecedesDamageInAKeptLog) {
  add(10, WriteMode::synced, 40'000);
  ASSERT_OK(open());
  add(10, WriteMode::synced, 40'000);
  ASSERT_OK(open());
  add(1, WriteMode::synced);
  const Files whole = kill();
  for (const int chunk : {0, 5, 10, 19}) {
    Files files = whole;
    const std::string marker = fmt::format("<{}>.", chunk);
    std::string& log = files[holder(files, marker)];
    log[log.find(marker)] ^= 1;
    EXPECT_TRUE(repair(files) == text_before(chunk)) << chunk;
  }
  Files files = whole;
  files.erase(holder(files, "<10>."));
  EXPECT_TRUE(repair(files) == text_before(10));
}

TEST_F(AofRepair, LosesNothingToDamageInRocksDbsBookkeeping) {
  add(3, WriteMode::synced);
  Files files = kill();
  files.erase(manifest_of(files));
  files.erase("CURRENT");
  EXPECT_THAT(refusal(files), HasSubstr("CURRENT"));
  EXPECT_EQ(repair(files), text);
}

TEST_F(AofRepair, KeepsTheBaseWhenTheLogIsGone) {
  add(3, WriteMode::synced);
  Files files = kill();
  files.erase(holder(files, "<0>"));
  EXPECT_EQ(repair(files), "base|");
}

TEST_F(AofRepair, LeavesOutAGenerationWhoseBaseIsDamaged) {
  ASSERT_OK(rewrite("FirstBase"));
  ASSERT_OK(append("one"));
  ASSERT_OK(rewrite("SecondBase", 1h));
  ASSERT_OK(append("two", WriteMode::synced));
  const Files whole = kill();
  const auto spoil = [](Files files, std::string_view marker) {
    std::string& table = files[holder(files, marker)];
    table[table.find(marker)] ^= 1;
    return files;
  };
  EXPECT_EQ(repair(spoil(whole, "FirstBase")), "SecondBase|two");
  EXPECT_EQ(journal->generations().size(), 1U);
  EXPECT_EQ(repair(spoil(whole, "SecondBase")), "FirstBase|one");
  EXPECT_EQ(journal->current()->retired_at, std::nullopt);
  EXPECT_THAT(repair(spoil(spoil(whole, "FirstBase"), "SecondBase")), StartsWith("no generation"));
}

}  // namespace
}  // namespace mayfly
