// The string type: inline in its entry up to 64 KB, and a LargeValue beyond.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "store/types/value.h"

namespace mayfly {

class String {
 public:
  static constexpr ValueType kType = ValueType::string;

  explicit String(const Entry& entry) : entry_{&entry} {}

  std::string_view view() const { return entry_->is_large() ? large_view() : entry_->bytes(); }
  std::size_t size() const { return view().size(); }
  std::string_view encoding() const;
  // In a record, the whole string is one element.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    visit(Element{.name = view()});
  }

  // No argument may view the string itself. After `bytes`, `resize` or `append`, OBJECT ENCODING
  // says "raw", as it does in Redis.
  class Editor {
   public:
    Editor(EntryWriter& writer, const EditRules& /*rules*/) : writer_{writer} {}

    // A string of no bytes is still a value.
    static bool empty() { return false; }
    std::string_view view() const { return String{writer_.entry()}.view(); }

    // Changes only what OBJECT ENCODING says.
    void make_raw() { writer_.set_variant(true); }
    // Asking for these counts as a change, whether or not any is then written.
    std::span<char> bytes();
    // Added bytes are zero.
    void resize(std::size_t size);
    void append(std::string_view bytes);
    void assign(std::string_view bytes);

   private:
    // Makes room for `size` bytes, in a LargeValue if need be. Returns whether the string is in
    // one.
    bool reserve(std::size_t size);

    EntryWriter& writer_;
  };

 private:
  std::string_view large_view() const;

  const Entry* entry_;
};

}  // namespace mayfly
