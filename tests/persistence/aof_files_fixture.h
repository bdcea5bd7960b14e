// An AOF on RocksDB whose files a test takes away, changes and puts back.
#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "common/log.h"
#include "tests/persistence/journal_fixture.h"

namespace mayfly {

class AofFilesFixture : public JournalFixture {
 protected:
  using Files = std::map<std::string, std::string>;

  void SetUp() override {
    log::set_level(log::Level::error);
    ASSERT_OK(open());
    ASSERT_OK(rewrite("base"));
  }
  void TearDown() override { log::set_level(log::Level::notice); }

  // Each chunk opens with its number, as "<7>".
  void add(int count, WriteMode mode, std::size_t size = 20) {
    for (int i = 0; i < count; ++i) {
      std::string chunk = fmt::format("<{}>", chunks++);
      chunk.resize(size, '.');
      ASSERT_OK(append(chunk, mode));
      text += chunk;
    }
  }

  std::string text_before(int chunk) const {
    return text.substr(0, text.find(fmt::format("<{}>", chunk)));
  }

  // RocksDB starts a log at each flush. This one is of an unfinished base, so the old log stays.
  void start_another_log() {
    ASSERT_OK(begin("unfinished"));
    ASSERT_OK(journal->base_flush()());
  }

  // Ends the journal with no last sync, and gives the files that it leaves.
  Files kill() {
    disk.fail_after(-1);
    journal.reset();
    disk.heal();
    return read_files(path);
  }

  void put(const Files& files) {
    journal.reset();
    disk.lose_unsynced(0);  // So that the disk forgets the files that go.
    std::filesystem::remove_all(path);
    std::filesystem::create_directory(path);
    for (const auto& [name, bytes] : files) write_file(path + "/" + name, bytes);
  }

  static std::string holder(const Files& files, std::string_view marker) {
    for (const auto& [name, bytes] : files) {
      if (bytes.find(marker) != std::string::npos) return name;
    }
    ADD_FAILURE() << "no file holds " << marker;
    return "";
  }

  static std::string manifest_of(const Files& files) {
    return files.at("CURRENT").substr(0, files.at("CURRENT").size() - 1);
  }

  // Checks that the start is refused and that it changes nothing, and gives the error.
  std::string refusal(const Files& files) {
    put(files);
    const std::string error = verdict(open());
    EXPECT_THAT(error, testing::HasSubstr("mayflyctl aof repair"));
    EXPECT_TRUE(read_files(path) == files) << error;
    return error;
  }

  std::vector<std::string> warnings(const Files& files) {
    put(files);
    const auto store = rocks_journal_store(path, JournalAccess::read_only);
    EXPECT_EQ(verdict(store->open()), "ok");
    return store->warnings();
  }

  int chunks = 0;
  std::string text = "base|";
};

}  // namespace mayfly
