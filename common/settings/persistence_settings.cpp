#include "common/settings/persistence_settings.h"

#include <fmt/core.h>

#include "common/numbers.h"
#include "common/settings/bindings.h"

namespace mayfly {

using namespace setting;

namespace {

constexpr Choice<AppendFsync> kFsyncModes[] = {
    {"everysec", AppendFsync::everysec}, {"always", AppendFsync::always}, {"no", AppendFsync::no}};

Binding save_points(std::vector<SavePoint>& field) {
  return {.set = [&field](Words words) -> Status {
            field.clear();
            for (; words.size() >= 2; words = words.subspan(2)) {
              const auto after = parse_integer(words[0]).value_or(0);
              const auto changes = parse_integer(words[1]).value_or(-1);
              if (after < 1 || after > INT32_MAX || changes < 0) break;
              field.push_back({std::chrono::seconds{after}, changes});
            }
            return words.empty() ? Status{} : Error{"Invalid save parameters"};
          },
          .get =
              [&field] {
                std::vector<std::string> points;
                for (const auto& [after, changes] : field) {
                  points.push_back(fmt::format("{} {}", after.count(), changes));
                }
                return joined(points);
              },
          .accepts = "pairs of seconds and changes",
          .shape = Binding::Shape::additive};
}

Binding duration(std::chrono::seconds& field) {
  Binding binding = seconds(field);
  binding.set = [set = std::move(binding.set)](Words words) -> Status {
    constexpr Unit kUnits[] = {{"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86'400}};
    const auto amount = parse_amount(words[0], kUnits);
    if (!amount) return Error{"argument must be a duration, such as 90s, 30m, 12h or 7d"};
    return set(std::vector{std::to_string(*amount)});
  };
  binding.accepts = "seconds, or a duration such as 30m, 12h or 7d";
  return binding;
}

}  // namespace

void add_persistence_settings(SettingTable& table, PersistenceSettings& persistence) {
  table.area("Snapshots");
  table.add(
      {.name = "save",
       .value = save_points(persistence.save),
       .summary =
           "Saves once that many seconds have passed with that many changes; `\"\"` for never."});
  table.add(
      {.name = "dbfilename",
       .value = file_name(persistence.dbfilename, "dbfilename can't be a path, just a filename"),
       .change = Change::at_start_for_safety,
       .summary = "The snapshot's name in `dir`."});
  table.add({.name = "stop-writes-on-bgsave-error",
             .value = yes_no(persistence.stop_writes_on_bgsave_error),
             .summary = "Refuses writes while there are save points and the last save failed."});
  table.add({.name = "snapshot-keep",
             .value = integer(persistence.snapshot_keep),
             .summary = "How many replaced snapshots stay, under dated names."});
  table.add({.name = "set-aside-keep",
             .value = integer(persistence.set_aside_keep),
             .summary = "How many snapshots stay of data that a full sync or a start would have "
                        "destroyed. With 0 the node only warns."});

  table.area("The AOF");
  table.add({.name = "appendonly",
             .value = yes_no(persistence.appendonly),
             .summary = "Logs every write to disk before it is acknowledged."});
  table.add({.name = "appenddirname",
             .value = file_name(persistence.appenddirname,
                                "appenddirname can't be a path, just a dirname"),
             .change = Change::at_start,
             .summary = "The AOF's folder in `dir`."});
  table.add(
      {.name = "appendfilename",
       .value =
           file_name(persistence.appendfilename, "appendfilename can't be a path, just a filename"),
       .change = Change::at_start,
       .summary = "The name of an AOF of Redis to load. It also tells apart the AOFs of nodes "
                  "that share `dir`."});
  table.add(
      {.name = "aof-load-truncated",
       .value = yes_no(persistence.aof_load_truncated),
       .summary = "Whether an AOF of Redis that ends inside a command is loaded without it."});
  table.add(
      {.name = "appendfsync",
       .value = one_of(persistence.appendfsync, kFsyncModes),
       .summary =
           "When the AOF is synced: each second, before each reply, or when the system chooses."});
  table.add({.name = "auto-aof-rewrite-percentage",
             .value = integer(persistence.auto_aof_rewrite_percentage),
             .summary = "Rewrites the AOF once it has grown by this share since the last rewrite; "
                        "0 for never."});
  table.add({.name = "auto-aof-rewrite-min-size",
             .value = bytes(persistence.auto_aof_rewrite_min_size),
             .summary = "A smaller AOF is not rewritten automatically."});
  table.add(
      {.name = "aof-history",
       .value = duration(persistence.aof_history),
       .summary = "How far back older parts of the AOF are kept, for point-in-time restore."});
  table.add({.name = "aof-flush-history",
             .value = duration(persistence.aof_flush_history),
             .summary = "How long after a FLUSHALL or FLUSHDB the part of the AOF that holds it is "
                        "kept, for `mayflyctl undo-flush`."});
}

}  // namespace mayfly
