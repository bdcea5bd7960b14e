#include "replica/access_hints_link.h"

#include "common/resp/reply_parser.h"
#include "common/resp/request.h"

namespace mayfly {

AccessHintsLink::AccessHintsLink(Dialer& dialer, const Clock& clock, const Address& primary,
                                 std::string_view login)
    : connection_{dialer, clock, primary, login} {
  connection_.send(encode_request({"WARMTH", kAccessHintsVersion}));
}

std::optional<std::string> AccessHintsLink::take_report() {
  if (const auto& line = connection_.login_refusal(); line.starts_with('-')) {
    refusal_ = line.substr(1);
  }
  ByteBuffer& input = connection_.input();
  while (!broken()) {
    connection_.flush();
    std::string_view rest = input.view();
    auto taken = take_reply(rest);
    if (!taken) {
      connection_.close(taken.error().message);
      break;
    }
    if (!*taken) {
      // Reading has stopped at this size, so the rest of the report would never come.
      if (input.size() >= OutgoingConnection::kMaxUnread) connection_.close("a report is too long");
      break;
    }
    ReplyValue& reply = **taken;
    input.consume(input.size() - rest.size());
    if (reply.kind == ReplyValue::Kind::bulk) return std::move(reply.text);
    if (reply.is_error()) {
      refusal_ = std::move(reply.text);
      connection_.close(refusal_);
    }
  }
  return std::nullopt;
}

}  // namespace mayfly
