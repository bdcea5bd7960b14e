#include "commands/batch.h"

#include <algorithm>
#include <functional>

#include "commands/command_table.h"
#include "store/database.h"

namespace mayfly {
namespace {

// Prefetching an entry covers about this much of it. Past the other size, the processor's own
// prefetching has begun.
constexpr std::size_t kShortEntry = 256;
constexpr std::size_t kMostPrefetched = 1024;

void prefetch_value(Table& table, std::string_view key) {
  const EntryRef* ref = table.find(table.hash(key), key);
  if (ref == nullptr) return;
  const std::string_view bytes = ref->entry()->bytes().substr(0, kMostPrefetched);
  for (std::size_t at = 128; at < bytes.size(); at += 64) prefetch_line(bytes.data() + at);
}

// A pipeline often repeats a command, which then needs no look-up. A subcommand's row has a longer
// name than the request's first word, and depends on its second too.
bool repeats(const Batch::Item& last, Args args) {
  const Args before = last.request.args;
  return last.command != nullptr && args.size() == before.size() &&
         last.command->name.size() == args[0].size() &&
         std::ranges::equal(args[0], before[0], std::equal_to{});
}

}  // namespace

Batch::Stop Batch::parse(RequestParser& parser, std::string_view input, const CommandTable& table,
                         const RequestLimits& limits) {
  using Outcome = RequestParser::Outcome;
  constexpr std::size_t kKeptArgs = 4096;
  if (args_.capacity() > kKeptArgs) args_ = std::vector<std::string_view>{};
  args_.clear();
  std::array<std::size_t, kMaxItems> ends;
  Stop stop = Stop::full;
  for (count_ = 0; count_ < kMaxItems;) {
    const auto parsed = parser.parse(input, args_, limits);
    if (!parsed.whole()) {
      stop = parsed.outcome == Outcome::malformed ? Stop::malformed : Stop::out_of_input;
      break;
    }
    const bool is_inline = parsed.outcome == Outcome::inline_words;
    items_[count_].request.encoded = input.substr(0, is_inline ? 0 : parsed.size);
    items_[count_].size = parsed.size;
    ends[count_++] = args_.size();
    input.remove_prefix(parsed.size);
    if (is_inline) break;  // Its words last only until the parser's next call.
  }
  for (std::size_t i = 0, start = 0; i < count_; start = ends[i++]) {
    const Args args{args_.data() + start, ends[i] - start};
    items_[i].request.args = args;
    if (i > 0 && repeats(items_[i - 1], args)) {
      items_[i].command = items_[i - 1].command;
    } else {
      items_[i].command = args.empty() ? nullptr : table.resolve(args);
    }
  }
  return stop;
}

void Batch::prefetch(Database& database) const {
  constexpr std::size_t kMostKeys = 4 * kMaxItems;
  const bool one_key = count_ == 1 && items_[0].request.args.size() < 3;
  if (one_key || database.size() == 0) return;
  const Table& table = database.table();
  std::array<std::uint64_t, kMostKeys> hashes;
  std::size_t wanted = 0;
  for (const Item& item : items()) {
    if (item.command == nullptr) continue;
    const KeyPositions& keys = item.command->keys;
    const Args args = item.request.args;
    for (auto i = static_cast<std::size_t>(keys.first);
         i != 0 && i < args.size() && wanted < kMostKeys;
         i += static_cast<std::size_t>(keys.step)) {
      const std::uint64_t hash = hashes[wanted++] = table.hash(args[i]);
      table.prefetch_bucket(table.bucket_of(hash));
      if (item.command->has(kWrite)) database.index().prefetch(table.bucket_of(hash));
      if (keys.last >= 0 || keys.step == 0) break;
    }
  }
  for (int links = 1; links <= 2; ++links) {
    std::size_t deeper = 0;
    for (std::size_t i = 0; i < wanted; ++i) {
      if (table.prefetch_entry(hashes[i], links)) hashes[deeper++] = hashes[i];
    }
    wanted = deeper;
  }
  if (count_ == 1 || database.entry_memory() <= kShortEntry * database.size()) return;
  for (const Item& item : items()) {
    if (item.command == nullptr || !item.command->has(kReadOnly)) continue;
    const auto first = static_cast<std::size_t>(item.command->keys.first);
    const Args args = item.request.args;
    if (first != 0 && first < args.size()) prefetch_value(database.table(), args[first]);
  }
}

}  // namespace mayfly
