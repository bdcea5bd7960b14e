#include "store/types/string.h"

#include <algorithm>
#include <vector>

#include "common/copy_bytes.h"
#include "common/memory.h"
#include "common/numbers.h"

namespace mayfly {
namespace {

class LongString final : public LargeValue {
 public:
  std::size_t memory() const override {
    return allocation_size(sizeof *this) + allocation_size(bytes.capacity());
  }
  std::uint64_t size() const override { return bytes.size(); }
  std::unique_ptr<LargeValue> clone() const override { return std::make_unique<LongString>(*this); }
  std::unique_ptr<Walk> walk() const override { return std::make_unique<Pieces>(view()); }

  std::string_view view() const { return {bytes.data(), bytes.size()}; }

  std::vector<char> bytes;

 private:
  class Pieces final : public Walk {
   public:
    explicit Pieces(std::string_view rest) : rest_{rest} {}

    bool step(RecordSink& sink) override {
      const auto piece = rest_.substr(0, kPiece);
      sink.add({.name = piece});
      rest_.remove_prefix(piece.size());
      return !rest_.empty();
    }

   private:
    static constexpr std::size_t kPiece = 8192;

    std::string_view rest_;
  };
};

}  // namespace

std::string_view String::large_view() const { return entry_->large_value<LongString>().view(); }

std::string_view String::encoding() const {
  constexpr std::size_t kLongestEmbstr = 44;
  if (entry_->variant() || view().size() > kLongestEmbstr) return "raw";
  return parse_integer(view()) ? "int" : "embstr";
}

std::span<char> String::Editor::bytes() {
  writer_.set_variant(true);
  if (writer_.entry().is_large()) return writer_.large_value<LongString>().bytes;
  return {writer_.bytes(), view().size()};
}

void String::Editor::resize(std::size_t size) {
  writer_.set_variant(true);
  if (reserve(size)) return writer_.large_value<LongString>().bytes.resize(size);
  const std::size_t kept = std::min(size, view().size());
  std::fill_n(writer_.splice(kept, view().size() - kept, size - kept), size - kept, '\0');
}

void String::Editor::append(std::string_view bytes) {
  writer_.set_variant(true);
  if (reserve(view().size() + bytes.size())) {
    auto& held = writer_.large_value<LongString>().bytes;
    held.insert(held.end(), bytes.begin(), bytes.end());
  } else {
    copy_bytes(bytes, writer_.splice(view().size(), 0, bytes.size()));
  }
}

void String::Editor::assign(std::string_view bytes) {
  if (writer_.entry().is_large()) writer_.take_large_value();
  if (bytes.size() <= Entry::kMaxInlineValue) {
    copy_bytes(bytes, writer_.splice(0, view().size(), bytes.size()));
  } else {
    writer_.splice(0, view().size(), 0);
    append(bytes);
  }
  writer_.set_variant(false);
}

bool String::Editor::reserve(std::size_t size) {
  if (!writer_.entry().is_large()) {
    if (size <= Entry::kMaxInlineValue) return false;
    auto large_value = std::make_unique<LongString>();
    large_value->bytes.reserve(size);
    large_value->bytes.assign(view().begin(), view().end());
    writer_.set_large_value(std::move(large_value));
  }
  // Growing by a quarter keeps appending linear, and wastes less of `maxmemory` than doubling.
  auto& held = writer_.large_value<LongString>().bytes;
  if (size > held.capacity()) held.reserve(std::max(size, held.size() + held.size() / 4));
  return true;
}

}  // namespace mayfly
