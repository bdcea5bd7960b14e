// Reading a stream's entries: by range, from an id onward, or as a group's consumer.
#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "commands/streams/changes.h"
#include "commands/streams/families.h"
#include "commands/streams/replies.h"

namespace mayfly::streams {
namespace {

void xlen(Call& call) {
  const auto stream = call.db().read<Stream>(call.arg(1));
  if (call.refuse_wrong_type(stream)) return;
  call.reply().count(stream ? stream->size() : 0);
}

template <Direction kDirection>
void xrange(Call& call) {
  const auto range =
      kDirection == Direction::forward ? range_args(call, 2, 3) : range_args(call, 3, 2);
  if (!range) return;
  std::uint64_t most = kAll;
  for (std::size_t i = 4; i < call.argc(); i += 2) {
    if (!call.arg_is(i, "count") || i + 1 == call.argc()) return call.reply().error(kSyntaxError);
    const auto count = call.integer_arg(i + 1);
    if (!count) return;
    most = static_cast<std::uint64_t>(std::max<std::int64_t>(*count, 0));
  }
  const auto stream = call.db().read<Stream>(call.arg(1));
  if (call.refuse_wrong_type(stream)) return;
  if (!stream) return call.reply().array(0);
  if (most == 0) return call.reply().null_array();
  reply_entries(call.reply(), stream->entries(), *range, kDirection, most);
}

enum class Reader : std::uint8_t { alone, in_group };

struct ReadOptions {
  std::optional<std::string_view> group;
  std::string_view consumer;
  std::uint64_t most = kAll;  // For each key.
  std::optional<Milliseconds> timeout;
  std::optional<std::int64_t> claim_after;
  bool tracks_pending = true;
  Args keys;
  std::size_t first_id = 0;  // The position of the first key's id.
};

std::optional<Milliseconds> timeout_arg(Call& call, std::size_t i) {
  const auto ms = call.integer_arg(i, "ERR timeout is not an integer or out of range");
  if (!ms) return std::nullopt;
  if (*ms < 0) return refuse(call, "ERR timeout is negative");
  if (*ms > INT64_MAX - unix_ms(call.now())) return refuse(call, "ERR timeout is out of range");
  return Milliseconds{*ms};
}

std::optional<ReadOptions> parse_read(Call& call, Reader reader) {
  ReadOptions options;
  for (std::size_t i = 1; i < call.argc() && options.keys.empty(); ++i) {
    const std::size_t left = call.argc() - i - 1;
    const auto is = [&](std::string_view word, std::size_t values) {
      return left >= values && call.arg_is(i, word);
    };
    if (is("streams", 1)) {
      if (left % 2 != 0) {
        return refuse(call, fmt::format("ERR Unbalanced '{}' list of streams: for each stream key "
                                        "an ID or '{}' must be specified.",
                                        call.command().name, reader == Reader::alone ? '$' : '>'));
      }
      options.keys = call.args().subspan(i + 1, left / 2);
      options.first_id = i + 1 + left / 2;
    } else if (is("count", 1)) {
      const auto count = call.integer_arg(++i);
      if (!count) return std::nullopt;
      options.most = *count > 0 ? static_cast<std::uint64_t>(*count) : kAll;
    } else if (is("block", 1)) {
      options.timeout = timeout_arg(call, ++i);
      if (!options.timeout) return std::nullopt;
    } else if (!is("group", 2) && !is("noack", 0) && !is("claim", 1)) {
      return refuse(call, kSyntaxError);
    } else if (reader == Reader::alone) {
      return refuse(call, fmt::format("ERR The {} option is only supported by XREADGROUP. You "
                                      "called XREAD instead.",
                                      upper_case(call.arg(i))));
    } else if (is("group", 2)) {
      options.group = call.arg(++i);
      options.consumer = call.arg(++i);
    } else if (is("noack", 0)) {
      options.tracks_pending = false;
    } else {
      const auto idle =
          call.integer_arg(++i, "ERR min-idle-time is not an integer or out of range");
      if (!idle) return std::nullopt;
      if (*idle < 0) return refuse(call, "ERR min-idle-time must be a positive integer");
      options.claim_after = idle;
    }
  }
  if (options.keys.empty()) return refuse(call, kSyntaxError);
  if (reader == Reader::in_group && !options.group) {
    return refuse(call, "ERR Missing GROUP option for XREADGROUP");
  }
  return options;
}

// A group or a consumer may be called STREAMS, so the options are passed over one by one.
void visit_read_keys(Args args, KeyVisitor visit) {
  for (std::size_t i = 1; i < args.size(); ++i) {
    if (equals_ignoring_case(args[i], "streams")) {
      const std::size_t left = args.size() - i - 1;
      for (const auto key : args.subspan(i + 1, left % 2 == 0 ? left / 2 : 0)) visit(key);
      return;
    }
    if (!equals_ignoring_case(args[i], "noack"))
      i += equals_ignoring_case(args[i], "group") ? 2 : 1;
  }
}

template <int kSearchFrom>
constexpr KeywordKeys kAfterStreams[] = {
    {.keyword = "STREAMS", .search_from = kSearchFrom, .last = -1, .limit = 2}};

// The reply of XREAD and XREADGROUP, which has an array of entries for each key that gave any.
class KeyedReply {
 public:
  explicit KeyedReply(Reply& reply) : reply_{reply}, start_{reply.position()} {}

  // The array must follow.
  void add_key(std::string_view key) {
    if (reply_.protocol() == Protocol::resp2) reply_.array(2);
    reply_.bulk(key);
    ++keys_;
  }
  // Returns false, having written nothing, if there are no keys.
  bool finish() {
    if (keys_ > 0) reply_.nested_map_since(start_, keys_);
    return keys_ > 0;
  }

 private:
  Reply& reply_;
  std::size_t start_;
  std::size_t keys_ = 0;
};

bool has_entries_after(const StreamEntries& entries, StreamId id) {
  if (entries.size() == 0 || id >= entries.counters().last_id) return false;
  if (id < entries.nodes().back().key) return true;
  return entries.nodes().back().at_or_after(*id.next()).has_value();
}

// The id after which XREAD reads.
std::optional<StreamId> read_after_arg(Call& call, std::size_t i, const Found<Stream>& stream) {
  if (call.arg(i) == "$") return stream ? stream->counters().last_id : StreamId{};
  if (call.arg(i) == "+") {
    const auto last = stream ? stream->entries().back() : std::nullopt;
    return last ? last->id().previous().value_or(StreamId{}) : StreamId{};
  }
  if (call.arg(i) != ">") return id_arg(call, i);
  return refuse(call,
                "ERR The > ID can be specified only when calling XREADGROUP using the GROUP "
                "<group> <consumer> option.");
}

// The request that is run again has each `$` as the id that it stood for at first.
bool block_read(Call& call, const ReadOptions& options, const Ids& after) {
  std::vector<std::string_view> args(call.args().begin(), call.args().end());
  const std::vector<StreamIdText> texts(after.begin(), after.end());
  for (std::size_t i = 0; i < texts.size(); ++i) {
    std::string_view& id = args[options.first_id + i];
    if (id == "$") id = texts[i];
  }
  return call.block({.request = {args},
                     .keys = options.keys,
                     .type = ValueType::stream,
                     .timeout = *options.timeout});
}

void xread(Call& call) {
  const auto options = parse_read(call, Reader::alone);
  if (!options) return;
  Ids after;
  boost::container::small_vector<const StreamEntries*, 8> sources;
  for (std::size_t i = 0; i < options->keys.size(); ++i) {
    const auto stream = call.db().read<Stream>(options->keys[i]);
    if (call.refuse_wrong_type(stream)) return;
    const auto id = read_after_arg(call, options->first_id + i, stream);
    if (!id) return;
    after.push_back(*id);
    sources.push_back(stream ? &stream->entries() : nullptr);
  }
  KeyedReply reply{call.reply()};
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (sources[i] == nullptr || !has_entries_after(*sources[i], after[i])) continue;
    reply.add_key(options->keys[i]);
    reply_entries(call.reply(), *sources[i], {*after[i].next()}, Direction::forward, options->most);
  }
  if (reply.finish() || (options->timeout && block_read(call, *options, after))) return;
  call.reply().null_array();
}

// One key's part in an XREADGROUP.
class GroupRead {
 public:
  GroupRead(Call& call, const ReadOptions& options, std::string_view key,
            const StreamEntries& entries, ConsumerGroup& group, ConsumerNumber consumer)
      : call_{call},
        options_{options},
        key_{key},
        entries_{entries},
        group_{group},
        consumer_{consumer},
        claims_{call, key, group, consumer},
        now_{unix_ms(call.now())} {}

  // Gives the consumer's own pending entries again.
  void read_history(KeyedReply& reply, StreamId after) {
    Ids ids;
    auto owned = group_.consumer(consumer_).owned.at_or_after(*after.next());
    for (; owned && ids.size() < options_.most; owned.next()) ids.push_back(owned->key);
    reply.add_key(key_);
    call_.reply().array(ids.size());
    for (const StreamId id : ids) {
      if (const auto entry = entries_.find(id)) {
        reply_entry(call_.reply(), *entry);
        claims_.claim(id, now_, one_more(group_.pending().find(id)->deliveries));
      } else {
        call_.reply().array(2);
        reply_id(call_.reply(), id);
        call_.reply().null_array();
      }
    }
  }

  // Gives idle entries, if CLAIM asks for them, and then those that the group has not read.
  void read_new(KeyedReply& reply) {
    const Ids idle = options_.claim_after ? idle_entries() : Ids{};
    if (idle.empty() && !has_entries_after(entries_, group_.progress.last_id)) return;
    reply.add_key(key_);
    const std::size_t start = call_.reply().position();
    for (const StreamId id : idle) {
      const PendingEntry old = *group_.pending().find(id);
      give(*entries_.find(id), now_ - old.delivered_at(), old.deliveries);
      claims_.claim(id, now_, one_more(old.deliveries));
    }
    std::size_t count = idle.size();
    if (const auto next = group_.progress.last_id.next(); next && count < options_.most) {
      entries_.visit_while({*next}, Direction::forward, [&](const StreamEntry& entry) {
        group_.progress = entries_.counters().advanced(group_.progress, entry.id());
        give(entry, 0, 0);
        if (options_.tracks_pending) claims_.claim(entry.id(), now_, 1);
        return ++count < options_.most;
      });
    }
    call_.reply().array_since(start, count);
    if (claims_.claimed_any()) group_.note_active(consumer_, now_);
  }

  bool finish() { return claims_.finish(); }
  // How long it is until CLAIM may find something.
  Milliseconds wait() const { return wait_; }

 private:
  void give(const StreamEntry& entry, std::int64_t idle, std::int64_t earlier_deliveries) {
    if (!options_.claim_after) return reply_entry(call_.reply(), entry);
    reply_entry(call_.reply(), entry, 2);
    call_.reply().integer(idle);
    call_.reply().integer(earlier_deliveries);
  }

  // Released entries come first, and then the longest idle. Those that were deleted are left.
  Ids idle_entries() {
    Ids ids;
    const auto take = [&](StreamId id) {
      if (entries_.find(id)) ids.push_back(id);
    };
    for (auto at = group_.released().first(); at && ids.size() < options_.most; at.next()) {
      take(at->key.second);
    }
    // An entry that is delivered from now on takes at least this long to become idle. A shorter
    // wait than Redis's would only keep the node busy.
    wait_ = std::max<Milliseconds>(Milliseconds{*options_.claim_after}, 100ms);
    for (auto at = group_.by_delivery_time().first(); at && ids.size() < options_.most; at.next()) {
      const std::int64_t idle = std::max<std::int64_t>(now_ - at->key.first, 0);
      if (idle < *options_.claim_after) {
        wait_ = Milliseconds{*options_.claim_after - idle};
        break;
      }
      take(at->key.second);
    }
    if (!group_.has_ordered_all()) wait_ = 1ms;
    return ids;
  }

  Call& call_;
  const ReadOptions& options_;
  std::string_view key_;
  const StreamEntries& entries_;
  ConsumerGroup& group_;
  ConsumerNumber consumer_;
  Claims claims_;
  std::int64_t now_;
  Milliseconds wait_{};
};

// The id after which XREADGROUP reads the consumer's history, or the greatest for new entries.
std::optional<StreamId> history_after_arg(Call& call, std::size_t i) {
  if (call.arg(i) == ">") return StreamId::max();
  if (call.arg(i) != "$" && call.arg(i) != "+") return id_arg(call, i);
  return refuse(call, fmt::format("ERR The {0} ID is meaningless in the context of XREADGROUP: you "
                                  "want to read the history of this consumer by specifying a "
                                  "proper ID, or use the > ID to get new messages. The {0} ID "
                                  "would just return an empty result set.",
                                  call.arg(i)));
}

void xreadgroup(Call& call) {
  const auto options = parse_read(call, Reader::in_group);
  if (!options) return;
  Ids after;
  for (std::size_t i = 0; i < options->keys.size(); ++i) {
    const auto stream = call.db().read<Stream>(options->keys[i]);
    if (call.refuse_wrong_type(stream)) return;
    if (!stream || stream->group(*options->group) == nullptr) {
      return refuse_missing_key_or_group(call, options->keys[i], *options->group,
                                         " in XREADGROUP with GROUP option");
    }
    const auto id = history_after_arg(call, options->first_id + i);
    if (!id) return;
    after.push_back(*id);
  }

  KeyedReply reply{call.reply()};
  Milliseconds retry_after = Milliseconds::max();
  for (std::size_t i = 0; i < after.size(); ++i) {
    GroupedStream stream{call, options->keys[i], *options->group};
    const ConsumerNumber consumer = stream.consumer(options->consumer);
    stream.edit_group([&](ConsumerGroup& group) {
      const GroupProgress before = group.progress;
      GroupRead read{call, *options, options->keys[i], stream.view().entries(), group, consumer};
      after[i] == StreamId::max() ? read.read_new(reply) : read.read_history(reply, after[i]);
      retry_after = std::min(retry_after, read.wait());
      const bool claimed = read.finish();
      if (group.progress == before) return claimed;
      stream.log_progress(group.progress);
      return true;
    });
  }
  if (reply.finish()) return;
  const bool blocked = options->timeout && call.block({.request = call.request(),
                                                       .keys = options->keys,
                                                       .type = ValueType::stream,
                                                       .timeout = *options->timeout,
                                                       .needs_keys = true,
                                                       .retry_after = retry_after});
  if (!blocked) call.reply().null_array();
}

constexpr Command kRows[] = {
    {.name = "xlen",
     .run = xlen,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .needs = kNeedsNoRights,
     .syntax = "key",
     .summary = "Counts a stream's entries."},
    {.name = "xrange",
     .run = xrange<Direction::forward>,
     .arity = -4,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key start-id end-id [COUNT count]",
     .summary = "Returns the entries between two ids, oldest first."},
    {.name = "xread",
     .run = xread,
     .arity = -4,
     .flags = kReadOnly | kBlocking,
     .keys = {.more = visit_read_keys, .keywords = kAfterStreams<1>},
     .syntax = "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]",
     .summary = "Returns the entries after an id in each stream, or waits for some."},
    {.name = "xreadgroup",
     .run = xreadgroup,
     .arity = -7,
     .flags = kWrite | kBlocking,
     .keys = {.more = visit_read_keys, .keywords = kAfterStreams<4>},
     .needs = kNeedsRead,
     .syntax = "GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] "
               "[NOACK] STREAMS key [key ...] id [id ...]",
     .summary =
         "Gives a consumer the entries that its group has not read, or its own pending ones.",
     .differs = "Has Redis 8.4's CLAIM. Reading pending entries again is replicated too."},
    {.name = "xrevrange",
     .run = xrange<Direction::backward>,
     .arity = -4,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key end-id start-id [COUNT count]",
     .summary = "Returns the entries between two ids, newest first."},
};

}  // namespace

std::span<const Command> reading_commands() { return kRows; }

}  // namespace mayfly::streams
