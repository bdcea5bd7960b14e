#include "ctl/backup/key_sender.h"

#include <algorithm>

#include "common/numbers.h"
#include "ctl/cli/console.h"

namespace mayfly::ctl {
namespace {

constexpr std::size_t kBatchKeys = 1024;
constexpr std::size_t kBatchBytes = std::size_t{1} << 20;

}  // namespace

// SELECT is not pipelined: were it refused, the keys behind it would go to the wrong database.
void KeyPipeline::select(DbIndex db) {
  if (db_ == db || !finish()) return;
  db_ = db;
  if (const auto reply = node_.ask({"SELECT", NumberText{db}}); !reply) status_ = reply.error();
}

Status KeyPipeline::send(Args command) {
  if (!status_) return status_;
  node_.send(command);
  unanswered_.emplace_back(command[1]);
  const bool full = unanswered_.size() == kBatchKeys || node_.queued_bytes() >= kBatchBytes;
  return full ? finish() : status_;
}

Status KeyPipeline::fail(const Error& error) {
  if (status_) status_ = error;
  return status_;
}

Status KeyPipeline::finish() {
  for (const std::string& key : unanswered_) {
    const auto reply = node_.receive();
    if (const auto had = reply ? had_key(*reply) : std::nullopt) {
      ++(*had ? present_ : missing_);
    } else if (status_) {
      status_ = reply
                    ? node_.failure(fmt::format("key {} was refused: {}", shown(key), reply->text))
                    : reply.error();
    }
  }
  unanswered_.clear();
  return status_;
}

void LiveKeyCounter::begin(const RecordHeader& header) {
  select(header.db);
  key_ = header.key;
}

Status LiveKeyCounter::end() {
  const std::string_view words[] = {"EXISTS", key_};
  return send(words);
}

std::optional<bool> LiveKeyCounter::had_key(const ReplyValue& reply) const {
  if (reply.is_error()) return std::nullopt;
  return reply.integer > 0;
}

void KeySender::begin(const RecordHeader& header) {
  select(header.db);
  key_ = header.key;
  deadline_ = header.deadline;
  history_ = header.history;
  payload_.begin(header);
}

Status KeySender::end() {
  if (Status ended = payload_.end(); !ended) return fail(ended.error());
  const NumberText time{deadline_.is_set() ? deadline_.ms() : 0};
  const NumberText use{history_.frequency
                           ? *history_.frequency
                           : std::min<std::uint64_t>(history_.idle_seconds.value_or(0), INT32_MAX)};
  std::vector<std::string_view> words{"RESTORE", key_, time, payload_.payload(), "ABSTTL"};
  if (live_ == LiveKeys::overwrite) words.emplace_back("REPLACE");
  if (history_.frequency || history_.idle_seconds) {
    words.insert(words.end(), {history_.frequency ? "FREQ" : "IDLETIME", use});
  }
  return send(words);
}

std::optional<bool> KeySender::had_key(const ReplyValue& reply) const {
  if (reply.is_error() && !reply.text.starts_with("BUSYKEY")) return std::nullopt;
  return reply.is_error();
}

}  // namespace mayfly::ctl
