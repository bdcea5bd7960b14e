// A run of list items, each with its length before and after it, to be read from either end.
#pragma once

#include <cstddef>
#include <string_view>

#include "common/function_ref.h"
#include "store/types/bytes.h"
#include "store/types/ranks.h"

namespace mayfly {

class ItemRun {
 public:
  ItemRun(std::string_view all, std::size_t count) : all_{all}, count_{count} {}

  static std::size_t size_of(std::string_view item) {
    return item.size() + 2 * bytes::length_size(item.size());
  }

  static void write(char* out, std::string_view item) {
    const char* start = out;
    out = bytes::put_string(out, item);
    if (item.size() >= bytes::kLong)
      out = bytes::store(out, static_cast<std::uint32_t>(item.size()));
    *out = *start;
  }

  // Where an item starts; for `count`, the end.
  std::size_t offset_of(std::size_t index) const {
    std::size_t at = 0;
    if (index <= count_ / 2) {
      while (index-- > 0) at += size_of(starting_at(at));
    } else {
      for (at = all_.size(); index < count_; ++index) at -= size_of(ending_at(at));
    }
    return at;
  }

  // Visits until `visit` returns false, and returns whether it never did.
  bool visit_while(RankRange range, Direction direction,
                   FunctionRef<bool(std::string_view)> visit) const {
    const bool forward = direction == Direction::forward;
    std::size_t at = offset_of(forward ? range.first : range.end);
    for (std::size_t i = 0; i < range.size(); ++i) {
      const std::string_view item = forward ? starting_at(at) : ending_at(at);
      if (!visit(item)) return false;
      at = forward ? at + size_of(item) : at - size_of(item);
    }
    return true;
  }

 private:
  std::string_view starting_at(std::size_t at) const { return bytes::get_string(all_.data() + at); }
  std::string_view ending_at(std::size_t at) const {
    const char* end = all_.data() + at;
    std::size_t length = bytes::load<std::uint8_t>(end - 1);
    if (length == bytes::kLong) length = bytes::load<std::uint32_t>(end - 5);
    return {end - bytes::length_size(length) - length, length};
  }

  std::string_view all_;
  std::size_t count_;
};

}  // namespace mayfly
