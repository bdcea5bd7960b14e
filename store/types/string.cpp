#include "store/types/string.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "common/copy_bytes.h"
#include "common/memory.h"
#include "common/numbers.h"

namespace mayfly {
namespace {

class Pieces;

// Its bytes are shared with replies and the replication stream. Changing any in place copies them
// all first if another still holds them, but appending does not.
class LongString final : public LargeValue {
 public:
  explicit LongString(SharedBytes bytes, std::size_t room = 0)
      : bytes_{std::move(bytes)}, room_{room} {}

  std::size_t memory() const override { return allocation_size(sizeof *this) + bytes_.memory(); }
  std::uint64_t size() const override { return bytes_.size(); }
  std::unique_ptr<LargeValue> clone() const override {
    return std::make_unique<LongString>(SharedBytes::copy_of(view()));
  }
  std::unique_ptr<Walk> walk() const override;
  // Freeing is slow only if it gives many pages back to the system.
  bool slow_to_free() const override { return size() >= std::size_t{4} << 20; }

  std::string_view view() const { return bytes_.view(); }
  const SharedBytes& shared() const { return bytes_; }

  // Returns the whole string, of which the caller may change `count` bytes from `at`.
  std::span<char> change(std::size_t at, std::size_t count);
  // Adds unwritten bytes, and returns them.
  char* extend(std::size_t count);
  void assign(std::string_view bytes);

 private:
  void reallocate(std::size_t room) { bytes_ = SharedBytes::copy_of(view(), room_ = room); }

  SharedBytes bytes_;
  std::size_t room_;
};

// It holds no share of the bytes, or one changed bit would have them all copied.
class Pieces final : public LargeValue::Walk {
 public:
  explicit Pieces(const LongString& string) : string_{string}, size_{string.size()} {}

  bool step(RecordSink& sink) override {
    const auto kept = kept_.extract(next_);
    sink.add({.name = kept ? kept.mapped() : piece_at(next_)});
    next_ += kPiece;
    return next_ < size_;
  }
  std::size_t memory() const override { return kept_.size() * kPiece + replaced_.memory(); }

  void before_change(std::size_t at, std::size_t count) {
    if (!replaced_.empty()) return;
    const std::size_t end = std::min(at + count, size_);
    for (at = std::max(at - at % kPiece, next_); at < end; at += kPiece) {
      kept_.try_emplace(at, piece_at(at));
    }
  }
  void before_replace() {
    if (replaced_.empty()) replaced_ = string_.shared();
  }

 private:
  static constexpr std::size_t kPiece = 8192;

  std::string_view piece_at(std::size_t at) const {
    const std::string_view whole = replaced_.empty() ? string_.view() : replaced_.view();
    return whole.substr(0, size_).substr(at, kPiece);
  }

  const LongString& string_;
  std::size_t size_;
  std::size_t next_ = 0;
  std::map<std::size_t, std::string> kept_;  // By where they start.
  SharedBytes replaced_;
};

std::unique_ptr<LargeValue::Walk> LongString::walk() const {
  return std::make_unique<Pieces>(*this);
}

std::span<char> LongString::change(std::size_t at, std::size_t count) {
  if (auto* pieces = pinned_by<Pieces>()) pieces->before_change(at, count);
  if (bytes_.writable() == nullptr) reallocate(room_);
  return {bytes_.writable(), bytes_.size()};
}

// Growing by a quarter keeps appending linear, and wastes less of `maxmemory` than doubling.
char* LongString::extend(std::size_t count) {
  if (count > room_) reallocate(std::max(count, bytes_.size() / 4));
  room_ -= count;
  return bytes_.extend(count);
}

void LongString::assign(std::string_view bytes) {
  if (auto* pieces = pinned_by<Pieces>()) pieces->before_replace();
  bytes_ = SharedBytes::copy_of(bytes, room_ = 0);
}

}  // namespace

const SharedBytes& String::shared() const { return entry_->large_value<LongString>().shared(); }

std::string_view String::encoding() const {
  constexpr std::size_t kLongestEmbstr = 44;
  if (entry_->variant() || view().size() > kLongestEmbstr) return "raw";
  return parse_integer(view()) ? "int" : "embstr";
}

std::span<char> String::Editor::bytes(std::size_t at, std::size_t count) {
  writer_.set_variant(true);
  if (writer_.entry().is_large()) return writer_.large_value<LongString>().change(at, count);
  return {writer_.bytes(), view().size()};
}

void String::Editor::pad_to(std::size_t size) {
  const std::size_t added = size - view().size();
  std::fill_n(extend(added), added, '\0');
}

void String::Editor::append(std::string_view bytes) { copy_bytes(bytes, extend(bytes.size())); }

// A pinned string keeps its large form, however short it becomes.
void String::Editor::assign(std::string_view bytes) {
  if (writer_.entry().is_large() && writer_.entry().large_value().pinned()) {
    writer_.large_value<LongString>().assign(bytes);
  } else {
    if (writer_.entry().is_large()) writer_.take_large_value();
    if (is_inline(bytes)) {
      copy_bytes(bytes, writer_.splice(0, view().size(), bytes.size()));
    } else {
      adopt(SharedBytes::copy_of(bytes));
    }
  }
  writer_.set_variant(false);
}

void String::Editor::adopt(SharedBytes bytes) {
  writer_.set_large_value(std::make_unique<LongString>(std::move(bytes)));
}

char* String::Editor::extend(std::size_t count) {
  writer_.set_variant(true);
  if (!writer_.entry().is_large()) {
    const std::size_t size = view().size();
    if (size + count <= Entry::kMaxInlineValue) return writer_.splice(size, 0, count);
    writer_.set_large_value(
        std::make_unique<LongString>(SharedBytes::copy_of(view(), count), count));
  }
  return writer_.large_value<LongString>().extend(count);
}

}  // namespace mayfly
