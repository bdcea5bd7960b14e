// The string type: inline in its entry up to 64 KB, and a LargeValue beyond.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "common/shared_bytes.h"
#include "store/types/value.h"

namespace mayfly {

class String {
 public:
  static constexpr ValueType kType = ValueType::string;

  explicit String(const Entry& entry) : entry_{&entry} {}

  std::string_view view() const { return entry_->is_large() ? shared().view() : entry_->bytes(); }
  static bool is_inline(std::string_view bytes) { return bytes.size() <= Entry::kMaxInlineValue; }
  // Whether it has `shared` bytes, which a reply can refer to.
  bool is_shared() const { return entry_->is_large(); }
  const SharedBytes& shared() const;
  std::size_t size() const { return view().size(); }
  std::string_view encoding() const;
  // In a record, the whole string is one element.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    visit(Element{.name = view()});
  }

  // No argument may view the string itself. After `bytes`, `pad_to` or `append`, OBJECT ENCODING
  // says "raw", as it does in Redis.
  class Editor {
   public:
    Editor(EntryWriter& writer, const EditRules& /*rules*/) : writer_{writer} {}

    // A string of no bytes is still a value.
    static bool empty() { return false; }
    std::string_view view() const { return String{writer_.entry()}.view(); }

    // Changes only what OBJECT ENCODING says.
    void make_raw() { writer_.set_variant(true); }
    // Returns the whole string, of which `count` bytes from `at` may be written. Asking counts as a
    // change, whether or not any is then written.
    std::span<char> bytes(std::size_t at, std::size_t count);
    std::span<char> bytes() { return bytes(0, view().size()); }
    // Adds zeros. `size` must be at least its own.
    void pad_to(std::size_t size);
    void append(std::string_view bytes);
    void assign(std::string_view bytes);
    // Takes bytes that are too many to be inline. The string must be inline so far.
    void adopt(SharedBytes bytes);

   private:
    // Adds unwritten bytes, in a LargeValue if need be, and returns them.
    char* extend(std::size_t count);

    EntryWriter& writer_;
  };

 private:
  const Entry* entry_;
};

}  // namespace mayfly
