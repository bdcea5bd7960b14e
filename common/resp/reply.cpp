#include "common/resp/reply.h"

#include <array>

#include "common/numbers.h"

namespace mayfly {

void Reply::error(std::string_view text) {
  ++errors_;
  line('-', text);
}

void Reply::boolean(bool truth) {
  if (!resp3()) return integer(truth ? 1 : 0);
  line('#', truth ? "t" : "f");
}

void Reply::real(double number) {
  if (!resp3()) return bulk(NumberText{number});
  line(',', NumberText{number});
}

void Reply::verbatim(std::string_view text) {
  if (!resp3()) return bulk(text);
  aggregate('=', text.size() + 4);
  raw("txt:");
  raw(text);
  raw("\r\n");
}

void Reply::array_since(std::size_t position, std::size_t size) {
  std::array<char, resp::kMaxHeader> text{};
  char* end = resp::put_header(text.data(), '*', static_cast<std::int64_t>(size));
  out_.insert(position, {text.data(), end});
}

void Reply::nested_map_since(std::size_t position, std::size_t pairs) {
  std::array<char, resp::kMaxHeader> text{};
  char* end = resp::put_header(text.data(), resp3() ? '%' : '*', static_cast<std::int64_t>(pairs));
  out_.insert(position, {text.data(), end});
}

void Reply::line(char type, std::string_view text) {
  char* out = room(text.size() + 3);
  if (out == nullptr) return;
  *out++ = type;
  for (const char byte : text) *out++ = byte == '\r' || byte == '\n' ? ' ' : byte;
  out_.commit(resp::put_crlf(out));
}

}  // namespace mayfly
