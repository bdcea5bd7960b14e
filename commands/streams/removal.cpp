// Removing entries from a stream, by age or by id.
#include <algorithm>

#include "commands/streams/changes.h"
#include "commands/streams/families.h"
#include "commands/streams/trim.h"
#include "common/numbers.h"

namespace mayfly::streams {
namespace {

void xtrim(Call& call) {
  const auto key = call.arg(1);
  TrimOptions options;
  for (std::size_t i = 2; i < call.argc(); ++i) {
    const auto parsed = options.parse(call, i);
    if (parsed == TrimOptions::Parsed::refused) return;
    if (parsed == TrimOptions::Parsed::something_else) return call.reply().error(kSyntaxError);
  }
  if (!options.finish(call)) return;
  auto stream = call.db().edit<Stream>(key);
  if (call.refuse_wrong_type(stream)) return;
  if (!stream) return call.reply().integer(0);
  const Trim trim{stream->view(), options};
  if (const auto length = trim.length_after_oldest()) {
    call.log_as("XTRIM", key, "MAXLEN", NumberText{*length});
  }
  call.reply().count(trim.apply(call, key, stream));
}

void xdel(Call& call) {
  auto stream = call.db().edit<Stream>(call.arg(1));
  if (call.refuse_wrong_type(stream)) return;
  if (!stream) return call.reply().integer(0);
  const auto ids = id_args(call, call.args().subspan(2));
  if (!ids) return;
  auto change = stream.change(entries_event("xdel"));
  call.reply().integer(std::ranges::count_if(*ids, [&](StreamId id) { return change->erase(id); }));
}

// What XDELEX and XACKDEL answer for each id.
constexpr std::int64_t kNotFound = -1;
constexpr std::int64_t kDeleted = 1;
constexpr std::int64_t kStillAwaited = 2;

struct Deletion {
  References references = References::keep;
  Args ids;
};

std::optional<Deletion> deletion_args(Call& call, std::size_t i) {
  std::optional<References> references;
  Args ids;
  for (; i < call.argc(); ++i) {
    if (const auto word = parse_references(call.arg(i)); word && !references) {
      references = word;
    } else if (call.arg_is(i, "ids") && i + 1 < call.argc()) {
      const auto count = static_cast<std::size_t>(
          std::max<std::int64_t>(parse_integer(call.arg(++i)).value_or(0), 0));
      if (count == 0) return refuse(call, "ERR Number of IDs must be a positive integer");
      if (count >= call.argc() - i) {
        return refuse(call, "ERR The `numids` parameter must match the number of arguments");
      }
      ids = call.args().subspan(i + 1, count);
      i += count;
    } else {
      return refuse(call, kSyntaxError);
    }
  }
  if (ids.empty()) return refuse(call, "ERR IDS option is required");
  return Deletion{references.value_or(References::keep), ids};
}

void reply_none_found(Call& call, const Deletion& deletion) {
  call.reply().array(deletion.ids.size());
  for (std::size_t i = 0; i < deletion.ids.size(); ++i) call.reply().integer(kNotFound);
}

// Deletes entries one at a time, with one event and one XDEL for them all.
class Deleter {
 public:
  Deleter(Call& call, Edit<Stream>& stream, References references)
      : call_{call}, stream_{stream}, references_{references} {}

  bool must_keep(StreamId id) const {
    return references_ == References::respect && is_awaited(stream_->view(), id);
  }
  // Returns whether there was such an entry.
  bool erase(StreamId id) {
    if (references_ == References::drop) drop_references(call_, call_.arg(1), stream_, {&id, 1});
    if (!stream_.change(kBookkeeping)->erase(id)) return false;
    erased_.push_back(id);
    return true;
  }
  void finish() {
    if (erased_.empty()) return;
    log_with_ids(call_, {"XDEL", call_.arg(1)}, span_of(erased_));
    stream_.change(entries_event("xdel")).announce_anyway();
  }

 private:
  Call& call_;
  Edit<Stream>& stream_;
  References references_;
  Ids erased_;
};

void xdelex(Call& call) {
  auto stream = call.db().edit<Stream>(call.arg(1));
  if (call.refuse_wrong_type(stream)) return;
  const auto deletion = deletion_args(call, 2);
  if (!deletion) return;
  if (!stream) return reply_none_found(call, *deletion);
  const auto ids = id_args(call, deletion->ids);
  if (!ids) return;
  Deleter deleter{call, stream, deletion->references};
  call.reply().array(ids->size());
  for (const StreamId id : *ids) {
    const bool kept = deleter.must_keep(id);
    call.reply().integer(kept ? kStillAwaited : deleter.erase(id) ? kDeleted : kNotFound);
  }
  deleter.finish();
}

void xackdel(Call& call) {
  GroupedStream stream{call, call.arg(1), call.arg(2)};
  if (call.refuse_wrong_type(stream)) return;
  const auto deletion = deletion_args(call, 3);
  if (!deletion) return;
  if (!stream) return reply_none_found(call, *deletion);
  const auto ids = id_args(call, deletion->ids);
  if (!ids) return;
  Deleter deleter{call, stream.edit(), deletion->references};
  Ids acknowledged;
  call.reply().array(ids->size());
  for (const StreamId id : *ids) {
    if (!stream.edit_group([&](ConsumerGroup& group) { return group.acknowledge(id); })) {
      call.reply().integer(kNotFound);
      continue;
    }
    acknowledged.push_back(id);
    const bool kept = deleter.must_keep(id);
    if (!kept) deleter.erase(id);
    call.reply().integer(kept ? kStillAwaited : kDeleted);
  }
  log_with_ids(call, {"XACK", call.arg(1), call.arg(2)}, span_of(acknowledged));
  deleter.finish();
}

constexpr Command kRows[] = {
    {.name = "xackdel",
     .run = xackdel,
     .arity = -6,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = KeyNeeds{{KeyUse::Mode::edit, KeyUse::Change::update_and_erase}},
     .syntax = "key group [KEEPREF|DELREF|ACKED] IDS numids id [id ...]",
     .summary = "Acknowledges entries for a group, and deletes them.",
     .differs = "From Redis 8.2."},
    {.name = "xdel",
     .run = xdel,
     .arity = -3,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsToErase,
     .syntax = "key id [id ...]",
     .summary = "Deletes entries from a stream."},
    {.name = "xdelex",
     .run = xdelex,
     .arity = -5,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsToErase,
     .syntax = "key [KEEPREF|DELREF|ACKED] IDS numids id [id ...]",
     .summary = "Deletes entries, with a choice about those that groups have yet to acknowledge.",
     .differs = "From Redis 8.2."},
    {.name = "xtrim",
     .run = xtrim,
     .arity = -4,
     .flags = kWrite,
     .keys = kOneKey,
     .needs = kNeedsToErase,
     .tips = {Tip::nondeterministic_output},
     .syntax = "key <MAXLEN|MINID> [=|~] threshold [LIMIT count] [KEEPREF|DELREF|ACKED]",
     .summary = "Removes a stream's oldest entries.",
     .differs = "Has Redis 8.2's options. What ACKED removes from behind an entry that it keeps "
                "counts toward `max-deleted-entry-id`. Nodes hold more entries to the byte, so `~` "
                "may stop elsewhere."},
};

}  // namespace

std::span<const Command> removal_commands() { return kRows; }

}  // namespace mayfly::streams
