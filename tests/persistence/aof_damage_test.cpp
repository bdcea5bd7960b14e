// The AOF is whole or says why not: damage and power cuts, on real files.

#include <fmt/core.h>

#include <future>

#include "common/hash.h"
#include "persistence/aof/log_file.h"
#include "persistence/aof/sync_record.h"
#include "tests/persistence/aof_files_fixture.h"

namespace mayfly {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::size_t kPage = 4096;

class AofDamage : public AofFilesFixture {};

TEST_F(AofDamage, AChangeToAnyByteOfASyncedLogStopsTheStart) {
  add(3, WriteMode::synced);
  const Files whole = kill();
  const std::string log = holder(whole, "<0>");
  for (std::size_t at = 0; at < whole.at(log).size(); ++at) {
    Files files = whole;
    files[log][at] ^= '\x80';
    ASSERT_THAT(refusal(files), AllOf(HasSubstr(log), HasSubstr("at byte"))) << at;
  }
}

TEST_F(AofDamage, ASyncedLogThatIsCutShortAnywhereStopsTheStart) {
  add(3, WriteMode::written);
  ASSERT_OK(journal->sync());
  const Files whole = kill();
  const std::string log = holder(whole, "<0>");
  for (std::size_t size = 0; size < whole.at(log).size(); ++size) {
    Files files = whole;
    files[log].resize(size);
    ASSERT_THAT(refusal(files), HasSubstr(fmt::format("{} ends at byte {}", log, size)));
  }
}

TEST_F(AofDamage, AZeroedHeaderOrPageOfASyncedLogStopsTheStart) {
  add(100, WriteMode::synced, 1000);
  const Files whole = kill();
  const std::string log = holder(whole, "<0>");
  for (std::size_t at = 0; at < whole.at(log).size(); at += kPage) {
    for (const std::size_t count : {std::size_t{7}, std::min(kPage, whole.at(log).size() - at)}) {
      Files files = whole;
      files[log].replace(at, count, count, '\0');
      ASSERT_THAT(refusal(files), HasSubstr(log)) << at;
    }
  }
}

TEST_F(AofDamage, AnyOfSeveralLogsIsMissedWhenItIsGoneOrShort) {
  ASSERT_OK(begin("unfinished"));
  for (int i = 0; i < 3; ++i) {
    ASSERT_OK(journal->append_base("more"));
    ASSERT_OK(journal->base_flush()());
    add(2, WriteMode::synced);
  }
  Files whole = kill();
  int logs = 0;
  for (const auto& [name, bytes] : whole) {
    if (!name.ends_with(".log")) continue;
    ++logs;
    aof::LogReader reader{bytes};
    ASSERT_TRUE(reader.next());
    Files files = whole;
    for (const std::uint64_t size : {reader.end_of_record(), std::uint64_t{0}}) {
      files[name].resize(size);
      EXPECT_THAT(refusal(files), HasSubstr(" byte ")) << name;
    }
    files.erase(name);
    EXPECT_THAT(refusal(files), HasSubstr("missing")) << name;
  }
  EXPECT_EQ(logs, 3);
}

TEST_F(AofDamage, DamageToRocksDbsOwnManifestStopsTheStart) {
  add(3, WriteMode::synced);
  const Files whole = kill();
  const std::string manifest = manifest_of(whole);
  for (std::size_t at = 0; at < whole.at(manifest).size(); at += 3) {
    Files files = whole;
    files[manifest][at] ^= '\x80';
    ASSERT_THAT(refusal(files), HasSubstr(manifest)) << at;
    files[manifest].resize(at);
    ASSERT_THAT(refusal(files), HasSubstr(manifest)) << at;
  }
}

TEST_F(AofDamage, ADamagedOrMissingTableStopsTheStartBeforeAnyFileChanges) {
  ASSERT_OK(rewrite(std::string(100'000, 'x') + "BaseMarker"));
  add(3, WriteMode::synced);
  const Files whole = kill();
  const std::string table = holder(whole, "BaseMarker");
  Files files = whole;
  files[table][50'000] ^= 1;
  EXPECT_THAT(refusal(files), HasSubstr(table + " offset"));
  files[table].resize(50'000);
  EXPECT_THAT(refusal(files), HasSubstr(table));
  files.erase(table);
  EXPECT_THAT(refusal(files), HasSubstr(table));
}

TEST_F(AofDamage, ADamagedShortOrMissingKeptLogStopsTheStart) {
  add(3, WriteMode::synced);
  ASSERT_OK(open());
  add(1, WriteMode::synced);
  const Files whole = kill();
  const std::string log = holder(whole, "<0>");
  ASSERT_THAT(log, testing::EndsWith(".stream"));
  const std::size_t last_chunk = whole.at(log).find("<1>") + 20;
  for (std::size_t at = last_chunk; at < whole.at(log).size(); at += 2) {
    Files files = whole;
    files[log][at] ^= '\x80';
    ASSERT_THAT(refusal(files), AllOf(HasSubstr(log), HasSubstr(" byte "))) << at;
    files[log].resize(at);
    ASSERT_THAT(refusal(files), AllOf(HasSubstr(log), HasSubstr(" byte "))) << at;
  }
  Files files = whole;
  files.erase(log);
  EXPECT_THAT(refusal(files), HasSubstr(log + " file is missing"));
}

TEST_F(AofDamage, LaterWritesShowThatDamageWasSyncedWhenTheRecordIsBehind) {
  const std::string early_record = read_file(path + "/SYNCED");
  add(5, WriteMode::synced);
  const Files whole = kill();
  const std::string log = holder(whole, "<0>");
  for (const char* marker : {"<0>", "<3>"}) {
    Files files = whole;
    files["SYNCED"] = early_record;
    files[log][files[log].find(marker)] ^= 1;
    EXPECT_THAT(refusal(files), AllOf(HasSubstr(log), HasSubstr("had been synced")));
  }
}

TEST_F(AofDamage, AZeroedUnsyncedPageEndsTheAofWithAWarning) {
  add(1, WriteMode::synced);
  add(20, WriteMode::written, 1000);
  Files files = kill();
  const std::string log = holder(files, "<0>");
  EXPECT_THAT(warnings(files), IsEmpty());
  files[log].replace(kPage, kPage, kPage, '\0');
  aof::LogReader reader{files[log]};
  while (reader.next()) continue;
  const std::size_t dropped = files[log].size() - reader.fault()->whole_bytes;
  EXPECT_THAT(warnings(files),
              ElementsAre(AllOf(HasSubstr(log), HasSubstr(fmt::format("The {} bytes", dropped)))));
  ASSERT_OK(open());
  EXPECT_EQ(current(), text_before(4));
  EXPECT_THAT(warnings(kill()), IsEmpty());
}

TEST_F(AofDamage, ALogIsDroppedIfTheOneBeforeItLostItsUnsyncedEnd) {
  for (const int synced : {0, 1}) {
    ASSERT_OK(open());
    text = current();
    add(synced, WriteMode::synced);
    const std::string kept = text;
    const Files early = read_files(path);
    // The flush that follows a full log would sync it, so its thread is kept busy.
    std::promise<void> copied;
    rocksdb::Env::Default()->Schedule(
        [](void* done) {
          std::unique_ptr<std::future<void>>{static_cast<std::future<void>*>(done)}->wait();
        },
        new std::future{copied.get_future()}, rocksdb::Env::HIGH);
    add(140, WriteMode::written, 250'000);
    Files files = read_files(path);
    copied.set_value();
    (void)kill();
    const auto is_log = [](const auto& file) { return file.first.ends_with(".log"); };
    ASSERT_EQ(std::ranges::count_if(files, is_log), std::ranges::count_if(early, is_log) + 1);
    for (const auto& [name, bytes] : early) files[name] = bytes;

    EXPECT_THAT(warnings(files), ElementsAre(HasSubstr("writes are missing")));
    ASSERT_OK(open());
    EXPECT_TRUE(current() == kept);
  }
}

TEST_F(AofDamage, NoPowerCutStopsTheStartOrLosesASyncedWrite) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    if (seed % 10 == 0) {
      ASSERT_OK(rewrite("base"));
      text = "base|";
    }
    if (seed % 3 == 0) start_another_log();
    add(static_cast<int>(seed % 4), WriteMode::synced, 700);
    const std::string synced = text;
    add(static_cast<int>(seed % 7), WriteMode::written, seed % 5 == 0 ? 40'000 : 3000);
    (void)kill();
    disk.scramble_unsynced(seed);
    ASSERT_OK(open()) << seed;
    const std::string found = current();
    ASSERT_TRUE(found.starts_with(synced) && text.starts_with(found)) << seed;
    text = found;
  }
}

TEST_F(AofDamage, APowerCutDuringAnOpeningOrARewriteDoesNotStopTheNextStart) {
  bool completed = false;
  for (int step = 0; !completed; ++step) {
    ASSERT_LT(step, 500);
    add(1, WriteMode::synced);
    const std::string synced = text.substr(text.find('|') + 1);
    ASSERT_OK(append(std::string(10'000, 'x')));
    (void)kill();
    disk.scramble_unsynced(static_cast<std::uint64_t>(step));
    disk.fail_after(step);
    completed = open() && rewrite(synced) && journal->sync();
    (void)kill();
    disk.scramble_unsynced(static_cast<std::uint64_t>(step));
    ASSERT_OK(open()) << step;
    ASSERT_THAT(current(), HasSubstr(synced)) << step;
    ASSERT_OK(rewrite("base"));
    text = "base|";
  }
}

TEST_F(AofDamage, AWriteCostsOneSync) {
  add(1, WriteMode::synced);
  const std::string log = path + "/" + holder(read_files(path), "<0>");
  const auto syncs = [&] {
    return disk.syncs_of(log) + disk.syncs_of(path + "/SYNCED") + disk.syncs_of(path);
  };
  const int before = syncs();
  add(10, WriteMode::synced);
  add(10, WriteMode::written);
  EXPECT_EQ(syncs(), before + 10);
}

TEST_F(AofDamage, TheNameOfANewFolderIsSynced) { EXPECT_EQ(disk.syncs_of(place.path()), 1); }

TEST_F(AofDamage, TablesHaveFormatVersionFive) {
  const Files files = kill();
  // A table ends with its format's version and a magic number.
  const std::string& table = files.at(holder(files, "base"));
  EXPECT_EQ(table.substr(table.size() - 12, 4), std::string("\5\0\0\0", 4));
}

TEST_F(AofDamage, WithNoRecordOfSyncsOnlyATornEndIsForgiven) {
  add(5, WriteMode::written);
  Files whole = kill();
  whole["SYNCED"][30] ^= 1;
  const std::string log = holder(whole, "<0>");
  EXPECT_THAT(warnings(whole), ElementsAre(HasSubstr("SYNCED file is missing or damaged")));

  Files files = whole;
  files[log][5] ^= 0x10;  // The first record now seems to run past the file's end.
  EXPECT_THAT(refusal(files), HasSubstr("at byte 0"));

  whole[log].pop_back();
  put(whole);
  ASSERT_OK(open());
  EXPECT_EQ(current(), text_before(4));
  EXPECT_THAT(warnings(kill()), IsEmpty());
}

TEST_F(AofDamage, ARecordFromAnEarlierRunIsNotBelieved) {
  add(2, WriteMode::synced);
  const std::string record = kill().at("SYNCED");
  ASSERT_OK(open());
  add(2, WriteMode::synced);
  Files files = kill();
  files["SYNCED"] = record;
  put(files);
  ASSERT_OK(open());
  EXPECT_EQ(current(), text);
}

TEST_F(AofDamage, ARecordOfALaterVersionIsRefusedButIsNoDamage) {
  Files files = kill();
  std::string record = "mayfly-aof-synced\2";
  const std::uint64_t checksum = hash_bytes(record, 0);
  files["SYNCED"] = record.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
  put(files);
  const Status opened = open();
  EXPECT_ERROR(opened, "SYNCED has version 2");
  EXPECT_FALSE(is_damage(opened.error()));
}

TEST_F(AofDamage, AnAofOfTheFirstReleaseOpensForWriting) {
  const Files files = read_files(MAYFLY_FIXTURES "/aof/format-1");
  EXPECT_THAT(warnings(files), IsEmpty());
  ASSERT_OK(open());
  ASSERT_OK(append("more", WriteMode::synced));
  ASSERT_OK(cut_power());
  EXPECT_THAT(current(), testing::EndsWith("|*2\r\n$6\r\nSELECT\r\n$1\r\n2\r\nmore"));
}

TEST_F(AofDamage, TheFixtureWithStampsAndARecordOfSyncsStillReads) {
  Files files = read_files(MAYFLY_FIXTURES "/aof/synced-1");
  const std::string log = holder(files, "<0>");
  const auto record = aof::decode_sync_record(files["SYNCED"]);
  ASSERT_TRUE(record && *record);
  EXPECT_EQ(aof::file_name(aof::FileKind::log, (*record)->log), log);
  EXPECT_EQ((*record)->log_bytes, files[log].size());
  EXPECT_EQ((*record)->manifest_bytes, files[manifest_of(files)].size());
  aof::LogReader reader{files[log]};
  const auto first = aof::stamp_of(*reader.next());
  ASSERT_TRUE(first);
  EXPECT_EQ(aof::stamp_of(*reader.next()),
            (aof::WriteStamp{first->number + 1, first->number, first->number}));

  EXPECT_THAT(warnings(files), IsEmpty());
  ASSERT_OK(open());
  EXPECT_EQ(current(), "base|<0>.................<1>.................");
}

TEST_F(AofDamage, TheFixtureWithValuesInItsLogsStillReads) {
  EXPECT_THAT(warnings(read_files(MAYFLY_FIXTURES "/aof/logged-values-1")), IsEmpty());
  ASSERT_OK(open());
  EXPECT_EQ(current(), "base|<0>.................<1>.................");
}

}  // namespace
}  // namespace mayfly
