#include "replication/election/links.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/log.h"
#include "common/numbers.h"
#include "common/text.h"
#include "replication/election/wire.h"

namespace mayfly {
namespace {

constexpr Milliseconds kLeastPatience = 200ms;
constexpr Milliseconds kLongestSilence = 1s;
constexpr Milliseconds kLongestBackOff = 50ms;
constexpr std::size_t kMaxUnsent = std::size_t{64} << 10;

}  // namespace

OutgoingLink::OutgoingLink(const Clock& clock, Address member, Milliseconds timeout)
    : clock_{clock}, member_{std::move(member)}, timeout_{std::max(timeout, kLeastPatience)} {}

void OutgoingLink::send(const election::Message& message) {
  const bool is_known = version_ > 1 || message.kind != election::Kind::not_listed;
  if (up_ && is_known && connection_->unsent() < kMaxUnsent) {
    connection_->send(election::encode_message(message, version_));
  }
}

SteadyTime OutgoingLink::advance(SteadyTime now, Dialer& dialer, const std::string& login) {
  if (std::exchange(answered_, false)) deadline_ = now + timeout_;
  if (connection_ && (connection_->broken() || now >= deadline_)) {
    connection_.reset();
    up_ = false;
    // A member that refused the link will probably do so again, so it is asked less often.
    deadline_ = now + (refusal_.empty() ? back_off_ : timeout_);
    back_off_ = std::clamp(2 * back_off_, 5ms, kLongestBackOff);
  }
  if (!connection_) {
    if (now < deadline_) return deadline_;
    deadline_ = now + 2 * timeout_;
    connection_.emplace(dialer, clock_, member_, login, [this] { take_input(); });
    version_ = election::kMessageVersion;
    connection_->send(encode_request({election::kWireCommand, "LINK", NumberText{version_}}));
  }
  const Milliseconds pulse = std::min(timeout_ / 3, kLongestSilence);
  if (up_ && connection_->unsent() == 0 && now >= spoke_at_ + pulse) connection_->send("\r\n");
  if (connection_->unsent() > 0) spoke_at_ = now;
  connection_->flush();
  return up_ ? std::min(deadline_, spoke_at_ + pulse) : deadline_;
}

void OutgoingLink::take_input() {
  answered_ = true;
  ByteBuffer& input = connection_->input();
  if (up_) {
    input.clear();  // These line breaks only show that the path works.
  } else if (!connection_->login_refusal().empty()) {
    take_answer(connection_->login_refusal());
  } else if (const auto line = connection_->take_line()) {
    take_answer(*line);
  } else if (connection_->broken()) {
    take_answer(input.view());  // The line was too long, so the refusal quotes its start.
  }
}

void OutgoingLink::take_answer(std::string_view line) {
  if (line == "+OK") {
    up_ = true;
    back_off_ = 0ms;
    refusal_.clear();
    return;
  }
  if (version_ > 1 && line.starts_with("-ERR wrong number of arguments")) {
    version_ = 1;
    return connection_->send(encode_request({election::kWireCommand, "LINK"}));
  }
  connection_->close("it refused the link");
  // A member that is loading its data will accept the link when it is done.
  if (line.starts_with("-LOADING")) return;
  const auto refusal = fmt::format("{} answered '{}'", member_.text(), printable(line));
  if (std::exchange(refusal_, refusal) != refusal) log::warning("No election link: {}", refusal);
}

IncomingLink::IncomingLink(const ElectionThread::Joiner& join, SteadyTime now)
    : heard_at_{now}, connection_{join(*this)} {}

bool IncomingLink::collect(SteadyTime now, std::vector<election::Message>& messages) {
  if (!input_.empty()) heard_at_ = now;
  if (!input_.empty() && output_.empty()) output_ = "\n";
  std::vector<std::string_view> args;
  while (!input_.empty()) {
    args.clear();
    const auto parsed = parser_.parse(input_.view(), args, election::kWireLimits);
    if (parsed.outcome == RequestParser::Outcome::malformed) return false;
    if (!parsed.whole()) break;
    if (!args.empty()) {
      auto message = election::decode_message(args);
      if (!message) {
        log::warning("Closing an election link: {}", message.error().message);
        return false;
      }
      messages.push_back(std::move(*message));
    }
    input_.consume(parsed.size);
  }
  connection_->wake();
  return !broken_ && now < heard_at_ + 5 * kLongestSilence;
}

}  // namespace mayfly
