#include "persistence/rdb/packed.h"

#include <bit>

#include "common/numbers.h"

namespace mayfly::rdb {
namespace {

constexpr std::uint8_t kTerminator = 0xff;
constexpr std::uint16_t kUncounted = 0xffff;
constexpr std::uint8_t kZipmapLong = 254;  // In place of a count or size that a byte cannot hold.

std::string_view spell(std::int64_t number, std::string& scratch) {
  scratch = NumberText{number}.view();
  return scratch;
}

}  // namespace

PackedItems::PackedItems(Packing packing, std::string_view bytes)
    : packing_{packing}, input_{bytes} {
  if (packing == Packing::intset) {
    integer_width_ = input_.fixed<std::uint32_t>();
    count_ = input_.fixed<std::uint32_t>();
    require(integer_width_ == 2 || integer_width_ == 4 || integer_width_ == 8);
    require(input_.left() == *count_ * integer_width_);
    return;
  }
  if (packing == Packing::zipmap) {
    if (const std::uint8_t pairs = input_.byte(); pairs < kZipmapLong) count_ = 2 * pairs;
  } else {
    require(input_.fixed<std::uint32_t>() == bytes.size());
    if (packing == Packing::ziplist) input_.take(4);  // Where the last item starts.
    if (const auto count = input_.fixed<std::uint16_t>(); count != kUncounted) count_ = count;
  }
  require(input_.left() > 0 && static_cast<std::uint8_t>(bytes.back()) == kTerminator);
}

bool PackedItems::more() {
  const std::size_t tail = packing_ == Packing::intset ? 0 : sizeof kTerminator;
  if (input_.left() > tail) return intact();
  require(input_.left() == tail && count_.value_or(taken_) == taken_);
  return false;
}

std::string_view PackedItems::next(std::string& scratch) {
  require(more());
  ++taken_;
  if (packing_ == Packing::ziplist) return next_in_ziplist(scratch);
  if (packing_ == Packing::listpack) return next_in_listpack(scratch);
  if (packing_ == Packing::zipmap) return next_in_zipmap();
  return spell(input_.signed_little_endian(integer_width_), scratch);
}

// A value's size is followed by the count of unused bytes that come after the value.
std::string_view PackedItems::next_in_zipmap() {
  const std::uint8_t first = input_.byte();
  require(first != kTerminator);
  const std::uint32_t size = first == kZipmapLong ? input_.fixed<std::uint32_t>() : first;
  const std::uint8_t unused = taken_ % 2 == 0 ? input_.byte() : 0;
  const std::string_view item = input_.take(size);
  input_.take(unused);
  return item;
}

std::string_view PackedItems::next_in_ziplist(std::string& scratch) {
  const std::uint8_t previous_size = input_.byte();
  require(previous_size != kTerminator);
  if (previous_size == 0xfe) input_.take(4);

  const std::uint8_t tag = input_.byte();
  if (tag < 0x40) return input_.take(tag);
  if (tag < 0x80) return input_.take((tag & 0x3fU) << 8 | input_.byte());
  if (tag < 0xc0) return input_.take(input_.big_endian(4));
  if (tag >= 0xf1 && tag <= 0xfd) return spell(tag - 0xf1, scratch);

  constexpr std::pair<std::uint8_t, std::size_t> kIntegerWidths[] = {
      {0xfe, 1}, {0xc0, 2}, {0xf0, 3}, {0xd0, 4}, {0xe0, 8}};
  for (const auto& [integer_tag, width] : kIntegerWidths) {
    if (tag == integer_tag) return spell(input_.signed_little_endian(width), scratch);
  }
  require(false);
  return {};
}

std::string_view PackedItems::next_in_listpack(std::string& scratch) {
  const std::size_t start = input_.consumed();
  const std::string_view content = listpack_content(scratch);
  // An item ends with its own size, seven bits to a byte. Some writers lead certain sizes with a
  // zero.
  const std::string_view size = input_.take((std::bit_width(input_.consumed() - start) + 6U) / 7);
  if (size.starts_with('\0')) input_.take(1);
  return content;
}

std::string_view PackedItems::listpack_content(std::string& scratch) {
  const std::uint8_t tag = input_.byte();
  if (tag < 0x80) return spell(tag, scratch);
  if (tag < 0xc0) return input_.take(tag & 0x3fU);
  if (tag < 0xe0) {
    const int bits = (tag & 0x1f) << 8 | input_.byte();
    return spell(bits < (1 << 12) ? bits : bits - (1 << 13), scratch);
  }
  if (tag < 0xf0) return input_.take((tag & 0x0fU) << 8 | input_.byte());
  if (tag == 0xf0) return input_.take(input_.fixed<std::uint32_t>());

  constexpr std::size_t kIntegerWidths[] = {2, 3, 4, 8};
  if (tag <= 0xf4) return spell(input_.signed_little_endian(kIntegerWidths[tag - 0xf1]), scratch);
  require(false);
  return {};
}

void PackedItems::require(bool condition) {
  if (!condition) input_.fail("damaged");
}

}  // namespace mayfly::rdb
