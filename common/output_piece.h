// A run of bytes that a gathering write sends together with others.
#pragma once

#include <cstddef>
#include <string_view>

namespace mayfly {

class SharedBytes;

struct OutputPiece {
  // How many are worth gathering for one write.
  static constexpr std::size_t kAtOnce = 16;

  std::string_view bytes;
  const SharedBytes* shared = nullptr;  // What contains the bytes, if they can be shared.
};

}  // namespace mayfly
