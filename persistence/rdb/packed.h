// Walks the compact containers that Redis stores as one string: ziplists, listpacks, intsets and
// the zipmaps of Redis 2.4.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "persistence/rdb/input.h"

namespace mayfly::rdb {

enum class Packing : std::uint8_t { ziplist, listpack, intset, zipmap };

class PackedItems {
 public:
  PackedItems(Packing packing, std::string_view bytes);

  // The count of items that the container claims, or 0 if it does not say.
  std::uint64_t count() const { return count_.value_or(0); }

  // Whether an item follows. Once none does, `intact` is final.
  bool more();
  // A number is given as text, in `scratch`.
  std::string_view next(std::string& scratch);
  bool intact() const { return input_.ok(); }

 private:
  std::string_view next_in_ziplist(std::string& scratch);
  std::string_view next_in_listpack(std::string& scratch);
  std::string_view next_in_zipmap();
  std::string_view listpack_content(std::string& scratch);
  void require(bool condition);

  Packing packing_;
  Input input_;
  std::optional<std::uint64_t> count_;
  std::uint64_t taken_ = 0;
  std::size_t integer_width_ = 0;
};

}  // namespace mayfly::rdb
