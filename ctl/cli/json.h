// JSON for --json: a value that can be built and printed, held as its text.
#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace mayfly::ctl {

class Json {
 public:
  Json() = default;  // null
  template <std::same_as<bool> Bool>
  Json(Bool value) : text_{value ? "true" : "false"} {}
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  Json(Integer value) : text_{std::to_string(value)} {}
  Json(double value);  // null unless finite
  // Takes any bytes: one that is not part of valid UTF-8 becomes the four characters \xNN.
  Json(std::string_view value);
  Json(const std::string& value) : Json{std::string_view{value}} {}
  Json(const char* value) : Json{std::string_view{value}} {}
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}

  // Json::object({{"keys", 3}, {"file", path}})
  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members = {});
  static Json array();

  Json& set(std::string_view name, const Json& value);  // Of an object, and once for a name.
  Json& push(const Json& value);                        // Of an array.

  const std::string& text() const { return text_; }

 private:
  Json& append(std::string_view item, char closer);

  std::string text_ = "null";
};

}  // namespace mayfly::ctl
