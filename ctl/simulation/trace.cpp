#include "ctl/simulation/trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "ctl/simulation/columns.h"
#include "ctl/simulation/monitor_line.h"
#include "ctl/simulation/trace_builder.h"

namespace mayfly::ctl {
namespace {

constexpr std::size_t kLongestLine = std::size_t{64} << 20;
// The format is told from this many lines.
constexpr std::size_t kFirstLines = 20;

// The lines of a file that are not blank, whichever of LF, CRLF and CR ends them.
class Lines {
 public:
  explicit Lines(std::istream& input) : input_{input} {}

  // The view lasts until the next call.
  std::optional<std::string_view> next() {
    while (true) {
      if (rest_.empty()) {
        if (!input_.getline(buffer_.get(), kLongestLine)) return std::nullopt;
        rest_ = {buffer_.get(), static_cast<std::size_t>(input_.gcount()) - (input_.eof() ? 0 : 1)};
      }
      ++number_;
      const std::size_t end = rest_.find('\r');
      const std::string_view line = trimmed(rest_.substr(0, end));
      unended_ = input_.eof() && end == rest_.npos;
      rest_.remove_prefix(end == rest_.npos ? rest_.size() : end + 1);
      if (line.find_first_not_of(" \t") != line.npos) return line;
    }
  }

  std::uint64_t number() const { return number_; }
  // Whether the file stops in the middle of the last line that was given.
  bool unended() const { return unended_; }

  Status status() const {
    if (input_.bad()) return Error{"it cannot be read"};
    if (!input_.eof()) return Error{fmt::format("line {}: longer than 64 MB", number_ + 1)};
    return {};
  }

 private:
  std::istream& input_;
  std::unique_ptr<char[]> buffer_ = std::make_unique_for_overwrite<char[]>(kLongestLine);
  std::string_view rest_;
  std::uint64_t number_ = 0;
  bool unended_ = false;
};

class TraceReader {
 public:
  TraceReader(std::istream& input, const TraceOptions& options)
      : lines_{input}, options_{options} {}

  Result<Trace> read() {
    std::vector<std::string> first;
    std::vector<std::uint64_t> numbers;
    bool unended = false;
    while (first.size() < kFirstLines) {
      const auto line = lines_.next();
      if (!line) break;
      if (line->find('\0') != line->npos) return at(lines_.number(), Error{std::string{kNotText}});
      first.emplace_back(*line);
      numbers.push_back(lines_.number());
      unended = lines_.unended();
    }
    const auto heading = choose_format(first);
    if (!heading) return heading.error();
    for (std::size_t i = *heading; i < first.size() && !trace_.cut_short; ++i) {
      const Status added = add(first[i], unended && i + 1 == first.size());
      if (!added) return at(numbers[i], added.error());
    }
    while (!trace_.cut_short) {
      const auto line = lines_.next();
      if (!line) break;
      if (const Status added = add(*line, lines_.unended()); !added)
        return at(lines_.number(), added.error());
    }
    if (const Status ended = lines_.status(); !ended && !trace_.cut_short) return ended.error();
    if (trace_.reads == 0) return Error{"it has no reads, so there is no miss ratio"};
    return std::move(trace_);
  }

 private:
  static constexpr std::string_view kNotText =
      "not text; if it is compressed or UTF-16, save it as plain UTF-8";

  static Error at(std::uint64_t line, const Error& error) {
    return Error{fmt::format("line {}: {}", line, error.message)};
  }

  // Returns how many of the lines are a heading, such as the OK that `redis-cli monitor` prints.
  Result<std::size_t> choose_format(std::span<const std::string> first) {
    const auto monitored = std::ranges::find_if(first, is_monitor_line);
    std::size_t heading = 0;
    if (options_.format ? options_.format == TraceFormat::monitor : monitored != first.end()) {
      trace_.format = TraceFormat::monitor;
      if (monitored != first.end()) heading = static_cast<std::size_t>(monitored - first.begin());
    } else if (options_.format != TraceFormat::keys) {
      const auto found = Columns::detect(first);
      if (found) columns_ = *found;
      if (!columns_ && options_.format) columns_ = Columns::twitter();
      if (!columns_ && !found) return found.error();
      if (columns_) heading = columns_->heading_lines();
      if (columns_ && !columns_->has_only_keys()) trace_.format = TraceFormat::twitter;
    }
    const bool has_sizes = columns_ && columns_->has_value_sizes();
    builder_.emplace(trace_, has_sizes ? std::nullopt : std::optional{options_.value_size});
    return heading;
  }

  Status add(std::string_view line, bool unended) {
    trace_.cut_short = trace_.requests.size() >= options_.most_requests;
    if (trace_.cut_short) return {};
    Status added = add_in_format(line);
    return unended && !trace_.requests.empty() ? Status{} : added;
  }

  Status add_in_format(std::string_view line) {
    if (trace_.format == TraceFormat::monitor) return add_monitor_line(line, *builder_);
    if (line.find('\0') != line.npos) return Error{std::string{kNotText}};
    if (columns_) return columns_->add_row(line, trace_.requests.size(), *builder_);
    line.remove_prefix(line.find_first_not_of(" \t"));
    builder_->set_time(Milliseconds{trace_.requests.size()});
    builder_->add(TraceRequest::Kind::read,
                  unquoted(line.substr(0, line.find_last_not_of(" \t") + 1)));
    return {};
  }

  Lines lines_;
  const TraceOptions& options_;
  Trace trace_;
  std::optional<Columns> columns_;
  std::optional<TraceBuilder> builder_;
};

}  // namespace

Result<Trace> read_trace(std::istream& input, const TraceOptions& options) {
  return TraceReader{input, options}.read();
}

}  // namespace mayfly::ctl
