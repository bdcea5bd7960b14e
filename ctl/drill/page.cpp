// A report as one HTML page: a summary, and for each drill a chart and timeline of its worst run.

#include <algorithm>

#include "common/version.h"
#include "ctl/drill/report.h"

namespace mayfly::ctl::drill {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><title>mayfly drills</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2330; --soft: #626d7e;
  --rule: #e2e6ec; --good: #11805a; --bad: #cf3440; --primary: #2563d9; --replica: #a9c4f2;
  --unlinked: #ecbb4f; --no-lease: #a563d6; --unreachable: #d6dae1; }
@media (prefers-color-scheme: dark) { :root { --page: #11151b; --card: #1a2029; --ink: #e5e9f0;
  --soft: #96a1b3; --rule: #2b3441; --good: #46c796; --bad: #ff7079; --primary: #5f9bff;
  --replica: #31507f; --unlinked: #b98d2c; --unreachable: #2d333d; } }
body { margin: 0 auto; padding: 2rem 1rem; max-width: 66rem; background: var(--page);
  color: var(--ink); font: 15px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums; }
h1 { margin: 0; font-size: 1.9rem; } h2 { margin: 0; font-size: 1.25rem; }
p { margin: .2rem 0 1rem; color: var(--soft); } a { color: inherit; font-weight: 600; }
section { margin: 1.25rem 0; padding: 1.25rem; background: var(--card);
  border: 1px solid var(--rule); border-radius: 12px; }
.wide, pre { overflow-x: auto; } pre { font-size: 12px; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: .3rem .6rem; text-align: left; vertical-align: top; }
th { color: var(--soft); font-size: 13px; font-weight: 500; } tr + tr { border-top: 1px solid var(--rule); }
.number { text-align: right; } .number, .wide td, td:first-child { white-space: nowrap; }
.good { color: var(--good); font-weight: 600; } .bad { color: var(--bad); font-weight: 600; }
h2 span { margin-left: .5rem; font-size: .9rem; }
.pair { display: grid; gap: 1rem 2rem; align-items: start; font-size: 14px; overflow-wrap: anywhere;
  grid-template-columns: repeat(auto-fit, minmax(min(22rem, 100%), 1fr)); }
.pair td:first-child { width: 1%; } .inflicted { font-weight: 600; }
svg { display: block; min-width: 44rem; font-size: 12px; } text { fill: var(--soft); }
line { stroke: var(--rule); } line.act { stroke: var(--ink); stroke-dasharray: 3 3; opacity: .6; }
rect, i { fill: currentColor; } .outage { color: var(--bad); opacity: .13; }
.primary { color: var(--primary); } .replica { color: var(--replica); }
.unlinked { color: var(--unlinked); } .no-lease { color: var(--no-lease); }
.unreachable { color: var(--unreachable); } .written { color: var(--good); } .lost { color: var(--bad); }
.key { font-size: 13px; } .key span { margin-right: 1rem; display: inline-block; }
i { display: inline-block; width: .75em; height: .75em; margin-right: .35em; border-radius: 2px;
  background: currentColor; }
</style>
)";

constexpr double kLeft = 80;
constexpr double kPlotWidth = 900;
constexpr double kBarsTop = 22;
constexpr double kBarsHeight = 64;
constexpr double kLane = 22;
constexpr std::size_t kBins = 225;

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const bool special = c == '&' || c == '<' || c == '>' || c == '"' || c == '\'';
    safe += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string{c};
  }
  return safe;
}

std::string_view tone(bool good) { return good ? "good" : "bad"; }

// Acknowledged writes over time, above a lane for each node's state.
class Chart {
 public:
  explicit Chart(const Run& run) : history_{run.history}, verdict_{run.verdict} {}

  std::string draw() {
    const double bottom = lane_top(history_.nodes.size());
    draw_axis(bottom);
    box("outage", x(verdict_.outage.from), x(verdict_.outage.to), kBarsTop, kBarsHeight);
    svg_ +=
        fmt::format(R"(<text x="{:.1f}" y="15" text-anchor="middle">{:.0f} ms</text>)",
                    x((verdict_.outage.from + verdict_.outage.to) / 2), in_ms(verdict_.downtime()));
    draw_writes();
    for (std::size_t node = 0; node < history_.nodes.size(); ++node) draw_lane(node);
    for (const Event& action : history_.actions) {
      svg_ += fmt::format(
          R"(<line class="act" x1="{0:.1f}" x2="{0:.1f}" y1="{1}" y2="{2}"><title>{3}</title></line>)",
          x(action.at), kBarsTop, bottom, escaped(action.text));
    }
    return fmt::format(R"(<div class="wide"><svg viewBox="0 0 1000 {}" role="img" )"
                       R"(aria-label="Writes and the nodes' states over time">{}</svg></div>)",
                       bottom + 22, svg_);
  }

 private:
  double share(Moment at) const {
    return std::min(in_ms(at) / std::max(in_ms(history_.end), 1.0), 1.0);
  }
  double x(Moment at) const { return kLeft + kPlotWidth * share(at); }
  static double lane_top(std::size_t node) {
    return kBarsTop + kBarsHeight + 8 + kLane * static_cast<double>(node);
  }

  void box(std::string_view style, double left, double right, double top, double height) {
    svg_ +=
        fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)",
                    style, left, top, right - left, height);
  }
  void label(double y, std::string_view text) {
    svg_ += fmt::format(R"(<text x="0" y="{}">{}</text>)", y, escaped(text));
  }

  void draw_axis(double bottom) {
    const std::chrono::seconds step{1 + history_.end / 15s};
    for (std::chrono::seconds at{0}; at <= history_.end; at += step) {
      svg_ += fmt::format(R"(<line x1="{0:.1f}" x2="{0:.1f}" y1="{1}" y2="{2}"/>)"
                          R"(<text x="{0:.1f}" y="{3}" text-anchor="middle">{4} s</text>)",
                          x(at), kBarsTop, bottom, bottom + 15, at.count());
    }
  }

  void draw_writes() {
    std::vector<double> all(kBins);
    std::vector<double> lost(kBins);
    for (const Write& write : history_.writes) {
      const auto bin =
          std::min(kBins - 1, static_cast<std::size_t>(share(write.acknowledged) * kBins));
      ++all[bin];
      if (write.lost) ++lost[bin];
    }
    const double scale = kBarsHeight / std::max(std::ranges::max(all), 1.0);
    const auto bar = [&](std::string_view style, std::size_t bin, double count) {
      constexpr double kWidth = kPlotWidth / kBins;
      const double left = kLeft + kWidth * static_cast<double>(bin);
      if (count == 0) return;
      box(style, left, left + kWidth - 1, kBarsTop + kBarsHeight - count * scale, count * scale);
    };
    for (std::size_t bin = 0; bin < kBins; ++bin) {
      bar("written", bin, all[bin]);
      bar("lost", bin, lost[bin]);
    }
    label(kBarsTop + kBarsHeight - 4, "writes");
  }

  void draw_lane(std::size_t node) {
    label(lane_top(node) + 13, history_.nodes[node]);
    Moment until = history_.end;
    for (auto change = history_.states.rbegin(); change != history_.states.rend(); ++change) {
      if (change->node != node) continue;
      box(words_for(change->state).name, x(change->at), x(until), lane_top(node), kLane - 4);
      until = change->at;
    }
  }

  const History& history_;
  const Verdict& verdict_;
  std::string svg_;
};

std::string legend() {
  std::string html = R"(<p class="key">)";
  const auto add = [&](std::string_view name) {
    html += fmt::format(R"(<span><i class="{0}"></i>{0}</span>)", name);
  };
  add("written");
  add("lost");
  for (const StateWords& state : kStateWords) add(state.name);
  return html + "</p>";
}

std::string summary(const Report& report) {
  const std::vector<std::string> headings = summary_headings();
  const auto style = [&](std::size_t i) { return headings[i].starts_with('>') ? "number" : ""; };
  std::string html = R"(<section class="wide"><table><tr>)";
  for (std::size_t i = 0; i < headings.size(); ++i) {
    html += fmt::format(R"(<th class="{}">{})", style(i),
                        headings[i].substr(headings[i].starts_with('>') ? 1 : 0));
  }
  for (const Series& series : report.series) {
    const std::vector<std::string> cells = summary_cells(series);
    html += fmt::format(R"(<tr><td><a href="#{0}">{0}</a>)", cells.front());
    for (std::size_t i = 1; i + 1 < cells.size(); ++i) {
      html += fmt::format(R"(<td class="{}">{})", style(i), cells[i]);
    }
    html += fmt::format(R"(<td class="{}">{})", tone(series.passed()), cells.back());
  }
  return html + "</table></section>\n";
}

std::string section(const Series& series) {
  const Run& run = series.worst();
  std::string html = fmt::format(
      R"(<section id="{0}"><h2>{0}<span class="{1}">{2}</span></h2><p>{3}{4}</p>)",
      series.drill->name, tone(series.passed()), series.passed() ? "passed" : "failed",
      escaped(series.drill->summary),
      series.runs.size() > 1 ? fmt::format(" This is the worst of {} runs.", series.runs.size())
                             : "");
  html += Chart{run}.draw() + legend() + R"(<div class="pair"><table><tr><th colspan="2">Timeline)";
  for (const Event& event : run.verdict.timeline) {
    html +=
        fmt::format(R"(<tr><td class="number">{:.3f} s<td class="{}">{})", in_ms(event.at) / 1000,
                    event.inflicted ? "inflicted" : "", escaped(event.text));
  }
  html += R"(</table><table><tr><th colspan="2">Promises)";
  for (const Promise& promise : run.verdict.promises) {
    html +=
        fmt::format(R"(<tr><td><span class="{}">{}</span> {}<td>{})", tone(promise.kept),
                    promise.kept ? "&check;" : "&cross;", promise.name, escaped(promise.detail));
  }
  html += "</table></div>";
  for (std::size_t i = 0; i < run.logs.size(); ++i) {
    html += fmt::format("<details><summary>The log of {}</summary><pre>{}</pre></details>",
                        escaped(run.history.nodes[i]), escaped(run.logs[i]));
  }
  return html + "</section>\n";
}

}  // namespace

std::string html_of(const Report& report) {
  std::string html{kHead};
  html +=
      fmt::format(R"(<h1>Drills: <span class="{}">{}</span></h1><p>{}. mayfly {}, {}</p>)",
                  tone(report.passed() && report.lost_writes() == 0), escaped(report.headline()),
                  escaped(report.setting()), mayfly_version(), utc_text(report.began));
  html += summary(report);
  for (const Series& series : report.series) html += section(series);
  return html + "</html>\n";
}

}  // namespace mayfly::ctl::drill
