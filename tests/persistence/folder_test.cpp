#include <sys/stat.h>

#include "persistence/archive.h"
#include "persistence/files/local_folder.h"
#include "tests/disks/memory_folder.h"
#include "tests/persistence/support.h"

namespace mayfly {
namespace {

using testing::ElementsAre;

constexpr UnixTime kNow{1'800'000'000s};

void put(Folder& folder, const std::string& name, std::string_view bytes) {
  const auto file = folder.create(name);
  ASSERT_OK(file);
  ASSERT_OK((*file)->append(bytes));
  ASSERT_OK((*file)->sync());
}

std::string content(Folder& folder, const std::string& name) {
  const auto file = folder.open(name);
  return file ? *(*file)->read(0, SIZE_MAX) : file.error().message;
}

class AnyFolder : public testing::TestWithParam<std::string> {
 protected:
  void save(std::string_view bytes, std::size_t keep, UnixTime now = kNow) {
    put(folder, "temporary", bytes);
    ASSERT_OK(Archive(folder, "dump.rdb", keep).install("temporary", now));
  }

  std::vector<std::string> archived() {
    auto names = *Archive{folder, "dump.rdb", 0}.replaced();
    for (std::string& name : names) name = content(folder, name);
    return names;
  }

  TemporaryFolder place;
  MemoryFolder memory;
  std::unique_ptr<LocalFolder> local = std::move(*LocalFolder::at(place.path()));
  Folder& folder = GetParam() == "local" ? static_cast<Folder&>(*local) : memory;
};

TEST_P(AnyFolder, AScratchFileIsReadAsItGrowsAndHasNoName) {
  const auto file = *folder.create_scratch();
  ASSERT_OK(file->append("abc"));
  ASSERT_OK(file->append("def"));
  EXPECT_EQ(file->size(), 6U);
  EXPECT_EQ(*file->read(2, 3), "cde");
  EXPECT_EQ(*file->read(4, 100), "ef");
  EXPECT_EQ(*file->read(9, 1), "");
  EXPECT_TRUE(folder.list()->empty());
}

TEST_P(AnyFolder, AFileOutlivesItsName) {
  put(folder, "a", "old");
  const auto file = *folder.open("a");
  ASSERT_OK(folder.link("a", "b"));
  EXPECT_ERROR(folder.link("a", "b"), "File exists");
  put(folder, "a", "new");
  EXPECT_EQ(content(folder, "b"), "old");
  ASSERT_OK(folder.rename("a", "b"));
  EXPECT_THAT(*folder.list(), ElementsAre("b"));
  EXPECT_EQ(content(folder, "b"), "new");
  ASSERT_OK(folder.remove("b"));
  EXPECT_FALSE(folder.exists("b"));
  EXPECT_ERROR(folder.open("b"), "b: No such file");
  EXPECT_EQ(*file->read(0, 10), "old");
}

TEST_P(AnyFolder, TheArchiveKeepsTheLastDumpsEvenWithinASecond) {
  for (const auto* bytes : {"1", "2", "3", "4", "5"}) save(bytes, 3);
  EXPECT_EQ(content(folder, "dump.rdb"), "5");
  EXPECT_THAT(archived(), ElementsAre("2", "3", "4"));
  EXPECT_EQ(content(folder, "dump.rdb.000004.20270115T080000Z"), "4");

  save("6", 2, kNow - 24h);
  EXPECT_THAT(archived(), ElementsAre("4", "5"));
}

TEST_P(AnyFolder, TheArchiveRemovesOnlyWhatItNamed) {
  const std::vector<std::string> others{
      "dump.rdb.1",   "dump.rdb.1.20270115T080000Z",      "dump.rdb.000001.20270115T080000Z.keep",
      "dump.rdb.bak", "dump.rdb.000001.2027-01-15T0800Z", "lump.rdb.000001.20270115T080000Z"};
  for (const std::string& name : others) put(folder, name, "mine");
  save("1", 1);
  save("2", 1);
  save("3", 0);
  ASSERT_OK(folder.remove("dump.rdb"));
  EXPECT_THAT(*folder.list(), testing::UnorderedElementsAreArray(others));
}

TEST_P(AnyFolder, AFailedInstallChangesNothing) {
  save("1", 1);
  save("2", 1);
  EXPECT_ERROR(Archive(folder, "dump.rdb", 1).install("absent", kNow), "No such file");
  EXPECT_EQ(content(folder, "dump.rdb"), "2");
  EXPECT_THAT(archived(), ElementsAre("1"));
}

INSTANTIATE_TEST_SUITE_P(, AnyFolder, testing::Values("local", "memory"));

TEST(LocalFolder, HasOneExclusiveHolderAtATime) {
  const TemporaryFolder place;
  auto first = LocalFolder::at(place.path());
  EXPECT_ERROR(LocalFolder::at(place.path() + "/."), "in use by another server");
  ASSERT_OK(LocalFolder::at(place.path(), FolderAccess::shared));
  first->reset();
  ASSERT_OK(LocalFolder::at(place.path()));
}

TEST(LocalFolder, IsSharedByThoseWhoClaimDifferentNames) {
  const TemporaryFolder place;
  auto first = std::move(*LocalFolder::at(place.path(), FolderAccess::claiming));
  const auto second = std::move(*LocalFolder::at(place.path(), FolderAccess::claiming));
  ASSERT_OK(first->claim("one"));
  ASSERT_OK(second->claim("two"));
  EXPECT_ERROR(second->claim("one"), "/one is in use by another server");
  EXPECT_ERROR(LocalFolder::at(place.path()), "in use by another server");
  first.reset();
  ASSERT_OK(second->claim("one"));
}

TEST(LocalFolder, KeepsFilesPrivateAndInsideItself) {
  const TemporaryFolder place;
  const auto folder = std::move(*LocalFolder::at(place.path()));
  put(*folder, "file", "");
  struct stat facts{};
  ASSERT_EQ(::stat((place.path() + "/file").c_str(), &facts), 0);
  EXPECT_EQ(facts.st_mode & 0777, 0600U);
  EXPECT_ERROR(folder->create("sub/file"), "not a plain file name");
  EXPECT_ERROR(folder->open("."), "not a regular file");
  EXPECT_ERROR(LocalFolder::at(place.path() + "/file"), "/file: Not a directory");
}

TEST(MemoryFolder, LosesWhatWasNotSyncedAndFailsWhenTold) {
  MemoryFolder folder;
  const auto file = *folder.create("temporary");
  ASSERT_OK(file->append("synced"));
  ASSERT_OK(file->sync());
  ASSERT_OK(file->append(" and not"));
  ASSERT_OK(folder.rename("temporary", "kept"));
  put(folder, "late", "x");
  folder.crash();
  EXPECT_THAT(*folder.list(), ElementsAre("kept"));

  folder.fail_writes(true);
  EXPECT_ERROR(file->append("x"), "No space");
  EXPECT_ERROR(folder.create("other"), "No space");
  EXPECT_EQ(content(folder, "kept"), "synced");
}

}  // namespace
}  // namespace mayfly
