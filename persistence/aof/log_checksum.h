// The CRC-32C of RocksDB's logs, by the processor's own instructions.
//
// Distributions build RocksDB for any processor, so it takes the checksum of every logged byte from
// a table, which costs more than writing that byte does. A program's own definition of a function
// takes the place of a shared library's, so RocksDB calls this one. Where the library was linked to
// call only its own, the results are the same, and merely slower.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rocksdb::crc32c {

// The checksum of some bytes whose checksum is `crc`, followed by these.
// NOLINTNEXTLINE(readability-identifier-naming): the name is RocksDB's.
[[gnu::visibility("default")]] std::uint32_t Extend(std::uint32_t crc, const char* data,
                                                    std::size_t size);

}  // namespace rocksdb::crc32c
