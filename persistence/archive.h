// Replaces a dump while keeping its last few predecessors, so that no save destroys the only
// backup.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "common/clock.h"
#include "common/folder.h"

namespace mayfly {

// The dumps that `dump.rdb` has replaced are named like `dump.rdb.000042.20270115T080000Z`: a
// serial number, which orders them whatever the clock does, and the time of the replacement. No
// file of any other name is ever removed. Calls wait for the disk.
class Archive {
 public:
  // `keep` is the `snapshot-keep` setting.
  Archive(Folder& folder, std::string dump_name, std::size_t keep)
      : folder_{folder}, dump_name_{std::move(dump_name)}, keep_{keep} {}

  // Makes `temporary`, which is complete and synced, the dump. At every moment, through an error or
  // a crash, the dump's name holds the old file or the new. On an error, `temporary` is the
  // caller's to remove.
  Status install(const std::string& temporary, UnixTime now);

  // The names of the replaced dumps, oldest first.
  Result<std::vector<std::string>> replaced();

  // Gives the dump a second name, or copies it if the file system cannot.
  Status preserve_as(const std::string& name);

 private:
  Folder& folder_;
  std::string dump_name_;
  std::size_t keep_;
};

}  // namespace mayfly
