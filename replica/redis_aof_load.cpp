#include "replica/redis_aof_load.h"

#include <fmt/core.h>

#include <utility>

#include "commands/command_table.h"
#include "commands/executor.h"
#include "commands/renamed_request.h"
#include "common/settings/settings.h"
#include "common/text.h"
#include "store/keyspace.h"

namespace mayfly {

RedisAofLoad::RedisAofLoad(const Services& services, Worker& worker, RedisAof aof)
    : services_{services}, worker_{worker}, aof_{std::move(aof)} {
  open_piece();
}

void RedisAofLoad::open_piece() {
  position_ = whole_end_ = 0;
  caller_.db = 0;
  blocks_.emplace(worker_, blocks_of(aof_.pieces[piece_].file));
}

bool RedisAofLoad::advance(TimeBudget& budget) {
  constexpr std::size_t kBytesPerStep = 1024;
  while (blocks_) {
    if (!budget.step()) return true;
    const auto took = take_command();
    if (took && *took) continue;
    Status status = took ? Status{} : took.error();
    const std::string_view bytes = blocks_->peek().substr(0, kBytesPerStep);
    const bool at_end = blocks_->ended();
    if (status && bytes.empty() && !at_end) return false;
    if (status) status = at_end ? close_piece() : take(bytes);
    if (!status) {
      const std::string& name = aof_.pieces[piece_].name;
      status_ =
          name == aof_.name ? status : Error{fmt::format("{}: {}", name, status.error().message)};
      blocks_.reset();
    } else if (!at_end) {
      blocks_->consume(bytes.size());
    } else if (++piece_ < aof_.pieces.size()) {
      earlier_bytes_ += position_;
      open_piece();
    } else {
      blocks_.reset();
      if (failed_scripts_ == 0) break;
      warnings_.push_back(
          fmt::format("{} scripts in {} ended with an error, as they may have in Redis",
                      failed_scripts_, aof_.name));
    }
  }
  return false;
}

Status RedisAofLoad::take(std::string_view bytes) {
  // Only the first file can be a snapshot.
  const bool opens_file = piece_ == 0 && blocks_->consumed() == 0;
  if (opens_file && (bytes.starts_with("REDIS") || bytes.starts_with("VALKEY"))) {
    loader_.emplace(services_.keyspace, std::nullopt);
    preamble_.emplace(*loader_, RdbReaderOptions{.is_preamble = true});
  }
  Status status = preamble_ ? take_preamble(bytes) : Status{};
  if (status && !preamble_) input_.append(bytes);
  return status;
}

// Once the snapshot ends, this leaves in `bytes` what follows it.
Status RedisAofLoad::take_preamble(std::string_view& bytes) {
  if (Status fed = preamble_->feed(bytes); !fed) return fed;
  const auto size = preamble_->size();
  if (size) bytes.remove_prefix(*size - position_);
  position_ = whole_end_ = size.value_or(preamble_->position());
  if (!size) return {};
  Status status = loader_->finish();
  services_.keyspace.libraries().replace(preamble_->metadata().functions);
  for (const std::string& name : preamble_->metadata().skipped_modules) {
    warnings_.push_back(
        fmt::format("The data of {} in {} holds no keys, and is left out", name, aof_.name));
  }
  preamble_.reset();
  loader_.reset();
  return status;
}

Result<bool> RedisAofLoad::take_command() {
  const std::string_view input = input_.view();
  if (input.empty()) return false;
  const auto damage = [this](std::string_view why) {
    return Error{fmt::format(
        "it is damaged at byte {}: {}. `redis-check-aof --fix` cuts it off there", position_, why)};
  };
  std::size_t size = 0;
  if (input.starts_with('#')) {  // An annotation, such as a time.
    size = input.find('\n') + 1;
    if (size == 0 && input.size() > RequestParser::kMaxLine) return damage("a line has no end");
  } else if (input.starts_with('*')) {
    args_.clear();
    const auto parsed = parser_.parse(input, args_);
    if (parsed.outcome == RequestParser::Outcome::malformed) return damage(parser_.error());
    if (!parsed.whole()) return false;
    if (args_.empty()) return damage("a command is empty");
    size = parsed.size;
    if (const Status ran = run({args_, input.substr(0, size)}); !ran) {
      return Error{fmt::format("cannot apply '{}' at byte {}: {}", printable(args_[0]), position_,
                               ran.error().message)};
    }
  } else {
    return damage("no command starts there");
  }
  input_.consume(size);
  position_ += size;
  if (!caller_.transaction) whole_end_ = position_;
  return size > 0;
}

// Redis logs only commands that worked, so an error means that the data would differ. But before
// version 7 it could log a script as such, even one that failed after it had written.
Status RedisAofLoad::run(Request request) {
  const RenamedRequest renamed{services_, request.args};
  const Command* command = renamed.resolve();
  if (command != nullptr) {
    request = Request{renamed.args()};
  } else {
    command = services_.table.resolve(request.args);  // It was renamed after it was logged.
  }
  if (command == nullptr || command->has(kNeedsSession)) return Error{"mayfly has no such command"};
  if (command->has(kPubSub)) return {};

  const auto errors = caller_.reply.errors();
  replies_.clear();
  services_.executor.execute(caller_, *command, request,
                             {services_.clock.now(), ExpiredKeys::show});
  const bool scripted = ran_script_ || command->has(kRunsScript);
  ran_script_ = scripted && caller_.transaction;
  if (caller_.reply.errors() == errors) return {};
  if (!scripted) return Error{fmt::format("it replied {}", printable(replies_.view()))};
  ++failed_scripts_;
  return {};
}

// A crash can cut only the last file short.
Status RedisAofLoad::close_piece() {
  if (!blocks_->status()) return blocks_->status();
  if (preamble_) return preamble_->finish();
  const std::uint64_t torn = position_ + input_.size() - whole_end_;
  if (torn == 0) return {};
  const std::string what =
      fmt::format("ends inside a command or transaction that starts at byte {}", whole_end_);
  if (piece_ + 1 < aof_.pieces.size()) return Error{"it is not the last file, but " + what};
  if (!services_.settings.persistence.aof_load_truncated) {
    return Error{fmt::format("it {}, and aof-load-truncated is no", what)};
  }
  services_.executor.discard(caller_);
  warnings_.push_back(
      fmt::format("{} {}. Those {} bytes are left out", aof_.pieces[piece_].name, what, torn));
  return {};
}

}  // namespace mayfly
