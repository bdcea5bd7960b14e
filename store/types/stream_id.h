// The id of an entry of a stream.
#pragma once

#include <array>
#include <charconv>
#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

namespace mayfly {

struct StreamId {
  std::uint64_t ms = 0;
  std::uint64_t sequence = 0;

  static constexpr StreamId max() { return {UINT64_MAX, UINT64_MAX}; }

  // Each gives nothing at the end of the range of ids.
  constexpr std::optional<StreamId> next() const {
    if (*this == max()) return std::nullopt;
    return StreamId{sequence == UINT64_MAX ? ms + 1 : ms, sequence + 1};
  }
  constexpr std::optional<StreamId> previous() const {
    if (*this == StreamId{}) return std::nullopt;
    return StreamId{sequence == 0 ? ms - 1 : ms, sequence - 1};
  }

  constexpr auto operator<=>(const StreamId&) const = default;
};

// Both ends are included.
struct StreamIdRange {
  StreamId first;
  StreamId last = StreamId::max();
};

// The text of an id, without allocating.
class StreamIdText {
 public:
  explicit StreamIdText(StreamId id) {
    char* end = std::to_chars(text_.data(), text_.data() + kMaxDigits, id.ms).ptr;
    *end++ = '-';
    end = std::to_chars(end, end + kMaxDigits, id.sequence).ptr;
    size_ = static_cast<std::uint8_t>(end - text_.data());
  }

  std::string_view view() const { return {text_.data(), size_}; }
  operator std::string_view() const { return view(); }

 private:
  static constexpr std::size_t kMaxDigits = 20;

  std::array<char, 2 * kMaxDigits + 1> text_{};
  std::uint8_t size_ = 0;
};

}  // namespace mayfly
