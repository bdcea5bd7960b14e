#include "replica/access_hints_link.h"

#include "common/resp/reply_parser.h"
#include "common/resp/request.h"

namespace mayfly {

AccessHintsLink::AccessHintsLink(Dialer& dialer, const Clock& clock, const Address& primary,
                                 std::string_view login)
    : clock_{clock}, heard_{clock.steady()} {
  output_.append(login);
  output_.append(encode_request({"WARMTH", kAccessHintsVersion}));
  connection_ = dialer.dial(primary, *this);
}

void AccessHintsLink::receive(std::string_view bytes) {
  heard_ = clock_.steady();
  input_.append(bytes);
}

std::optional<std::string> AccessHintsLink::take_report() {
  while (connection_) {
    connection_->wake();
    std::string_view rest = input_.view();
    auto taken = take_reply(rest);
    if (!taken || !*taken) {
      if (!taken || !wants_input()) connection_.reset();
      break;
    }
    ReplyValue& reply = **taken;
    input_.consume(input_.size() - rest.size());
    if (reply.kind == ReplyValue::Kind::bulk) return std::move(reply.text);
    if (reply.is_error()) {
      refusal_ = std::move(reply.text);
      connection_.reset();
    }
  }
  return std::nullopt;
}

}  // namespace mayfly
