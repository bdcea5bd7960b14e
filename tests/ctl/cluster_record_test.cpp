#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <thread>

#include "ctl/cluster/record_json.h"
#include "ctl/cluster/store.h"
#include "ctl/local/local_group.h"
#include "tests/support/fixtures.h"

namespace mayfly::ctl {
namespace {

using cluster::Record;
using cluster::ShardId;
using cluster::Version;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string fixture() { return read_fixture("cluster-record-v1.json"); }

std::string edited(std::string_view from, std::string_view to) {
  std::string text = fixture();
  return text.replace(text.find(from), from.size(), to);
}

std::string complaint_about(const std::string& text) {
  const auto record = parse_record_json(text);
  return record ? "" : record.error().message;
}

TEST(RecordJson, ReadsFormatOneAndWritesItTheSame) {
  const auto record = parse_record_json(fixture());
  ASSERT_TRUE(record) << record.error().message;
  EXPECT_EQ(record->version, Version{9});
  EXPECT_THAT(record->shards[0].members, ElementsAre("a1:6379", "a2:6379", "a3:6379"));
  EXPECT_EQ(record->shards[2].state, cluster::Shard::State::forgotten);
  EXPECT_EQ(record->slots.of(8192), (cluster::Claim{ShardId{4}, Version{6}}));
  EXPECT_EQ(record->moves.at(0).slots.count(), 101U);
  EXPECT_EQ(record->moves.at(0).target_identity, (Identity{GroupId{0x77b2}, Incarnation{3}}));
  EXPECT_EQ(record_json(*record), fixture());
}

TEST(RecordJson, ReadsAFileAsAnEditorSavesIt) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char letter : edited("\"format\"", "\"note\": \"ours\", \"format\"")) {
    saved += letter == '\n' ? "\r\n" : std::string{letter};
  }
  const auto record = parse_record_json(saved);
  ASSERT_TRUE(record) << record.error().message;
  EXPECT_EQ(record_json(*record), fixture());
}

TEST(RecordJson, RefusesWhatAControllerCouldNotActOn) {
  const std::array<std::string_view, 3> kCases[] = {
      {"\"format\": 1", "\"format\": 2", "needs a newer mayflyctl"},
      {"\"format\": 1,", "", "not a cluster's record"},
      {"\"version\": 9,", "\"version\": 9", "not JSON, at line 5"},
      {"\"version\": 9", "\"version\": \"9\"", "\"version\" must be a whole number"},
      {"5f0c", "5 0c", "\"cluster\" must be"},
      {"\"last_shard\": 4", "\"last_shard\": 3", "shard 4 is beyond"},
      {"\"id\":2", "\"id\":1", "shard 1 is listed twice"},
      {"forgotten", "lost", "\"state\" must be"},
      {"d1:6379", "d1", "without 'd1'"},
      {"\"d1:6379\"", "", "at least one"},
      {"0-8191", "0-8190", "slot 8191 has no owner"},
      {"0-8191", "0-8192", "slot 8192 is listed twice"},
      {"8193-16383", "8193-16382", "slot 16383 has no owner"},
      {"8193-16383", "8193-16384", "not '8193-16384'"},
      {"\"shard\":4", "\"shard\":3", "shard 3, which is not listed"},
      {"\"epoch\":6", "\"epoch\":10", "epoch of slot 8192"},
      {"\"number\":8", "\"number\":10", "move 10 is beyond"},
      {"\"target\":2", "\"target\":3", "move 8 names shard 3"},
      {"\"target\":2", "\"target\":1", "moves nothing"},
      {"0-99,200", "0-99,9000", "its source does not own"},
      {"77b2.3", "77b2", "\"target_identity\" must be"},
      {"\"moves\": [",
       R"("moves": [{"number":7,"source":4,"target":2,"source_identity":"1.1",
                     "target_identity":"2.1","slots":"8192"},)",
       "in another move"},
  };
  for (const auto& [from, to, complaint] : kCases) {
    EXPECT_THAT(complaint_about(edited(from, to)), HasSubstr(std::string{complaint})) << to;
  }
  EXPECT_THAT(complaint_about(fixture() + fixture()), HasSubstr("not JSON"));
  EXPECT_THAT(complaint_about(fixture().substr(0, 300)), HasSubstr("not JSON"));
}

TEST(OpenStore, NamesAStoreWithoutItsPassword) {
  const auto store = open_store("etcds://ann:s3/cr@t@e1:2379,[::1]:2380/caches/main");
  ASSERT_TRUE(store) << store.error().message;
  EXPECT_EQ((*store)->name(), "etcds://e1:2379,[::1]:2380/caches/main");
  for (const char* wrong : {"ann:s3cret@e1:2379/k", "etcd://ann:s3cret@e1:2379", "file:", "file:a/",
                            "etcd://ann:s3cret@e1/k", "etcd://ann:s3cret/k", "etcd://s3cret@e1:1/k",
                            "etcd://ann:s3cret@/k", "etcd://ann:s3cret@e1:1,/k"}) {
    const auto refused = open_store(wrong);
    ASSERT_FALSE(refused) << wrong;
    EXPECT_THAT(refused.error().message, Not(HasSubstr("s3cret")));
  }
}

class RecordFile : public testing::Test {
 protected:
  ~RecordFile() override { std::filesystem::remove_all(folder_); }

  std::unique_ptr<RecordStore> open(const char* name = "record.json") const {
    return std::move(
        *open_store("file:" + (folder_ / name).string(), {.access = {.timeout = 30s}}));
  }

  std::filesystem::path folder_ = *make_temporary_folder();
  Record record_ = *parse_record_json(fixture());
};

TEST_F(RecordFile, TakesAWriteOnlyAtTheRevisionThatWasRead) {
  const auto store = open();
  const Stored empty = *store->read();
  EXPECT_FALSE(empty.record);
  EXPECT_TRUE(std::filesystem::is_empty(folder_));
  EXPECT_TRUE(*store->replace(empty.revision, record_));
  Record other = record_;
  other.version = Version{10};
  EXPECT_FALSE(*store->replace(empty.revision, other));
  EXPECT_EQ(open()->read()->record, record_);
}

TEST_F(RecordFile, LosesNoWriteAmongRivalsThoughOneGoesByALink) {
  ASSERT_TRUE(*open()->replace("", record_));
  std::filesystem::create_symlink(folder_ / "record.json", folder_ / "link.json");
  const auto raise_ten_times = [&](const char* name) {
    const auto store = open(name);
    for (int done = 0; done < 10;) {
      Stored stored = *store->read();
      stored.record->version = next(stored.record->version);
      done += *store->replace(stored.revision, *stored.record) ? 1 : 0;
    }
  };
  std::thread rival{raise_ten_times, "link.json"};
  raise_ten_times("record.json");
  rival.join();
  EXPECT_EQ(open()->read()->record->version, Version{29});
}

}  // namespace
}  // namespace mayfly::ctl
