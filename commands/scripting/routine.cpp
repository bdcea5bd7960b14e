#include "commands/scripting/routine.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>

#include "common/text.h"

namespace mayfly {

std::optional<RoutineFlags> routine_flag_named(std::string_view name) {
  for (const auto& [known, flag] : kRoutineFlags) {
    if (equals_ignoring_case(known, name)) return flag;
  }
  return std::nullopt;
}

std::string_view without_byte_order_mark(std::string_view source) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return source.starts_with(kMark) ? source.substr(kMark.size()) : source;
}

bool has_shebang(std::string_view source) {
  return without_byte_order_mark(source).starts_with("#!");
}

std::optional<Shebang> parse_shebang(std::string_view source) {
  source = without_byte_order_mark(source);
  const std::size_t end = source.find('\n');
  if (end == source.npos) return std::nullopt;
  const auto words = split_words(source.substr(0, end));
  if (!words) return std::nullopt;
  return Shebang{words->front().substr(2), {words->begin() + 1, words->end()}, source.substr(end)};
}

std::string sha1_hex(std::string_view bytes) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace mayfly
