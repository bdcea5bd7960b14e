#include "commands/command.h"

#include "common/numbers.h"

namespace mayfly {

void KeyPositions::for_each(Args args, KeyVisitor visit) const {
  const auto argc = std::ssize(args);
  if (first > 0) {
    const auto end = std::min<std::ptrdiff_t>(last < 0 ? argc + last : last, argc - 1);
    for (std::ptrdiff_t i = first; i <= end; i += step) visit(args[static_cast<std::size_t>(i)]);
  }
  if (counted_at > 0 && counted_at < argc) {
    const auto position = static_cast<std::size_t>(counted_at);
    const auto count = parse_integer(args[position]).value_or(0);
    if (count > 0 && count < argc - counted_at) {
      for (const auto key : args.subspan(position + 1, static_cast<std::size_t>(count))) visit(key);
    }
  }
  if (more != nullptr) more(args, visit);
}

KeyNeeds Command::key_needs(Args args) const {
  if (needs_for != nullptr) return needs_for(args);
  return needs.value_or(has(kReadOnly) ? kNeedsRead : kNeedsReadAndWrite);
}

}  // namespace mayfly
