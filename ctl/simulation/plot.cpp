#include "ctl/simulation/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/text.h"

namespace mayfly::ctl {
namespace {

// Places points in a unit square, whose top is a round miss ratio.
class Axes {
 public:
  static constexpr int kDivisions = 4;

  explicit Axes(const Curves& curves) : sizes_{curves.sizes} {
    double highest = 0;
    for (const auto& curve : curves.curves) {
      highest = std::max(highest, std::ranges::max(curve.miss_ratios));
    }
    constexpr double kTops[] = {0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8, 1};
    top_ = *std::ranges::lower_bound(kTops, highest);
  }

  double x(std::size_t i) const {
    const auto above_least = [this](std::int64_t size) {
      return std::log(static_cast<double>(size) / static_cast<double>(sizes_.front()));
    };
    return sizes_.size() == 1 ? 0.5 : above_least(sizes_[i]) / above_least(sizes_.back());
  }
  double y(double miss_ratio) const { return 1 - miss_ratio / top_; }

  std::string x_label(std::size_t i) const {
    return human_bytes(static_cast<std::size_t>(sizes_[i]));
  }
  std::string y_label(int division) const {
    return fmt::format("{:g}%", 100 * top_ * (kDivisions - division) / kDivisions);
  }

 private:
  const std::vector<std::int64_t>& sizes_;
  double top_;
};

std::string xml_text(std::string_view bytes) {
  std::string text;
  for (const char letter : printable(bytes, 80)) {
    const bool is_markup = letter == '<' || letter == '>' || letter == '&';
    text += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return text;
}

}  // namespace

// Each curve has its own column beside a size, so that close values do not hide each other.
std::string terminal_plot(const Curves& curves) {
  constexpr int kRowsPerDivision = 4;
  constexpr int kRows = Axes::kDivisions * kRowsPerDivision;
  constexpr int kColumns = 60;
  constexpr std::size_t kLabel = 8;
  const Axes axes{curves};
  const std::size_t width = kColumns + std::max(kLabel, curves.curves.size());
  const auto column = [&](std::size_t i) { return static_cast<std::size_t>(axes.x(i) * kColumns); };

  std::vector<std::string> rows(kRows + 1, std::string(width, ' '));
  std::string legend;
  for (std::size_t c = 0; c < curves.curves.size(); ++c) {
    const auto& [policy, ratios] = curves.curves[c];
    const auto mark = static_cast<char>('a' + c);
    legend += fmt::format("  {}: {}", mark, policy);
    for (std::size_t i = 0; i < ratios.size(); ++i) {
      rows[static_cast<std::size_t>(std::lround(axes.y(ratios[i]) * kRows))][column(i) + c] = mark;
    }
  }
  std::string text;
  for (int row = 0; row <= kRows; ++row) {
    std::string& cells = rows[static_cast<std::size_t>(row)];
    cells.erase(cells.find_last_not_of(' ') + 1);
    const auto label = row % kRowsPerDivision == 0 ? axes.y_label(row / kRowsPerDivision) : "";
    text += fmt::format("{:>6} |{}\n", label, cells);
  }
  std::string labels;
  for (std::size_t i = 0; i < curves.sizes.size(); ++i) {
    if (!labels.empty() && labels.size() >= column(i)) continue;
    labels.resize(column(i), ' ');
    labels += axes.x_label(i);
  }
  return text + fmt::format("{0:7}+{0:-<{1}}\n{0:8}{2}\n{0:6}{3}", "", width, labels, legend);
}

std::string svg_plot(const Curves& curves, std::string_view title) {
  constexpr double kLeft = 64;
  constexpr double kTop = 48;
  constexpr double kWidth = 520;
  constexpr double kHeight = 300;
  constexpr std::string_view kColours[] = {"#555555", "#0072b2", "#d55e00",
                                           "#009e73", "#cc79a7", "#e69f00"};
  const Axes axes{curves};
  std::string svg =
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 410" font-family="sans-serif" )"
      R"(font-size="13"><rect width="760" height="410" fill="white"/>)"
      "\n";
  const auto write = [&svg](double x, double y, std::string_view anchor, std::string_view text) {
    svg += fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>\n", x, y,
                       anchor, xml_text(text));
  };
  const auto draw = [&svg](std::string_view points, std::string_view colour, int width) {
    svg += fmt::format(
        "<polyline points=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"{}\" "
        "stroke-linecap=\"round\"/>\n",
        points, colour, width);
  };

  write(kLeft, kTop - 22, "start", fmt::format("Miss ratio: {}", title));
  write(kLeft + kWidth / 2, kTop + kHeight + 46, "middle", "maxmemory");
  for (int division = 0; division <= Axes::kDivisions; ++division) {
    const double y = kTop + kHeight * division / Axes::kDivisions;
    draw(fmt::format("{},{} {},{}", kLeft, y, kLeft + kWidth, y), "#dddddd", 1);
    write(kLeft - 8, y + 4, "end", axes.y_label(division));
  }
  for (std::size_t i = 0; i < curves.sizes.size(); ++i) {
    write(kLeft + kWidth * axes.x(i), kTop + kHeight + 22, "middle", axes.x_label(i));
  }
  for (std::size_t c = 0; c < curves.curves.size(); ++c) {
    const auto& [policy, ratios] = curves.curves[c];
    const auto colour = kColours[c % std::size(kColours)];
    std::vector<std::string> points;
    for (std::size_t i = 0; i < ratios.size(); ++i) {
      points.push_back(fmt::format("{:.1f},{:.1f}", kLeft + kWidth * axes.x(i),
                                   kTop + kHeight * axes.y(ratios[i])));
      draw(fmt::format("{0} {0}", points.back()), colour, 6);
    }
    draw(fmt::format("{}", fmt::join(points, " ")), colour, 2);
    const double y = kTop + 22 * static_cast<double>(c);
    draw(fmt::format("{0},{2} {1},{2}", kLeft + kWidth + 24, kLeft + kWidth + 44, y), colour, 3);
    write(kLeft + kWidth + 52, y + 4, "start", policy);
  }
  return svg + "</svg>\n";
}

}  // namespace mayfly::ctl
