#include "persistence/aof/rocks_files.h"

#include <fmt/core.h>
#include <rocksdb/db.h>

#include <algorithm>
#include <charconv>

#include "common/numbers.h"

namespace mayfly::aof {
namespace {

constexpr std::string_view kFamilyPrefix = "generation-";

class EnvWithFiles final : public rocksdb::EnvWrapper {
 public:
  EnvWithFiles(rocksdb::Env& base, const std::shared_ptr<rocksdb::FileSystem>& files)
      : EnvWrapper{rocksdb::NewCompositeEnv(files)} {
    file_system_ = files;
    system_clock_ = base.GetSystemClock();
  }
};

}  // namespace

std::string file_name(FileKind kind, FileNumber number) {
  switch (kind) {
    case FileKind::log:
      return fmt::format("{:06}.log", number);
    case FileKind::kept_log:
      return fmt::format("{:06}.stream", number);
    case FileKind::table:
      return fmt::format("{:06}.sst", number);
    case FileKind::manifest:
      break;
  }
  return fmt::format("MANIFEST-{:06}", number);
}

std::optional<FileNumber> file_number(FileKind kind, std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  const std::size_t digits = std::min(name.find_first_of("0123456789"), name.size());
  FileNumber number = 0;
  std::from_chars(name.data() + digits, name.data() + name.size(), number);
  return name == file_name(kind, number) ? std::optional{number} : std::nullopt;
}

std::set<FileNumber> file_numbers(FileKind kind, const std::vector<std::string>& names) {
  std::set<FileNumber> numbers;
  for (const std::string& name : names) {
    if (const auto number = file_number(kind, name)) numbers.insert(*number);
  }
  return numbers;
}

std::vector<std::string> list_files(rocksdb::Env& env, const std::string& folder) {
  std::vector<std::string> names;
  env.GetChildren(folder, &names).PermitUncheckedError();
  std::sort(names.begin(), names.end());
  return names;
}

rocksdb::IOStatus sync_folder(rocksdb::FileSystem& files, const std::string& folder) {
  std::unique_ptr<rocksdb::FSDirectory> directory;
  const rocksdb::IOStatus opened = files.NewDirectory(folder, {}, &directory, nullptr);
  return opened.ok() ? directory->Fsync({}, nullptr) : opened;
}

std::unique_ptr<rocksdb::Env> env_with(rocksdb::Env& base,
                                       const std::shared_ptr<rocksdb::FileSystem>& files) {
  return std::make_unique<EnvWithFiles>(base, files);
}

std::string family_name(std::uint64_t family) { return fmt::format("{}{}", kFamilyPrefix, family); }

std::optional<std::uint64_t> family_named(std::string_view name) {
  if (name == rocksdb::kDefaultColumnFamilyName) return 0;
  if (!name.starts_with(kFamilyPrefix)) return std::nullopt;
  const auto number = parse_integer(name.substr(kFamilyPrefix.size()));
  return number > 0 ? std::optional{static_cast<std::uint64_t>(*number)} : std::nullopt;
}

}  // namespace mayfly::aof
