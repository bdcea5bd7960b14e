// The CRC-64 (Jones) that ends a snapshot or a DUMP payload.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace mayfly {

class Checksum {
 public:
  void add(std::string_view bytes);

  std::uint64_t value() const { return value_; }
  // The eight bytes that follow all those added.
  std::string trailer() const;

 private:
  std::uint64_t value_ = 0;
};

}  // namespace mayfly
