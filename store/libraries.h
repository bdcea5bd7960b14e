// The source of the function libraries, which snapshots hold beside the keys.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace mayfly {

class Libraries {
 public:
  const std::vector<std::string>& sources() const { return sources_; }
  // Changes whenever the sources do, so that whoever compiles them knows to do so again.
  std::uint64_t edition() const { return edition_; }

  void replace(std::vector<std::string> sources) {
    sources_ = std::move(sources);
    ++edition_;
  }

 private:
  std::vector<std::string> sources_;
  std::uint64_t edition_ = 0;
};

}  // namespace mayfly
