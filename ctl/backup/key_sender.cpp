#include "ctl/backup/key_sender.h"

#include <algorithm>

#include "common/numbers.h"
#include "ctl/cli/console.h"

namespace mayfly::ctl {
namespace {

constexpr std::size_t kBatchKeys = 1024;
constexpr std::size_t kBatchBytes = std::size_t{1} << 20;

}  // namespace

void KeySender::begin(const RecordHeader& header) {
  // Not pipelined: were it refused, the keys behind it would land in the wrong database.
  if (db_ != header.db && finish()) {
    db_ = header.db;
    if (const auto reply = node_.ask({"SELECT", NumberText{header.db}}); !reply) {
      status_ = reply.error();
    }
  }
  key_ = header.key;
  deadline_ = header.deadline;
  history_ = header.history;
  payload_.begin(header);
}

Status KeySender::end() {
  if (status_) status_ = payload_.end();
  if (!status_) return status_;
  const NumberText time{deadline_.is_set() ? deadline_.ms() : 0};
  const NumberText use{history_.frequency
                           ? *history_.frequency
                           : std::min<std::uint64_t>(history_.idle_seconds.value_or(0), INT32_MAX)};
  const std::string_view words[] = {"RESTORE",
                                    key_,
                                    time,
                                    payload_.payload(),
                                    "REPLACE",
                                    "ABSTTL",
                                    history_.frequency ? "FREQ" : "IDLETIME",
                                    use};
  const bool has_history = history_.frequency || history_.idle_seconds;
  node_.send(Args{words, std::size(words) - (has_history ? 0 : 2)});
  unanswered_.push_back(key_);
  const bool full = unanswered_.size() == kBatchKeys || node_.queued_bytes() >= kBatchBytes;
  return full ? finish() : status_;
}

Status KeySender::finish() {
  for (const std::string& key : unanswered_) {
    const auto reply = node_.receive();
    if (reply && !reply->is_error()) {
      ++accepted_;
    } else if (status_) {
      status_ = reply
                    ? node_.failure(fmt::format("key {} was refused: {}", shown(key), reply->text))
                    : reply.error();
    }
  }
  unanswered_.clear();
  return status_;
}

}  // namespace mayfly::ctl
