#include "commands/command.h"

#include "common/numbers.h"

namespace mayfly {

void KeyPositions::for_each(Args args, KeyVisitor visit) const {
  if (all != nullptr) return all(args, visit);
  const auto argc = std::ssize(args);
  if (first > 0) {
    const auto end = std::min<std::ptrdiff_t>(last < 0 ? argc + last : last, argc - 1);
    for (std::ptrdiff_t i = first; i <= end; i += step) visit(args[static_cast<std::size_t>(i)]);
  }
  if (counted_at > 0 && counted_at < argc) {
    const auto count = parse_integer(args[static_cast<std::size_t>(counted_at)]).value_or(0);
    if (count <= (argc - counted_at - 1) / counted_step()) {
      for (std::int64_t i = 0; i < count; ++i) {
        visit(args[static_cast<std::size_t>(counted_at + 1 + i * counted_step())]);
      }
    }
  }
  if (more != nullptr) more(args, visit);
}

}  // namespace mayfly
