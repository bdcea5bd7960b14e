#include "store/types/int_set.h"

#include <bit>
#include <utility>

#include "store/types/bytes.h"

namespace mayfly {
namespace {

std::size_t width_of(std::int64_t number) {
  if (std::in_range<std::int16_t>(number)) return 2;
  return std::in_range<std::int32_t>(number) ? 4 : 8;
}

std::int64_t read(const char* in, std::size_t width) {
  if (width == 2) return bytes::load<std::int16_t>(in);
  return width == 4 ? bytes::load<std::int32_t>(in) : bytes::load<std::int64_t>(in);
}

void write(char* out, std::size_t width, std::int64_t number) {
  static_assert(std::endian::native == std::endian::little);
  std::memcpy(out, &number, width);
}

}  // namespace

std::int64_t IntSet::at(std::size_t index) const {
  return read(all_.data() + 1 + index * width(), width());
}

std::size_t IntSet::lower_bound(std::int64_t number) const {
  std::size_t low = 0;
  for (std::size_t high = size(); low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (at(middle) < number) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

void IntSet::widen(EntryWriter& writer, std::size_t width) {
  const IntSet old{writer.entry()};
  const std::size_t old_width = old.width();
  const std::size_t size = old.size();
  writer.splice(old.all_.size(), 0, 1 + size * width - old.all_.size());
  char* numbers = bytes::store(writer.bytes(), static_cast<std::uint8_t>(width));
  for (std::size_t i = size; i-- > 0;) {
    write(numbers + i * width, width, read(numbers + i * old_width, old_width));
  }
}

bool IntSet::insert(EntryWriter& writer, std::int64_t number) {
  if (width_of(number) > IntSet{writer.entry()}.width()) widen(writer, width_of(number));
  const IntSet set{writer.entry()};
  const std::size_t width = set.width();
  const std::size_t index = set.lower_bound(number);
  if (set.holds_at(index, number)) return false;
  write(writer.splice(1 + index * width, 0, width), width, number);
  return true;
}

bool IntSet::erase(EntryWriter& writer, std::int64_t number) {
  const IntSet set{writer.entry()};
  const std::size_t index = set.lower_bound(number);
  if (!set.holds_at(index, number)) return false;
  if (set.size() == 1) {
    writer.splice(0, set.all_.size(), 0);
  } else {
    writer.splice(1 + index * set.width(), set.width(), 0);
  }
  return true;
}

}  // namespace mayfly
