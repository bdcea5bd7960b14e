#include "server/diagnosis/slow_log.h"

#include <fmt/core.h>

#include <utility>

namespace mayfly {
namespace {

constexpr std::size_t kMostArgs = 32;
constexpr std::size_t kLongestArg = 128;

std::string shortened(std::string_view arg) {
  if (arg.size() <= kLongestArg) return std::string{arg};
  return fmt::format("{}... ({} more bytes)", arg.substr(0, kLongestArg), arg.size() - kLongestArg);
}

}  // namespace

void SlowLog::add(Record record, Args args) {
  record.id = next_id_++;
  const std::size_t kept = args.size() > kMostArgs ? kMostArgs - 1 : args.size();
  for (const auto arg : args.first(kept)) record.args.push_back(shortened(arg));
  if (kept < args.size()) {
    record.args.push_back(fmt::format("... ({} more arguments)", args.size() - kept));
  }
  records_.push_front(std::move(record));
  set_capacity(capacity_);
}

void SlowLog::set_capacity(std::size_t capacity) {
  capacity_ = capacity;
  while (records_.size() > capacity) records_.pop_back();
}

}  // namespace mayfly
