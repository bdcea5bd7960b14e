// gzip and zstd, for bytes that come in pieces.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "common/function_ref.h"
#include "common/result.h"

namespace mayfly::ctl {

enum class Compression : std::uint8_t { none, gzip, zstd };

std::string_view name_of(Compression compression);
// What a name that ends in .gz or .zst asks for.
Compression compression_for_name(std::string_view path);
// What a file that starts with these bytes has. Four are enough.
Compression compression_of(std::string_view head);

// Gives its output in pieces of bounded size, and stops at the first error that `Output` returns.
class Codec {
 public:
  using Output = FunctionRef<Status(std::string_view)>;

  virtual ~Codec() = default;
  virtual Status feed(std::string_view bytes, Output output) = 0;
  // A compressor gives what it has held back. A decompressor fails if its input was cut short.
  virtual Status finish(Output output) = 0;
};

// With `none`, both pass the bytes on as they are.
std::unique_ptr<Codec> compressor(Compression compression);
// It takes several gzip members or zstd frames in a row, as the programs do.
std::unique_ptr<Codec> decompressor(Compression compression);

}  // namespace mayfly::ctl
