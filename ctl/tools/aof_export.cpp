// `aof export`: the keyspace at some point of the log, as a snapshot.
#include <algorithm>
#include <boost/json/value.hpp>

#include "common/text.h"
#include "ctl/backup/aof_folder.h"
#include "ctl/backup/moment.h"
#include "ctl/backup/replay.h"
#include "ctl/backup/snapshot_file.h"

namespace mayfly::ctl {
namespace {

// Finds the newest generation that covers the limit. The AOF covers all times up to now, however
// old its last write is. It has a gap where a generation was kept for a flush, and the next was
// not.
Result<const Generation*> generation_for(const std::vector<Generation>& generations,
                                         ReplayLimit limit, UnixTime now) {
  const UnixTime latest = std::max(now, generations.back().written_at);
  const auto last_moment = [&](const Generation& it) { return it.retired_at.value_or(latest); };
  const auto found =
      std::find_if(generations.rbegin(), generations.rend(), [&](const Generation& it) {
        if (limit.offset) return it.start.offset <= *limit.offset && *limit.offset <= it.end.offset;
        return !limit.time || (it.cut_at <= *limit.time && *limit.time <= last_moment(it));
      });
  if (found != generations.rend()) return &*found;
  std::string ranges;
  if (limit.time) {
    ranges = utc_text(generations.front().cut_at);
    for (std::size_t i = 1; i < generations.size(); ++i) {
      const UnixTime gap = last_moment(generations[i - 1]);
      if (generations[i].cut_at <= gap) continue;
      ranges += fmt::format(" to {}, {}", utc_text(gap), utc_text(generations[i].cut_at));
    }
    return Error{
        fmt::format("{} is out of range: this AOF covers {} to {}; `aof-history` keeps more",
                    utc_text(*limit.time), ranges, utc_text(latest))};
  }
  for (const Generation& it : generations) {
    ranges += fmt::format("{}{} to {}", ranges.empty() ? "" : ", ", number_of(it.start.offset),
                          number_of(it.end.offset));
  }
  return Error{fmt::format("offset {} is out of range: this AOF covers {}",
                           number_of(*limit.offset), ranges)};
}

class AofExport final : public Tool {
 public:
  void declare(Options& options) override {
    options.positional("DIR", folder_, "A node's `dir`, or its AOF's folder. It is only read.");
    options.positional("FILE", path_, "The snapshot to write.");
    options.add({"--at", "TIME", "2027-01-15T08:00:00Z, Unix seconds or ms, or '5m ago'.",
                 [this](const std::string& value) {
                   time_ = value;
                   return Status{};
                 }});
    options.integer("--at-offset", offset_, 0, INT64_MAX,
                    "Stops just before the command that `aof show` prints at this offset.");
    options.integer("--databases", databases_, 1, 65536, "At least the node's `databases`.");
    options.examples(R"(  mayflyctl aof export /var/lib/mayfly before.rdb --at '5m ago'
  mayflyctl aof export /var/lib/mayfly before.rdb --at-offset 48211
  mayflyctl aof export /var/lib/mayfly latest.rdb)");
  }

  Outcome run(Console& console) override {
    const UnixTime now = SystemClock{}.now();
    ReplayLimit limit;
    if (offset_ >= 0) limit.offset = Offset{offset_};
    if (time_) {
      if (limit.offset) return {Exit::usage, {"give --at or --at-offset, not both"}};
      const auto time = parse_moment(*time_, now);
      if (!time) return {Exit::usage, time.error()};
      limit.time = *time;
    }
    const AofFolder aof = open_aof(folder_);
    if (!aof.outcome.ok()) return aof.outcome;
    if (aof.damage) {
      // The end of a damaged AOF is not the last write, so it must not pass for the latest state.
      const bool asks_for_earlier =
          limit.offset || (limit.time && *limit.time < aof.journal->current()->written_at);
      if (!asks_for_earlier) return damage_outcome(aof);
      warn_of_aof(aof.damage->message);
    }
    const auto generation = generation_for(aof.journal->generations(), limit, now);
    if (!generation) return {Exit::usage, generation.error()};
    std::error_code ignored;
    const auto absolute_path = std::filesystem::absolute(path_, ignored);
    if (std::filesystem::weakly_canonical(absolute_path, ignored).parent_path() == aof.path) {
      return {Exit::refused, {shown(path_) + " is inside the AOF's own folder"}};
    }
    auto out = NewFile::create(path_);
    if (!out) return out.error();
    const SnapshotFile file{(*out)->file(), shown(path_)};
    const Replayed replayed =
        export_generation(*aof.journal, **generation, limit, databases_, std::move(*out));
    return replayed.outcome.ok() ? report(file, replayed, console) : replayed.outcome;
  }

 private:
  Outcome report(const SnapshotFile& file, const Replayed& replayed, Console& console) const {
    KeyCounter counter;
    const Reading reading = file.read(counter, "Verifying");
    if (!reading.outcome.ok()) return reading.outcome;
    console.line("Wrote {} to {} ({}), as of {}, offset {}.", counted(counter.keys(), "key"),
                 file.name(), human_bytes(file.size()), utc_text(replayed.time),
                 number_of(replayed.offset));
    console.json({{"file", path_},
                  {"bytes", file.size()},
                  {"keys", counter.keys()},
                  {"libraries", reading.metadata.functions.size()},
                  {"time_ms", unix_ms(replayed.time)},
                  {"offset", number_of(replayed.offset)}});
    return Exit::ok;
  }

  std::string folder_;
  std::string path_;
  std::optional<std::string> time_;  // Optional, so that an empty argument is an error.
  std::int64_t offset_ = -1;
  std::int64_t databases_ = 256;
};

}  // namespace

std::unique_ptr<Tool> make_aof_export() { return std::make_unique<AofExport>(); }

}  // namespace mayfly::ctl
