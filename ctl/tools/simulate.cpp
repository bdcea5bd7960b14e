// `simulate`: the miss ratio of each policy against memory, on a trace of the user's.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <boost/json/value.hpp>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "common/memory.h"
#include "common/settings/config.h"
#include "common/text.h"
#include "ctl/cli/tool.h"
#include "ctl/simulation/plot.h"
#include "ctl/simulation/trial.h"

namespace mayfly::ctl {
namespace {

constexpr std::int64_t kLeastMemory = 16 << 10;
constexpr std::size_t kMostCurves = 16;

// Round sizes that double, up to about what the whole trace needs.
std::vector<std::int64_t> sizes_for(const Trace& trace) {
  constexpr std::uint64_t kOverheadPerKey = 40;
  constexpr int kSizes = 7;
  const std::uint64_t all = trace.bytes + trace.key_sizes.size() * kOverheadPerKey;
  auto size = static_cast<std::int64_t>(std::bit_floor(std::min(all, system_memory_bytes() / 4)));
  std::vector<std::int64_t> sizes{kLeastMemory};
  if (size >= kLeastMemory) sizes.clear();
  for (; size >= kLeastMemory && sizes.size() < kSizes; size /= 2)
    sizes.insert(sizes.begin(), size);
  return sizes;
}

// That is how a table looks if its layout was not recognised, so that a row's time is in its key.
void warn_if_nothing_repeats(const Trace& trace) {
  constexpr std::size_t kFewestRequests = 100;
  const std::size_t requests = trace.requests.size();
  if (requests < kFewestRequests || trace.key_sizes.size() < requests - requests / 20) return;
  fmt::print(stderr,
             "mayflyctl: warning: nearly every request has a key of its own. If the lines hold "
             "more than a key, separate their columns with commas, and name each in a header\n");
}

class Simulate final : public Tool {
 public:
  void declare(Options& options) override {
    options.positional("TRACE", path_, "A file, or - for standard input.");
    options.text("--format", "FORMAT", format_, "The trace's format, if its first lines mislead.")
        .choices = {std::begin(kTraceFormats), std::end(kTraceFormats)};
    options.texts("--policy", "NAME", policies_,
                  "A policy to try; by default, three allkeys ones.");
    options.texts("--memory", "SIZE", sizes_,
                  "A maxmemory to try, such as 64mb; by default, seven.");
    options.texts("--set", "NAME=VALUE", settings_,
                  "Another setting, such as maxmemory-samples=10.");
    options.integer("--value-size", value_size_, 0, 512 << 20,
                    "Bytes, where the trace gives none.");
    options.integer("--limit", limit_, 1, 200'000'000, "The most requests to replay.");
    options.text("--svg", "FILE", svg_, "Also draws the plot there.");
    options.examples(
        "  timeout 60 redis-cli monitor > traffic.txt; mayflyctl simulate traffic.txt\n"
        "  xzcat keys.txt.xz | mayflyctl simulate - --memory 1mb --memory 4mb --svg plot.svg");
  }

  Outcome run(Console& console) override {
    if (Status understood = understand(); !understood) return {Exit::usage, understood.error()};
    const auto trace = read();
    if (!trace) return Error{fmt::format("{}: {}", shown(path_), trace.error().message)};
    if (curves_.sizes.empty()) curves_.sizes = sizes_for(*trace);
    const std::string_view format = kTraceFormats[static_cast<int>(trace->format)];
    console.line("{} of {} in {}, read as '{}'{}\n", counted(trace->reads, "read"),
                 counted(trace->key_sizes.size(), "key"),
                 counted(trace->requests.size(), "request"), format,
                 trace->cut_short ? "; the rest is past --limit" : "");
    console.flush();
    warn_if_nothing_repeats(*trace);
    replay(*trace);
    console.table(table());
    console.line("\n{}", terminal_plot(curves_));
    if (Status drawn = draw(); !drawn) return drawn.error();
    console.json({{"format", format},
                  {"requests", trace->requests.size()},
                  {"reads", trace->reads},
                  {"keys", trace->key_sizes.size()},
                  {"cut_short", trace->cut_short},
                  {"results", results()}});
    return Exit::ok;
  }

 private:
  Status set(std::string_view name, std::string_view value) {
    const std::string_view change[] = {name, value};
    const Status changed = config_set(config_, change);
    if (changed) return {};
    const std::string& reply = changed.error().message;
    const auto reason = reply.find(") - ");
    return Error{fmt::format("{} {}: {}", shown(name), shown(value),
                             printable(reply.substr(reason == reply.npos ? 4 : reason + 4), 400))};
  }

  Status understand() {
    const EvictionSettings& eviction = config_.settings.eviction;
    config_.settings.eviction.miss_ratio_curve = false;
    if (policies_.empty()) policies_ = {"allkeys-lru", "allkeys-lfu", "allkeys-adaptive"};
    if (std::max(policies_.size(), sizes_.size()) > kMostCurves) {
      return Error{fmt::format("at most {} policies and {} sizes", kMostCurves, kMostCurves)};
    }
    for (const std::string_view setting : settings_) {
      const auto equals = setting.find('=');
      if (equals == setting.npos) return Error{"--set takes NAME=VALUE"};
      if (const auto name = lower_case(setting.substr(0, equals));
          name == "maxmemory" || name == "maxmemory-policy") {
        return Error{fmt::format("--set cannot change {}: use --memory and --policy", name)};
      }
      if (auto status = set(setting.substr(0, equals), setting.substr(equals + 1)); !status)
        return status;
    }
    for (const std::string& policy : policies_) {
      if (auto status = set("maxmemory-policy", policy); !status) return status;
      trials_.push_back(eviction);
    }
    for (const std::string& size : sizes_) {
      if (auto status = set("maxmemory", size); !status) return status;
      if (eviction.maxmemory < kLeastMemory ||
          std::cmp_greater(eviction.maxmemory, system_memory_bytes() / 2)) {
        return Error{
            "--memory must be from 16kb to half of this machine's, since it is really used"};
      }
      curves_.sizes.push_back(eviction.maxmemory);
    }
    std::ranges::sort(curves_.sizes);
    curves_.sizes.erase(std::ranges::unique(curves_.sizes).begin(), curves_.sizes.end());
    return {};
  }

  Result<Trace> read() const {
    std::ifstream file{path_ == "-" ? "/dev/stdin" : path_, std::ios::binary};
    if (!file) return Error{std::strerror(errno)};
    TraceOptions options{.value_size = static_cast<std::uint32_t>(value_size_),
                         .most_requests = static_cast<std::size_t>(limit_)};
    if (const auto* named = std::ranges::find(kTraceFormats, format_);
        named != std::end(kTraceFormats)) {
      options.format = static_cast<TraceFormat>(named - kTraceFormats);
    }
    return read_trace(file, options);
  }

  void replay(const Trace& trace) {
    curves_.curves.push_back({"exact-lru"});
    for (const std::int64_t size : curves_.sizes) {
      curves_.curves.back().miss_ratios.push_back(exact_lru_miss_ratio(trace, size));
    }
    for (EvictionSettings trial : trials_) {
      curves_.curves.push_back({std::string{name_of(trial.policy)}});
      for (const std::int64_t size : curves_.sizes) {
        trial.maxmemory = size;
        curves_.curves.back().miss_ratios.push_back(miss_ratio(trace, trial));
      }
    }
  }

  Table table() const {
    std::vector<std::string> headings{">maxmemory"};
    for (const auto& curve : curves_.curves) headings.push_back('>' + curve.policy);
    Table table{std::move(headings)};
    for (std::size_t i = 0; i < curves_.sizes.size(); ++i) {
      std::vector<std::string> cells{human_bytes(static_cast<std::size_t>(curves_.sizes[i]))};
      for (const auto& curve : curves_.curves) {
        cells.push_back(fmt::format("{:.2f}%", 100 * curve.miss_ratios[i]));
      }
      table.add(std::move(cells));
    }
    return table;
  }

  json::array results() const {
    json::array results;
    for (const auto& [policy, ratios] : curves_.curves) {
      for (std::size_t i = 0; i < ratios.size(); ++i) {
        results.push_back(json::object{
            {"policy", policy}, {"maxmemory", curves_.sizes[i]}, {"miss_ratio", ratios[i]}});
      }
    }
    return results;
  }

  Status draw() const {
    if (svg_.empty()) return {};
    std::error_code absent;
    if (std::filesystem::equivalent(svg_, path_, absent))
      return Error{"--svg names the trace itself"};
    const std::string name = path_ == "-" ? "standard input" : path_.substr(path_.rfind('/') + 1);
    std::ofstream file{svg_};
    if (file << svg_plot(curves_, name) << std::flush) return {};
    return Error{fmt::format("cannot write {}: {}", shown(svg_), std::strerror(errno))};
  }

  std::string path_;
  std::string format_;
  std::string svg_;
  Options::Words policies_;
  Options::Words sizes_;
  Options::Words settings_;
  std::int64_t value_size_ = 200;
  std::int64_t limit_ = 10'000'000;
  Config config_;
  std::vector<EvictionSettings> trials_;
  Curves curves_;
};

}  // namespace

std::unique_ptr<Tool> make_simulate() { return std::make_unique<Simulate>(); }

}  // namespace mayfly::ctl
