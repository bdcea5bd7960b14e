// Writes a snapshot under a temporary name, and makes it the dump once it is complete and synced.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "common/clock.h"
#include "persistence/block_writer.h"

namespace mayfly {

// The temporary name. A crash leaves that file behind.
inline std::string partial_name_of(const std::string& dump_name) { return dump_name + ".partial"; }

class DumpTarget final : public BlockTarget {
 public:
  // `keep` is the `snapshot-keep` setting.
  DumpTarget(Folder& folder, const Clock& clock, std::string name, std::size_t keep)
      : folder_{folder}, clock_{clock}, name_{std::move(name)}, keep_{keep} {}
  DumpTarget(const DumpTarget&) = delete;
  DumpTarget& operator=(const DumpTarget&) = delete;
  ~DumpTarget() override;

  Status write(std::string_view bytes) override;
  Status finish() override;

 private:
  Folder& folder_;
  const Clock& clock_;
  std::string name_;
  std::size_t keep_;
  std::shared_ptr<File> partial_;
};

}  // namespace mayfly
