#include "ctl/cli/json.h"

#include <boost/json/serialize.hpp>
#include <cmath>

#include "common/check.h"
#include "common/numbers.h"
#include "common/text.h"

namespace mayfly::ctl {
namespace {

// The length of the UTF-8 character that the text starts with, or 0 if there is none.
std::size_t character_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  if (byte(0) < 0x80) return 1;
  if (byte(0) < 0xc2 || byte(0) > 0xf4) return 0;
  const std::size_t length = byte(0) < 0xe0 ? 2 : byte(0) < 0xf0 ? 3 : 4;
  if (text.size() < length) return 0;
  char32_t code = byte(0) & (0x7fU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte(i) & 0x3fU);
  }
  constexpr char32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < kLeast[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

}  // namespace

Json::Json(double value) {
  if (std::isfinite(value)) text_ = NumberText{value}.view();
}

Json::Json(std::string_view value) {
  std::string valid;
  while (!value.empty()) {
    const std::size_t length = character_length(value);
    valid += length == 0 ? printable(value.substr(0, 1)) : value.substr(0, length);
    value.remove_prefix(length == 0 ? 1 : length);
  }
  text_ = boost::json::serialize(boost::json::string_view{valid});
}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json json;
  json.text_ = "{}";
  for (const auto& [name, value] : members) json.set(name, value);
  return json;
}

Json Json::array() {
  Json json;
  json.text_ = "[]";
  return json;
}

Json& Json::set(std::string_view name, const Json& value) {
  return append(Json{name}.text_ + ':' + value.text_, '}');
}

Json& Json::push(const Json& value) { return append(value.text_, ']'); }

Json& Json::append(std::string_view item, char closer) {
  MAYFLY_CHECK(text_.back() == closer);
  text_.pop_back();
  if (text_.size() > 1) text_ += ',';
  text_ += item;
  text_ += closer;
  return *this;
}

}  // namespace mayfly::ctl
