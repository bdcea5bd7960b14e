#include "server/warmth/warmth_link.h"

#include "common/resp/reply_parser.h"
#include "common/resp/request.h"

namespace mayfly {

WarmthLink::WarmthLink(Dialer& dialer, const Clock& clock, const Address& primary,
                       std::string_view login)
    : clock_{clock}, heard_{clock.steady()} {
  output_.append(login);
  output_.append(encode_request({"WARMTH", kWarmthVersion}));
  wire_ = dialer.dial(primary, *this);
}

void WarmthLink::receive(std::string_view bytes) {
  heard_ = clock_.steady();
  input_.append(bytes);
}

std::optional<std::string> WarmthLink::take_report() {
  while (wire_) {
    wire_->wake();
    std::string_view rest = input_.view();
    auto taken = take_reply(rest);
    if (!taken || !*taken) {
      if (!taken || !wants_input()) wire_.reset();
      break;
    }
    ReplyValue& reply = **taken;
    input_.consume(input_.size() - rest.size());
    if (reply.kind == ReplyValue::Kind::bulk) return std::move(reply.text);
    if (reply.is_error()) {
      refusal_ = std::move(reply.text);
      wire_.reset();
    }
  }
  return std::nullopt;
}

}  // namespace mayfly
