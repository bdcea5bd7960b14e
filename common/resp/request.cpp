#include "common/resp/request.h"

#include "common/resp/wire.h"

namespace mayfly {
namespace {

char* start_request(Args args, ByteBuffer& out) {
  std::size_t room = resp::kMaxHeader;
  for (const auto arg : args) room += arg.size() + resp::kBulkOverhead;
  return resp::put_header(out.reserve(room), '*', std::ssize(args));
}

}  // namespace

void encode_request(Args args, ByteBuffer& out) {
  char* end = start_request(args, out);
  for (const auto arg : args) end = resp::put_bulk(end, arg);
  out.commit(end);
}

std::string encode_request(Args args) {
  ByteBuffer bytes;
  encode_request(args, bytes);
  return std::string{bytes.view()};
}

std::string encode_request(std::initializer_list<std::string_view> args) {
  return encode_request(Args{args.begin(), args.size()});
}

StoredRequest::StoredRequest(Args args) {
  args_.reserve(args.size());
  char* end = start_request(args, bytes_);
  for (const auto arg : args) {
    end = resp::put_bulk(end, arg);
    args_.emplace_back(end - 2 - arg.size(), arg.size());
  }
  bytes_.commit(end);
}

}  // namespace mayfly
