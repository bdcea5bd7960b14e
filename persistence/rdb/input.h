// Decodes the RDB format's lengths, strings and fixed-width numbers from bytes that may run out.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "persistence/rdb/format.h"

namespace mayfly::rdb {

// A string as it is stored.
struct StoredString {
  enum class Form : std::uint8_t { plain, integer, compressed };

  Form form = Form::plain;
  std::string_view bytes;
  std::uint64_t size = 0;  // The size that the text claims. An integer has none.
};

// Parsers work in steps: read a few fields, and act on them only if the input is still `ok`. After
// the first shortage or fault every read gives zeros, so a step needs no other check.
class Input {
 public:
  // The most that is ever gathered in memory for one string.
  static constexpr std::uint64_t kMaxStringSize = UINT32_MAX;

  explicit Input(std::string_view bytes) : bytes_{bytes} {}

  bool ok() const { return ok_; }
  std::size_t consumed() const { return consumed_; }
  std::size_t left() const { return bytes_.size() - consumed_; }

  // If the input is not `ok` because its bytes ran out, this many in all would get further.
  std::uint64_t wanted() const { return wanted_; }
  // If the input is not `ok` because its bytes are invalid, this says what is wrong.
  const std::string& fault() const { return fault_; }
  void fail(std::string_view fault);

  std::string_view take(std::uint64_t count) {
    if (!ok_ || count > left()) [[unlikely]] {
      return run_out(count);
    }
    consumed_ += count;
    return {bytes_.data() + consumed_ - count, count};
  }

  template <typename Fixed>
  Fixed fixed() {
    Fixed value{};
    const std::string_view bytes = take(sizeof value);
    if (ok_) std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }
  std::uint8_t byte() { return fixed<std::uint8_t>(); }
  std::uint64_t big_endian(std::size_t width);
  std::int64_t signed_little_endian(std::size_t width);

  std::uint64_t length() { return length_from(byte()); }

  StoredString string() {
    StoredString stored = string_head();
    if (stored.form == StoredString::Form::plain) stored.bytes = take(stored.size);
    return stored;
  }

  // Leaves a plain string's bytes unread.
  StoredString string_head() {
    const std::uint8_t first = byte();
    if (first >= kStringInt8) return encoded_string(first);
    return {.size = length_from(first)};
  }

  // The text, which may lie in `scratch`. Call it once a step has all its fields: it can be costly.
  std::string_view text(const StoredString& stored, std::string& scratch) {
    return stored.form == StoredString::Form::plain ? stored.bytes : decode(stored, scratch);
  }

 private:
  std::uint64_t length_from(std::uint8_t first) {
    return first < kLength14 ? first : long_length(first);
  }
  std::uint64_t long_length(std::uint8_t first);
  StoredString encoded_string(std::uint8_t first);
  std::string_view decode(const StoredString& stored, std::string& scratch);
  std::string_view run_out(std::uint64_t count);

  std::string_view bytes_;
  std::size_t consumed_ = 0;
  bool ok_ = true;
  std::uint64_t wanted_ = 0;
  std::string fault_;
};

}  // namespace mayfly::rdb
