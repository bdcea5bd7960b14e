#include "commands/streams/trim.h"

#include <algorithm>

#include "commands/streams/changes.h"
#include "common/settings/settings.h"

namespace mayfly::streams {
namespace {

bool fail(Call& call, std::string_view error) {
  call.reply().error(error);
  return false;
}

// An approximate trim does a bounded amount of work, unless LIMIT says otherwise.
std::uint64_t default_limit(const Call& call) {
  constexpr std::int64_t kNodes = 100;
  const std::int64_t per_node = call.settings().encoding.stream_node_max_entries;
  return static_cast<std::uint64_t>(
      kNodes * (per_node == 0 ? 100 : std::min<std::int64_t>(per_node, 10000)));
}

}  // namespace

TrimOptions::Parsed TrimOptions::parse(Call& call, std::size_t& i) {
  if (const auto word = parse_references(call.arg(i)); word && !references_) {
    references_ = word;
    return Parsed::option;
  }
  if (i + 1 == call.argc()) return Parsed::something_else;
  if (call.arg_is(i, "maxlen") || call.arg_is(i, "minid")) {
    return parse_threshold(call, i) ? Parsed::option : Parsed::refused;
  }
  if (!call.arg_is(i, "limit")) return Parsed::something_else;
  limit_ = call.integer_arg(++i);
  if (limit_ && *limit_ < 0) limit_ = refuse(call, "ERR The LIMIT argument must be >= 0.");
  return limit_ ? Parsed::option : Parsed::refused;
}

bool TrimOptions::parse_threshold(Call& call, std::size_t& i) {
  if (rule_) {
    return fail(call,
                "ERR syntax error, MAXLEN and MINID options at the same time are not compatible");
  }
  TrimRule& parsed = rule_.emplace();
  const bool by_length = call.arg_is(i++, "maxlen");
  if (i + 1 < call.argc() && (call.arg(i) == "~" || call.arg(i) == "=")) {
    parsed.whole_nodes = call.arg(i++) == "~";
  }
  if (!by_length) {
    const auto id = id_arg(call, i);
    if (id) parsed.min_id = *id;
    return id.has_value();
  }
  const auto length = call.integer_arg(i);
  if (!length) return false;
  parsed.max_length = static_cast<std::uint64_t>(*length);
  return *length >= 0 || fail(call, "ERR The MAXLEN argument must be >= 0.");
}

bool TrimOptions::finish(Call& call) {
  if (!rule_ && limit_.value_or(0) > 0) {
    return fail(call,
                "ERR syntax error, LIMIT cannot be used without specifying a trimming strategy");
  }
  if (!rule_ && call.command().name == "xtrim") {
    return fail(call, "ERR syntax error, XTRIM must be called with a trimming strategy");
  }
  // Redis logs an approximate trim as an exact one, with its LIMIT left in.
  if (call.replayed()) return true;
  if (rule_ && rule_->whole_nodes) {
    rule_->limit = limit_ ? static_cast<std::uint64_t>(*limit_) : default_limit(call);
    return true;
  }
  return !limit_ ||
         fail(call, "ERR syntax error, LIMIT cannot be used without the special ~ option");
}

Trim::Trim(const Stream& stream, const TrimOptions& options) : references_{options.references()} {
  if (!options.rule()) return;
  const StreamEntries& entries = stream.entries();
  if (references_ == References::keep) {
    oldest_ = entries.count_to_trim(*options.rule());
  } else {
    ids_ = entries.ids_to_trim(*options.rule(), [&](StreamId id) {
      return references_ == References::respect && is_awaited(stream, id);
    });
    entries.visit_while({}, Direction::forward, [&](const StreamEntry& entry) {
      const bool goes = oldest_ < ids_.size() && ids_[oldest_] == entry.id();
      if (goes) ++oldest_;
      return goes;
    });
  }
  if (oldest_ > 0) length_after_oldest_ = entries.size() - oldest_;
}

// Entries that go from behind one that stays leave holes, so they count as deleted.
std::uint64_t Trim::apply(Call& call, std::string_view key, Edit<Stream>& stream) const {
  if (oldest_ == 0 && ids_.empty()) return 0;
  if (references_ == References::drop) drop_references(call, key, stream, ids_);
  const auto holes = std::span{ids_}.subspan(ids_.empty() ? 0 : oldest_);
  log_with_ids(call, {"XDEL", key}, holes);
  auto change = stream.change(entries_event("xtrim"));
  change->erase_oldest(oldest_);
  for (const StreamId id : holes) change->erase(id);
  return oldest_ + holes.size();
}

}  // namespace mayfly::streams
