// The files of server/http/dashboard/, which cmake/Assets.cmake compiles in.
#pragma once

#include <span>
#include <string_view>

namespace mayfly {

struct DashboardFile {
  std::string_view name;
  std::string_view text;
};

std::span<const DashboardFile> dashboard_files();

}  // namespace mayfly
