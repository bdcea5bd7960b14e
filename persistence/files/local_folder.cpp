#include "persistence/files/local_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <system_error>

#include "common/text.h"
#include "persistence/rdb/checksum.h"

namespace mayfly {
namespace {

Error failure(std::string_view action, std::string_view path, int cause = errno) {
  return Error{fmt::format("cannot {} {}: {}", action, printable(path, PATH_MAX),
                           std::generic_category().message(cause))};
}

Status check_names(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (name.empty() || name.find_first_of(std::string_view{"/\0", 2}) != name.npos) {
      return Error{fmt::format("'{}' is not a plain file name", printable(name))};
    }
  }
  return {};
}

// One thread may append while others read.
class LocalFile final : public File {
 public:
  LocalFile(int descriptor, std::string path, std::uint64_t size)
      : descriptor_{descriptor}, path_{std::move(path)}, size_{size} {}
  LocalFile(const LocalFile&) = delete;
  LocalFile& operator=(const LocalFile&) = delete;
  ~LocalFile() override { ::close(descriptor_); }

  // The size moves only on success, so a retry overwrites whatever a failure left.
  Status append(std::string_view bytes) override {
    std::uint64_t end = size_;
    while (!bytes.empty()) {
      const ssize_t count =
          ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(end));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) return failure("write", path_);
      bytes.remove_prefix(static_cast<std::size_t>(count));
      end += static_cast<std::uint64_t>(count);
    }
    size_ = end;
    return {};
  }

  Status sync() override {
    if (::fdatasync(descriptor_) != 0) return failure("sync", path_);
    return {};
  }

  std::uint64_t size() const override { return size_; }

  std::optional<UnixTime> modified() const override {
    struct stat attributes{};
    if (::fstat(descriptor_, &attributes) != 0) return std::nullopt;
    return UnixTime{std::chrono::seconds{attributes.st_mtim.tv_sec} +
                    Milliseconds{attributes.st_mtim.tv_nsec / 1'000'000}};
  }

  Result<std::string> read(std::uint64_t position, std::size_t count) override {
    const std::uint64_t size = size_;
    std::string bytes(std::min<std::uint64_t>(count, size - std::min(position, size)), '\0');
    std::size_t filled = 0;
    while (filled < bytes.size()) {
      const ssize_t got = ::pread(descriptor_, bytes.data() + filled, bytes.size() - filled,
                                  static_cast<off_t>(position + filled));
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) return failure("read", path_);
      if (got == 0) break;
      filled += static_cast<std::size_t>(got);
    }
    bytes.resize(filled);
    return bytes;
  }

 private:
  int descriptor_;
  std::string path_;
  std::atomic<std::uint64_t> size_;
};

std::shared_ptr<File> adopt(int descriptor, std::string path, std::uint64_t size = 0) {
  return std::make_shared<LocalFile>(descriptor, std::move(path), size);
}

}  // namespace

Result<std::unique_ptr<LocalFolder>> LocalFolder::at(const std::string& path, FolderAccess access) {
  std::error_code error;
  const std::string absolute = std::filesystem::canonical(path, error);
  if (error) return failure("open the folder", path, error.value());
  const int descriptor = ::open(absolute.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return failure("open the folder", absolute);
  std::unique_ptr<LocalFolder> folder{new LocalFolder{absolute, descriptor}};

  const int lock = access == FolderAccess::exclusive ? LOCK_EX : LOCK_SH;
  if (access != FolderAccess::shared && ::flock(descriptor, lock | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return failure("lock the folder", absolute);
    return Error{fmt::format("the folder {} is in use by another server; give each its own 'dir'",
                             printable(absolute, PATH_MAX))};
  }
  return folder;
}

LocalFolder::~LocalFolder() { ::close(descriptor_); }

// A name stands for one byte of the folder itself, so a claim leaves no file behind. A folder takes
// only read locks, which do not exclude each other, so this takes one and then looks for another.
Status LocalFolder::claim(const std::string& name) {
  Checksum hash;
  hash.add(name);
  struct flock byte{};
  byte.l_whence = SEEK_SET;
  byte.l_start = static_cast<off_t>(hash.value() >> 2);
  byte.l_len = 1;
  byte.l_type = F_RDLCK;
  if (::fcntl(descriptor_, F_OFD_SETLK, &byte) != 0) {
    // Where folders have no such locks, only one server may use this one.
    if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return {};
    return failure("lock the folder", path_);
  }
  byte.l_type = F_WRLCK;
  if (::fcntl(descriptor_, F_OFD_GETLK, &byte) != 0) return failure("lock", path_of(name));
  if (byte.l_type == F_UNLCK) return {};
  return Error{fmt::format("{} is in use by another server", printable(path_of(name), PATH_MAX))};
}

Status LocalFolder::make_subfolder(const std::string& name) {
  if (Status plain = check_names({name}); !plain) return plain;
  if (::mkdirat(descriptor_, name.c_str(), 0700) != 0) {
    return errno == EEXIST ? Status{} : failure("create", path_of(name));
  }
  if (::fsync(descriptor_) != 0) return failure("sync", path_);
  return {};
}

Result<std::shared_ptr<Folder>> LocalFolder::subfolder(const std::string& name) {
  if (const Status plain = check_names({name}); !plain) return plain.error();
  std::error_code ignored;
  if (!std::filesystem::is_directory(path_of(name), ignored)) return std::shared_ptr<Folder>{};
  auto folder = at(path_of(name), FolderAccess::shared);
  if (!folder) return folder.error();
  return std::shared_ptr<Folder>{std::move(*folder)};
}

Result<std::shared_ptr<File>> LocalFolder::create(const std::string& name) {
  if (const Status plain = check_names({name}); !plain) return plain.error();
  const std::string path = path_of(name);
  // Truncating instead would also empty the file for its readers, and under its other names.
  if (::unlinkat(descriptor_, name.c_str(), 0) != 0 && errno != ENOENT) {
    return failure("replace", path);
  }
  const int file = ::openat(descriptor_, name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) return failure("create", path);
  return adopt(file, path);
}

Result<std::shared_ptr<File>> LocalFolder::create_scratch() {
  const std::string description = "a scratch file in " + path_;
  int file = ::openat(descriptor_, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
  if (file < 0) {  // Not every file system has nameless files.
    std::string pattern = path_of("scratch-XXXXXX");
    file = ::mkostemp(pattern.data(), O_CLOEXEC);
    if (file < 0) return failure("create", description);
    ::unlink(pattern.c_str());
  }
  return adopt(file, description);
}

Result<std::shared_ptr<File>> LocalFolder::open(const std::string& name) {
  if (const Status plain = check_names({name}); !plain) return plain.error();
  const std::string path = path_of(name);
  // Without O_NONBLOCK, opening a pipe would wait for ever.
  const int file = ::openat(descriptor_, name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return failure("open", path);
  struct stat attributes{};
  if (::fstat(file, &attributes) != 0 || !S_ISREG(attributes.st_mode)) {
    ::close(file);
    return Error{fmt::format("cannot open {}: not a regular file", printable(path, PATH_MAX))};
  }
  return adopt(file, path, static_cast<std::uint64_t>(attributes.st_size));
}

// When in doubt it says yes, so that the caller goes on to an error instead of starting empty.
bool LocalFolder::exists(const std::string& name) {
  struct stat attributes{};
  return ::fstatat(descriptor_, name.c_str(), &attributes, AT_SYMLINK_NOFOLLOW) == 0 ||
         errno != ENOENT;
}

Result<std::vector<std::string>> LocalFolder::list() {
  std::vector<std::string> names;
  std::error_code error;
  std::filesystem::directory_iterator entry{path_, error};
  for (; !error && entry != std::filesystem::directory_iterator{}; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) return failure("list", path_, error.value());
  std::sort(names.begin(), names.end());
  return names;
}

Status LocalFolder::rename(const std::string& from, const std::string& to) {
  if (Status plain = check_names({from, to}); !plain) return plain;
  const std::string paths = path_of(from) + " to " + to;
  if (::renameat(descriptor_, from.c_str(), descriptor_, to.c_str()) != 0) {
    return failure("rename", paths);
  }
  if (::fsync(descriptor_) != 0) return failure("sync", path_);
  return {};
}

Status LocalFolder::link(const std::string& existing, const std::string& name) {
  if (Status plain = check_names({existing, name}); !plain) return plain;
  const std::string paths = path_of(existing) + " as " + name;
  if (::linkat(descriptor_, existing.c_str(), descriptor_, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    return failure("link", paths);
  }
  return {};
}

Status LocalFolder::remove(const std::string& name) {
  if (Status plain = check_names({name}); !plain) return plain;
  const std::string path = path_of(name);
  if (::unlinkat(descriptor_, name.c_str(), 0) != 0) return failure("remove", path);
  return {};
}

}  // namespace mayfly
