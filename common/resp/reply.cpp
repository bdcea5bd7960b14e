#include "common/resp/reply.h"

#include <array>

#include "common/numbers.h"
#include "common/output_queue.h"

namespace mayfly {

Reply::Reply(OutputQueue& out) : out_{out.copied()}, queue_{&out} {}

void Reply::shared_bulk(const SharedBytes& bytes) {
  if (queue_ == nullptr) return bulk(bytes.view());
  if (overflows(bytes.size())) return;
  aggregate('$', bytes.size());
  queue_->append(bytes);
  raw("\r\n");
}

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
  insert_header(position, '*', size);
}

void Reply::insert_header(std::size_t position, char type, std::size_t size) {
  std::array<char, resp::kMaxHeader> text{};
  const std::string_view line{text.data(),
                              resp::put_header(text.data(), type, static_cast<std::int64_t>(size))};
  queue_ != nullptr ? queue_->insert(position, line) : out_.insert(position, line);
}

bool Reply::overflows(std::size_t size) {
  if ((queue_ != nullptr ? queue_->size() : out_.size()) + size <= limit_) return false;
  return overflowed_ = true;
}

void Reply::nested_map_since(std::size_t position, std::size_t pairs) {
  insert_header(position, resp3() ? '%' : '*', pairs);
}

void Reply::line(char type, std::string_view text) {
  char* out = room(text.size() + 3);
  if (out == nullptr) return;
  *out++ = type;
  for (const char byte : text) *out++ = byte == '\r' || byte == '\n' ? ' ' : byte;
  out_.commit(resp::put_crlf(out));
}

}  // namespace mayfly
