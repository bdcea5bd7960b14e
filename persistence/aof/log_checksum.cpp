#include "persistence/aof/log_checksum.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <climits>

namespace rocksdb::crc32c {

[[gnu::used]] std::uint32_t Extend(std::uint32_t crc, const char* data, std::size_t size) {
  // ISA-L only reads the buffer, though its signature does not say so.
  auto* bytes = reinterpret_cast<unsigned char*>(const_cast<char*>(data));
  while (size > 0) {
    const std::size_t count = std::min<std::size_t>(size, INT_MAX);
    crc = ~crc32_iscsi(bytes, static_cast<int>(count), ~crc);
    bytes += count;
    size -= count;
  }
  return crc;
}

}  // namespace rocksdb::crc32c
