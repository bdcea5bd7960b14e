#include "replication/election/links.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/log.h"
#include "common/text.h"
#include "replication/election/wire.h"

namespace mayfly {
namespace {

constexpr Milliseconds kLeastPatience = 200ms;
constexpr Milliseconds kLongestSilence = 1s;
constexpr Milliseconds kLongestBackOff = 50ms;
constexpr std::size_t kMaxUnsent = std::size_t{64} << 10;
constexpr std::size_t kMaxAnswer = 4096;

}  // namespace

OutgoingLink::OutgoingLink(Address member, Milliseconds timeout)
    : member_{std::move(member)}, timeout_{std::max(timeout, kLeastPatience)} {}

void OutgoingLink::send(const election::Message& message) {
  if (stage_ == Stage::up && output_.size() < kMaxUnsent) {
    output_.append(election::encode_message(message));
  }
}

SteadyTime OutgoingLink::advance(SteadyTime now, Dialer& dialer, const std::string& login) {
  if (std::exchange(answered_, false)) deadline_ = now + timeout_;
  if (stage_ != Stage::down && (broken_ || now >= deadline_)) {
    connection_.reset();
    stage_ = Stage::down;
    deadline_ = now + (refusal_.empty() ? back_off_ : timeout_);
    back_off_ = std::clamp(2 * back_off_, 5ms, kLongestBackOff);
  }
  if (stage_ == Stage::down) {
    if (now < deadline_) return deadline_;
    broken_ = false;
    input_.clear();
    output_.clear();
    stage_ = login.empty() ? Stage::asking : Stage::logging_in;
    output_.append(login.empty() ? encode_request({election::kWireCommand, "LINK"}) : login);
    deadline_ = now + 2 * timeout_;
    connection_ = dialer.dial(member_, *this);
  }
  const Milliseconds pulse = std::min(timeout_ / 3, kLongestSilence);
  if (stage_ == Stage::up && output_.empty() && now >= spoke_at_ + pulse) output_.append("\r\n");
  if (!output_.empty()) spoke_at_ = now;
  connection_->wake();
  return stage_ == Stage::up ? std::min(deadline_, spoke_at_ + pulse) : deadline_;
}

void OutgoingLink::receive(std::string_view bytes) {
  answered_ = true;
  if (stage_ == Stage::up || broken_) return;
  input_ += bytes;
  const std::size_t end = input_.find("\r\n");
  if (end == std::string::npos && input_.size() < kMaxAnswer) return;
  take_answer(std::string_view{input_}.substr(0, end));
  input_.clear();
}

void OutgoingLink::take_answer(std::string_view line) {
  if (line.starts_with("-LOADING")) {
    broken_ = true;
  } else if (line != "+OK") {
    broken_ = true;
    const auto refusal = fmt::format("{} answered '{}'", member_.text(), printable(line));
    if (std::exchange(refusal_, refusal) != refusal) log::warning("No election link: {}", refusal);
  } else if (stage_ == Stage::logging_in) {
    stage_ = Stage::asking;
    output_.append(encode_request({election::kWireCommand, "LINK"}));
  } else {
    stage_ = Stage::up;
    back_off_ = 0ms;
    refusal_.clear();
  }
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
