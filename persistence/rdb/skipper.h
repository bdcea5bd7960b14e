// Passes over data whose shape is known and whose content is not wanted.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "persistence/rdb/input.h"

namespace mayfly::rdb {

// A shape has a letter for each field:
//   l  a length              s  a string                     t  8 bytes      i  16 bytes
//   m  a module's values, up to their terminator              a  an array's tagged item
//   [...]  a count, and that many of what is enclosed
//   #  a count to keep       {...}  as many as the kept count of what is enclosed
class Skipper {
 public:
  // The shape must outlive the skipping.
  void start(std::string_view shape);
  bool done() const { return at_ == shape_.size(); }

  // Passes one field, or does nothing if the input is then not `ok`.
  void step(Input& input);

 private:
  struct Loop {
    std::size_t body;
    std::uint64_t rounds_left;
  };

  void enter_loop(std::uint64_t rounds);
  void close_loops();

  std::string_view shape_;
  std::size_t at_ = 0;
  std::uint64_t kept_count_ = 0;
  std::vector<Loop> loops_;
};

}  // namespace mayfly::rdb
