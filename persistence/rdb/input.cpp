#include "persistence/rdb/input.h"

#include <fmt/core.h>
#include <lzf.h>

#include <algorithm>
#include <cerrno>

#include "common/numbers.h"

namespace mayfly::rdb {
namespace {

// The claimed size is not trusted: the room doubles only while real output overflows it.
bool decompress(std::string_view packed, std::uint64_t claimed, std::string& text) {
  if (packed.empty() || claimed == 0 || claimed > Input::kMaxStringSize) return false;
  for (std::uint64_t room = 8 * packed.size() + 4096;; room *= 2) {
    text.resize(std::min(room, claimed));
    const unsigned size = lzf_decompress(packed.data(), static_cast<unsigned>(packed.size()),
                                         text.data(), static_cast<unsigned>(text.size()));
    if (size != 0) return size == claimed;
    if (errno != E2BIG || room >= claimed) return false;
  }
}

}  // namespace

void Input::fail(std::string_view fault) {
  if (!ok_) return;
  ok_ = false;
  fault_ = fault;
}

std::string_view Input::run_out(std::uint64_t count) {
  if (count > kMaxStringSize)
    fail(fmt::format("a string claims {} bytes; the limit is 4 GB", count));
  if (ok_) wanted_ = consumed_ + count;
  ok_ = false;
  return {};
}

std::uint64_t Input::big_endian(std::size_t width) {
  std::uint64_t number = 0;
  for (const char part : take(width)) number = number << 8 | static_cast<std::uint8_t>(part);
  return number;
}

std::int64_t Input::signed_little_endian(std::size_t width) {
  const std::string_view bytes = take(width);
  if (!ok_) return 0;
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), width);
  const std::size_t unused = 64 - 8 * width;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

std::uint64_t Input::long_length(std::uint8_t first) {
  if (first < kLength32) return static_cast<std::uint64_t>(first - kLength14) << 8 | byte();
  if (first == kLength32) return big_endian(4);
  if (first == kLength64) return big_endian(8);
  fail("a length is malformed");
  return 0;
}

StoredString Input::encoded_string(std::uint8_t first) {
  if (first <= kStringInt32) {
    return {.form = StoredString::Form::integer, .bytes = take(1U << (first - kStringInt8))};
  }
  if (first != kStringLzf) fail("a string has an unknown encoding");
  const std::uint64_t packed_size = length();
  const std::uint64_t size = length();
  return {.form = StoredString::Form::compressed, .bytes = take(packed_size), .size = size};
}

std::string_view Input::decode(const StoredString& stored, std::string& scratch) {
  if (!ok_) return {};
  if (stored.form == StoredString::Form::integer) {
    scratch = NumberText{Input{stored.bytes}.signed_little_endian(stored.bytes.size())}.view();
  } else if (!decompress(stored.bytes, stored.size, scratch)) {
    fail("a compressed string is damaged");
    return {};
  }
  return scratch;
}

}  // namespace mayfly::rdb
