// The results of some runs of some drills, as text, JSON and a page.
#pragma once

#include <string>
#include <vector>

#include "ctl/cli/console.h"
#include "ctl/drill/drills.h"

namespace mayfly::ctl::drill {

struct Run {
  History history;
  Verdict verdict;
  std::vector<std::string> logs;  // By node, if a promise was broken.
};

// The runs of one drill. There is always at least one.
struct Series {
  const Drill* drill = nullptr;
  std::vector<Run> runs;

  bool passed() const;
  Moment median_downtime() const;
  Moment worst_downtime() const;
  // The run with the most downtime among those that broke a promise, or among all if none did.
  const Run& worst() const;
};

struct Report {
  UnixTime began;
  std::string group;  // "local" or "compose"
  std::string ack;    // The group's `replication-ack`.
  bool secure = false;
  std::vector<Series> series;

  bool passed() const;
  std::uint64_t lost_writes() const;
  // The outcome in a line. Lost writes are named even where async replication allows them.
  std::string headline() const;
  // Such as "A local group, with async replication".
  std::string setting() const;
};

void print_run(Console& console, const Run& run);
// The summary's headings, as a Table takes them, and one series' cells.
std::vector<std::string> summary_headings();
std::vector<std::string> summary_cells(const Series& series);

json::object json_of(const Report& report);
// The page needs no other file, and has no script.
std::string html_of(const Report& report);

}  // namespace mayfly::ctl::drill
