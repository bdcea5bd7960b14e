#include "store/types/string.h"

#include <algorithm>
#include <vector>

#include "common/copy_bytes.h"
#include "common/memory.h"
#include "common/numbers.h"

namespace mayfly {
namespace {

class LongString final : public Box {
 public:
  std::size_t memory() const override {
    return allocation_size(sizeof *this) + allocation_size(bytes.capacity());
  }
  std::uint64_t size() const override { return bytes.size(); }
  std::unique_ptr<Box> clone() const override { return std::make_unique<LongString>(*this); }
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

std::string_view String::boxed_view() const { return entry_->box<LongString>().view(); }

std::string_view String::encoding() const {
  constexpr std::size_t kLongestEmbstr = 44;
  if (entry_->variant() || view().size() > kLongestEmbstr) return "raw";
  return parse_integer(view()) ? "int" : "embstr";
}

std::span<char> String::Editor::bytes() {
  cell_.set_variant(true);
  if (cell_.entry().boxed()) return cell_.box<LongString>().bytes;
  return {cell_.bytes(), view().size()};
}

void String::Editor::resize(std::size_t size) {
  cell_.set_variant(true);
  if (reserve(size)) return cell_.box<LongString>().bytes.resize(size);
  const std::size_t kept = std::min(size, view().size());
  std::fill_n(cell_.splice(kept, view().size() - kept, size - kept), size - kept, '\0');
}

void String::Editor::append(std::string_view bytes) {
  cell_.set_variant(true);
  if (reserve(view().size() + bytes.size())) {
    auto& held = cell_.box<LongString>().bytes;
    held.insert(held.end(), bytes.begin(), bytes.end());
  } else {
    copy_bytes(bytes, cell_.splice(view().size(), 0, bytes.size()));
  }
}

void String::Editor::assign(std::string_view bytes) {
  if (cell_.entry().boxed()) cell_.take_box();
  if (bytes.size() <= Entry::kMaxInlineValue) {
    copy_bytes(bytes, cell_.splice(0, view().size(), bytes.size()));
  } else {
    cell_.splice(0, view().size(), 0);
    append(bytes);
  }
  cell_.set_variant(false);
}

bool String::Editor::reserve(std::size_t size) {
  if (!cell_.entry().boxed()) {
    if (size <= Entry::kMaxInlineValue) return false;
    auto box = std::make_unique<LongString>();
    box->bytes.reserve(size);
    box->bytes.assign(view().begin(), view().end());
    cell_.set_box(std::move(box));
  }
  // Growing by a quarter keeps appending linear, and wastes less of `maxmemory` than doubling.
  auto& held = cell_.box<LongString>().bytes;
  if (size > held.capacity()) held.reserve(std::max(size, held.size() + held.size() / 4));
  return true;
}

}  // namespace mayfly
