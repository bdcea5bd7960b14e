// What only the journal on RocksDB has: real files, and other processes beside them.

#include <dlfcn.h>
#include <sys/stat.h>

#include <atomic>
#include <cstdio>
#include <thread>

#include "persistence/aof/log_checksum.h"
#include "persistence/rdb/reader.h"
#include "tests/persistence/journal_fixture.h"
#include "tests/support/fixtures.h"

namespace mayfly {
namespace {

using testing::HasSubstr;

class RocksJournal : public JournalFixture {
 protected:
  void SetUp() override {
    ASSERT_OK(open());
    ASSERT_OK(rewrite("base"));
  }

  // The name of a file that holds the marker, or "".
  std::string file_holding(std::string_view marker) const {
    for (const auto& [name, bytes] : read_files(path)) {
      if (bytes.find(marker) != std::string::npos) return name;
    }
    return "";
  }

  void change_byte_of(std::string_view marker) const {
    const std::string file = path + "/" + file_holding(marker);
    std::string bytes = read_file(file);
    bytes.at(bytes.find(marker)) ^= 1;
    write_file(file, bytes);
  }

  Result<std::unique_ptr<Journal>> open_for_reading() const {
    return Journal::open(rocks_journal_store(path, JournalAccess::read_only));
  }

  // Appends, rewrites and appends again, until something fails. A base is the text so far, so that
  // every generation reads the same but for the bar. Gives what was acknowledged.
  std::string run_until_failure(std::string text) {
    const auto add = [&](const std::string& bytes) {
      if (!append(bytes, WriteMode::synced)) return false;
      text += bytes;
      return true;
    };
    completed = add("<one>") && begin(text) && add("<two>") &&
                journal->switch_generation(now, {}) && add("<three>");
    return text;
  }

  std::string text_so_far() {
    std::string text = current();
    std::erase(text, '|');
    return text;
  }

  bool completed = false;
};

TEST_F(RocksJournal, APowerCutAtAnyStepLosesNothingSyncedAndTearsNoChunk) {
  for (int step = 0; !completed; ++step) {
    ASSERT_LT(step, 500);
    const std::string before = text_so_far();
    disk.fail_after(step);
    const std::string acknowledged = run_until_failure(before);
    ASSERT_OK(cut_power(step % 3 / 2.0)) << step;
    ASSERT_THAT(text_so_far(), testing::AnyOf(acknowledged, acknowledged + "<one>",
                                              acknowledged + "<two>", acknowledged + "<three>"));
  }
}

TEST_F(RocksJournal, AFailureAtAnyStepIsRepairedAndTheFailedCallUndone) {
  for (int step = 0; !completed; ++step) {
    ASSERT_LT(step, 500);
    const std::string before = text_so_far();
    disk.fail_after(step);
    const std::string acknowledged = run_until_failure(before);
    disk.fail_after(step % 7);  // The repair may fail too.
    (void)journal->sync();
    disk.heal();
    ASSERT_OK(journal->sync()) << step;
    ASSERT_OK(cut_power()) << step;
    ASSERT_EQ(text_so_far(), acknowledged) << step;
  }
}

TEST_F(RocksJournal, AKillLosesNothingThatWasAppended) {
  ASSERT_OK(append("one"));
  ASSERT_OK(begin("unfinished"));
  ASSERT_OK(append("two"));
  // The files as they are now are what a kill would leave.
  const TemporaryFolder copy;
  for (const auto& [name, bytes] : read_files(path)) write_file(copy.path() + "/" + name, bytes);
  const auto restarted = Journal::open(rocks_journal_store(copy.path()));
  ASSERT_OK(restarted);
  EXPECT_EQ(contents(**restarted, 1), "base|onetwo");
}

TEST_F(RocksJournal, ATornTailIsDropped) {
  ASSERT_OK(append("whole", WriteMode::synced));
  ASSERT_OK(append(std::string(100'000, 'x')));
  ASSERT_OK(cut_power(0.9));
  ASSERT_OK(append(" next"));
  EXPECT_EQ(current(), "base|whole next");
}

TEST_F(RocksJournal, DamageInTheLogStopsTheStart) {
  ASSERT_OK(append("EarlyMarker"));
  ASSERT_OK(append("later"));
  journal.reset();
  change_byte_of("EarlyMarker");
  EXPECT_ERROR(open(), "checksum mismatch");
  EXPECT_ERROR(open(), "checksum mismatch");
  EXPECT_ERROR(open_for_reading(), "checksum mismatch");
}

TEST_F(RocksJournal, DamageInATableIsReported) {
  ASSERT_OK(rewrite("BaseMarker"));
  journal.reset();
  change_byte_of("BaseMarker");
  const Status opened = open();
  EXPECT_THAT(opened ? current() : opened.error().message, HasSubstr("checksum mismatch"));
}

TEST_F(RocksJournal, AMissingFileStopsTheStart) {
  ASSERT_OK(append("LogMarker"));
  journal.reset();
  for (const std::string& name : {file_holding("LogMarker"), std::string{"CURRENT"}}) {
    const std::string file = path + "/" + name;
    const std::string bytes = read_file(file);
    std::remove(file.c_str());
    EXPECT_ERROR(open(), "file is missing");
    write_file(file, bytes);
  }
  ASSERT_OK(open());
  EXPECT_EQ(current(), "base|LogMarker");
}

TEST_F(RocksJournal, OldBytesLeaveEveryFile) {
  const std::string large = "GoneMarker" + std::string(250'000, 'x');
  for (const int chunks : {1, 140}) {  // None and one full log.
    for (int i = 0; i < chunks; ++i) ASSERT_OK(append(large));
    ASSERT_NE(file_holding("GoneMarker"), "");
    ASSERT_OK(begin("LiveMarker"));
    ASSERT_OK(append("during"));
    ASSERT_OK(journal->switch_generation(now, {}));
    EXPECT_EQ(file_holding("GoneMarker"), "");
    EXPECT_NE(file_holding("LiveMarker"), "");
  }
  ASSERT_OK(begin(large, Lineage::replaced));
  ASSERT_OK(append(large));
  journal->abandon_generation();
  EXPECT_EQ(file_holding("GoneMarker"), "");
}

TEST_F(RocksJournal, AChunkIsStoredOnceEvenDuringARewrite) {
  ASSERT_OK(begin("next"));
  ASSERT_OK(append("OnceMarker"));
  ASSERT_OK(journal->switch_generation(now, {1h}));
  ASSERT_OK(open());
  EXPECT_EQ(contents(*journal, 1), "base|OnceMarker");
  EXPECT_EQ(contents(*journal, 2), "next|OnceMarker");
  std::string all;
  for (const auto& [name, bytes] : read_files(path)) all += bytes;
  EXPECT_EQ(all.find("OnceMarker"), all.rfind("OnceMarker"));
}

TEST_F(RocksJournal, ALogStaysUntilTheLastGenerationThatNeedsItGoes) {
  ASSERT_OK(append("FirstMarker"));
  ASSERT_OK(begin("second"));
  ASSERT_OK(append("SharedMarker"));
  ASSERT_OK(journal->switch_generation(now, {1h}));
  ASSERT_OK(open());
  ASSERT_OK(journal->prune(now + 1h, {1h}));
  EXPECT_EQ(file_holding("FirstMarker"), "");
  EXPECT_EQ(current(), "second|SharedMarker");
  ASSERT_OK(rewrite("third"));
  EXPECT_EQ(file_holding("SharedMarker"), "");
}

TEST_F(RocksJournal, ChunksOfAnySizeAreFoundAcrossLogs) {
  std::string text = "base|";
  for (std::size_t size = 1; size < 40'000'000; size = size * 3 + 1) {
    const std::string chunk(size, static_cast<char>('a' + size % 26));
    for (int i = 0; i < 2; ++i) {
      ASSERT_OK(append(chunk));
      text += chunk;
    }
  }
  EXPECT_TRUE(current() == text);
  ASSERT_OK(open());
  EXPECT_TRUE(current() == text);
}

TEST_F(RocksJournal, WhatAStartFindsAfterAKillSurvivesAPowerCut) {
  ASSERT_OK(append("unsynced"));
  disk.fail_after(-1);
  journal.reset();
  disk.heal();
  ASSERT_OK(open());
  ASSERT_OK(cut_power());
  EXPECT_EQ(current(), "base|unsynced");
}

TEST(LogChecksum, TakesThePlaceOfRocksDbsOwnAndAgreesWithIt) {
  constexpr char kSymbol[] = "_ZN7rocksdb6crc32c6ExtendEjPKcm";
  using Extend = decltype(&rocksdb::crc32c::Extend);
  EXPECT_EQ(reinterpret_cast<Extend>(dlsym(RTLD_DEFAULT, kSymbol)), &rocksdb::crc32c::Extend);
  const auto theirs = reinterpret_cast<Extend>(dlsym(RTLD_NEXT, kSymbol));
  ASSERT_NE(theirs, nullptr);
  std::string bytes;
  for (std::uint32_t size = 0; size < 2000; ++size) {
    ASSERT_EQ(rocksdb::crc32c::Extend(size, bytes.data(), size), theirs(size, bytes.data(), size));
    bytes += static_cast<char>(size * 37);
  }
}

TEST_F(RocksJournal, FilesDoNotPileUpOverRewrites) {
  for (int i = 0; i < 40; ++i) ASSERT_OK(rewrite("base"));
  journal.reset();
  EXPECT_LT(read_files(path).size(), 20U);
}

TEST_F(RocksJournal, HasOneWriterAndAPrivateFolder) {
  EXPECT_ERROR(Journal::open(rocks_journal_store(path)), "LOCK");
  struct stat facts{};
  ASSERT_EQ(::stat(path.c_str(), &facts), 0);
  EXPECT_EQ(facts.st_mode & 0777, 0700U);
}

TEST_F(RocksJournal, AToolReadsALiveJournalAndTouchesNothing) {
  ASSERT_OK(append("one"));
  const auto files = read_files(path);
  const auto tool = open_for_reading();
  ASSERT_OK(tool);
  EXPECT_ERROR((*tool)->sync(), "reading only");
  EXPECT_TRUE(read_files(path) == files);

  ASSERT_OK(rewrite("newer"));
  EXPECT_EQ(contents(**tool, 1), "base|one");

  const TemporaryFolder empty;
  EXPECT_ERROR(Journal::open(rocks_journal_store(empty.path(), JournalAccess::read_only)),
               "no AOF");
  EXPECT_TRUE(read_files(empty.path()).empty());
}

TEST_F(RocksJournal, AToolSeesAWholePrefixWhileTheServerWritesAndRewrites) {
  std::atomic<std::int64_t> appended = 0;
  std::atomic<bool> writing = true;
  const std::jthread server{[&] {
    for (int i = 1; i <= 1200; ++i) {
      EXPECT_TRUE(append(std::string(50'000, 'x')));
      appended = number_of(state.offset);
      EXPECT_TRUE(i % 400 != 0 || rewrite("base"));
    }
    writing = false;
  }};
  do {
    const Offset least{appended.load()};
    const auto tool = open_for_reading();
    ASSERT_OK(tool);
    const Generation& generation = *(*tool)->current();
    EXPECT_GE(generation.end.offset, least);
    const std::string text = contents(**tool, generation.id);
    ASSERT_EQ(text.size(), generation.bytes() + 1) << text.substr(0, 200);
  } while (writing);
}

TEST(RocksJournalFormat, TheCommittedFixtureStillReads) {
  const auto journal =
      Journal::open(rocks_journal_store(MAYFLY_FIXTURES "/aof/format-1", JournalAccess::read_only));
  ASSERT_OK(journal);
  ASSERT_EQ((*journal)->generations().size(), 2U);
  EXPECT_EQ((*journal)->generations()[0].retired_at, UnixTime{1'800'000'002s});
  const std::string base = read_fixture("rdb/mayfly-0.1.rdb");
  EXPECT_EQ(contents(**journal, 1), base + "|*2\r\n$3\r\nDEL\r\n$1\r\nx\r\n");
  EXPECT_EQ(contents(**journal, 2), base + "|*2\r\n$6\r\nSELECT\r\n$1\r\n2\r\n");
  const ReplicationState end{.id = std::string(40, 'c'),
                             .previous_id = std::string(40, 'a'),
                             .previous_end = Offset{5'000'000'020},
                             .offset = Offset{5'000'000'043},
                             .term = Term{5},
                             .db = 2};
  EXPECT_EQ((*journal)->current()->end, end);
  EXPECT_EQ((*journal)->current()->written_at, UnixTime{1'800'000'003s});
}

TEST(RocksJournalFormat, TheFixtureWithAFlushSaysWhichGenerationHoldsIt) {
  const auto journal =
      Journal::open(rocks_journal_store(MAYFLY_FIXTURES "/aof/format-3", JournalAccess::read_only));
  ASSERT_OK(journal);
  ASSERT_EQ((*journal)->generations().size(), 2U);
  const Generation& kept = (*journal)->generations().front();
  EXPECT_EQ(kept.flushed_at, kept.written_at);
  EXPECT_THAT(contents(**journal, kept.id), testing::HasSubstr("FLUSHALL"));
  EXPECT_FALSE((*journal)->current()->flushed_at);
}

TEST(RocksJournalFormat, AMembersFixturesKeepTheirGroupsIdentity) {
  const LogPosition end{
      Term{1}, Offset{127}, {GroupId{0xd79ac818262b55c3}, Incarnation{1886090812084439}}};
  const auto journal =
      Journal::open(rocks_journal_store(MAYFLY_FIXTURES "/aof/format-2", JournalAccess::read_only));
  ASSERT_OK(journal);
  const Generation& generation = *(*journal)->current();
  EXPECT_EQ(generation.end.position(), end);
  EXPECT_THAT(contents(**journal, generation.id), testing::HasSubstr("greeting"));

  Transcript keys;
  RdbReader dump{keys};
  ASSERT_OK(dump.feed(read_fixture("rdb/mayfly-member.rdb")));
  ASSERT_OK(dump.finish());
  EXPECT_EQ(dump.metadata().stream.value().position(), end);
  EXPECT_EQ(keys.records.size(), 1U);
}

}  // namespace
}  // namespace mayfly
