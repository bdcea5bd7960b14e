// The contract that a journal keeps on either store.

#include "persistence/aof/format.h"
#include "tests/persistence/journal_fixture.h"

namespace mayfly {
namespace {

class AnyJournal : public JournalFixture, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "memory") memory = std::make_shared<MemoryJournalStore>();
    ASSERT_OK(open());
    ASSERT_EQ(journal->current(), nullptr);
    EXPECT_ERROR(append("early"), "no base yet");
    ASSERT_OK(rewrite("base"));
  }

  // Changes the store behind the journal's back.
  void tamper(const JournalStore::Change& change) {
    journal.reset();
    const auto store = memory ? memory : rocks_journal_store(path);
    ASSERT_OK(store->open());
    ASSERT_OK(store->write({&change, 1}, JournalStore::Survives::power_cut));
  }
};

TEST_P(AnyJournal, ARestartFindsEveryChunkWithItsTimeAndTheLatestState) {
  ASSERT_OK(append("one"));
  now += 5ms;
  state.term = Term{2};
  ASSERT_OK(append("two"));
  now += 5ms;
  state.db = 7;
  ASSERT_OK(append("three"));
  const Generation before = *journal->current();
  EXPECT_EQ(before.end, state);
  EXPECT_EQ(before.bytes(), 15U);

  ASSERT_OK(open());
  EXPECT_EQ(*journal->current(), before);
  EXPECT_EQ(current(), "base|onetwothree");
  auto reader = journal->read(before.id);
  ASSERT_OK(reader->next_chunk());
  const StreamChunk second = **reader->next_chunk();
  EXPECT_EQ(second.offset, Offset{103});
  EXPECT_EQ(second.time, now - 5ms);
}

TEST_P(AnyJournal, IdsCanChangeWithoutBytes) {
  ASSERT_OK(append("one"));
  state = {.id = std::string(40, 'b'),
           .previous_id = state.id,
           .previous_end = state.offset,
           .offset = state.offset};
  const ReplicationState promoted = state;
  ASSERT_OK(append("", WriteMode::synced));
  ASSERT_OK(cut_power());
  EXPECT_EQ(journal->current()->end, promoted);
}

TEST_P(AnyJournal, APowerCutTakesOnlyUnsyncedChunksAndTheirTerm) {
  ASSERT_OK(append("one"));
  ASSERT_OK(append("two", WriteMode::synced));
  ASSERT_OK(append("three"));
  ASSERT_OK(journal->sync());
  state.term = Term{9};
  ASSERT_OK(append("lost"));
  ASSERT_OK(cut_power());
  EXPECT_EQ(current(), "base|onetwothree");
  EXPECT_EQ(journal->current()->end.term, Term{0});
}

TEST_P(AnyJournal, RefusesToLeaveAGap) {
  state.offset = Offset{101};
  EXPECT_ERROR(append("x"), "ends at offset 100, so it cannot go on from 101");
  EXPECT_ERROR(begin("new"), "ends at offset 100");
  EXPECT_ERROR(journal->switch_generation(now, {}), "no new generation");
}

TEST_P(AnyJournal, ARewriteKeepsWhatWasAppendedMeanwhile) {
  ASSERT_OK(append("old"));
  ASSERT_OK(begin("new "));
  ASSERT_OK(append("during"));
  ASSERT_OK(journal->append_base("base"));
  EXPECT_EQ(current(), "base|oldduring");
  ASSERT_OK(journal->switch_generation(now, {}));
  ASSERT_OK(cut_power());
  EXPECT_EQ(current(), "new base|during");
  EXPECT_EQ(journal->generations().size(), 1U);
}

TEST_P(AnyJournal, AnUnfinishedRewriteLosesNothing) {
  ASSERT_OK(begin("abandoned"));
  ASSERT_OK(append("one"));
  journal->abandon_generation();
  ASSERT_OK(begin("interrupted"));
  ASSERT_OK(append("two", WriteMode::synced));
  ASSERT_OK(cut_power());
  EXPECT_EQ(current(), "base|onetwo");
  ASSERT_OK(rewrite("next"));
  EXPECT_EQ(current(), "next|");
}

TEST_P(AnyJournal, AFullSyncSwitchesHistoriesAtOnce) {
  ASSERT_OK(append("ours"));
  for (const bool finished : {false, true}) {
    state = {.id = std::string(40, 'c'), .offset = Offset{7}, .term = Term{3}};
    ASSERT_OK(begin("their base", Lineage::replaced));
    ASSERT_OK(append("theirs", WriteMode::synced));
    if (finished) {
      ASSERT_OK(journal->switch_generation(now, {}));
    }
    ASSERT_OK(cut_power());
    EXPECT_EQ(current(), finished ? "their base|theirs" : "base|ours");
    EXPECT_EQ(state.id[0], finished ? 'c' : 'a');
    EXPECT_EQ(state.offset, Offset{finished ? 13 : 104});
  }
}

TEST_P(AnyJournal, HistoryKeepsRetiredGenerationsForItsDuration) {
  ASSERT_OK(append("one"));
  ASSERT_OK(rewrite("second", 1h));
  now += 30min;
  ASSERT_OK(rewrite("third", 1h));
  ASSERT_OK(open());
  ASSERT_OK(journal->prune(now + 29min, {1h}));
  EXPECT_EQ(contents(*journal, 1), "base|one");

  ASSERT_OK(journal->prune(now + 30min, {1h}));
  EXPECT_EQ(contents(*journal, 1), "the AOF has no generation 1");
  EXPECT_EQ(contents(*journal, 2), "second|");
  ASSERT_OK(journal->prune(now - 1h, {}));
  ASSERT_EQ(journal->generations().size(), 1U);
  EXPECT_EQ(current(), "third|");
}

TEST_P(AnyJournal, KeepsTheGenerationWithAFlushForItsOwnDuration) {
  const auto retire = [&] {
    ASSERT_OK(begin("next"));
    ASSERT_OK(journal->switch_generation(now, {.after_flush = 1h}));
  };
  ASSERT_OK(append("*1\r\n$8\r\nFlushAll\r\n"));
  const UnixTime flushed_at = journal->current()->written_at;
  ASSERT_OK(open());
  now += 30min;
  retire();
  ASSERT_OK(append("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$17\r\n*1\r\n$7\r\nFLUSHDB\r\n\r\n"));
  retire();
  ASSERT_OK(open());

  ASSERT_OK(journal->prune(flushed_at + 59min, {.after_flush = 1h}));
  ASSERT_EQ(journal->generations().size(), 2U);
  EXPECT_EQ(journal->generations().front().id, 1U);
  ASSERT_OK(journal->prune(flushed_at + 1h, {.after_flush = 1h}));
  EXPECT_EQ(journal->generations().size(), 1U);
}

TEST_P(AnyJournal, RecoversByItselfFromAFullDisk) {
  ASSERT_OK(append("one"));
  ASSERT_OK(begin("doomed"));
  fail_writes(true);
  EXPECT_ERROR(append("two"), "No space left");
  EXPECT_EQ(journal->pending(), nullptr);
  EXPECT_FALSE(append("two"));
  EXPECT_FALSE(journal->sync());

  fail_writes(false);
  ASSERT_OK(append("two and more", WriteMode::synced));
  ASSERT_OK(cut_power());
  EXPECT_EQ(current(), "base|onetwo and more");
}

TEST_P(AnyJournal, AMissingPartIsAnErrorThatSaysWhere) {
  for (const auto* bytes : {"one", "two", "three"}) ASSERT_OK(append(bytes));
  tamper({.family = 1, .key = aof::stream_key(Offset{103}), .erase = true});
  ASSERT_OK(open());
  EXPECT_THAT(current(), testing::HasSubstr("damaged at offset 103 of generation 1"));

  tamper({.family = 1, .key = aof::base_key(0), .erase = true});
  ASSERT_OK(open());
  EXPECT_THAT(current(), testing::HasSubstr("damaged at byte 0 of the base"));
}

TEST_P(AnyJournal, RefusesANewerFormatOrNoManifest) {
  tamper({.key = aof::kManifestKey, .body = "\4"});
  EXPECT_ERROR(open(), "in format 4");
  tamper({.key = aof::kManifestKey, .erase = true});
  EXPECT_ERROR(open(), "no manifest");
}

INSTANTIATE_TEST_SUITE_P(, AnyJournal, testing::Values("rocksdb", "memory"));

}  // namespace
}  // namespace mayfly
