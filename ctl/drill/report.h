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

// At least one run of one drill.
struct Series {
  const Drill* drill = nullptr;
  std::vector<Run> runs;

  bool passed() const;
  Moment median_downtime() const;
  Moment worst_downtime() const;
  // One that broke a promise, if any did, and of those the one with the most downtime.
  const Run& worst() const;
};

struct Report {
  UnixTime began;
  std::string group;  // "local" or "compose"
  std::string ack;    // The group's `replication-ack`.
  bool secure = false;
  std::vector<Series> series;

  bool passed() const;
  // Such as "A local group, with async replication".
  std::string setting() const;
};

void print_run(Console& console, const Run& run);
// The summary's headings, as a Table takes them, and one series' cells.
std::vector<std::string> summary_headings();
std::vector<std::string> summary_cells(const Series& series);

Json json_of(const Report& report);
// It needs no other file, and has no script.
std::string html_of(const Report& report);

}  // namespace mayfly::ctl::drill
