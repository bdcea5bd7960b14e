// Miss ratio against memory, drawn for a terminal or as SVG.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mayfly::ctl {

struct Curves {
  struct Curve {
    std::string policy;
    std::vector<double> miss_ratios;  // One for each size.
  };

  std::vector<std::int64_t> sizes;  // Rising, and drawn on a logarithmic scale.
  std::vector<Curve> curves;
};

std::string terminal_plot(const Curves& curves);
// The title may be any bytes.
std::string svg_plot(const Curves& curves, std::string_view title);

}  // namespace mayfly::ctl
