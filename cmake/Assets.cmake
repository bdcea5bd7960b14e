# The dashboard's files, compiled into the server as `dashboard_files()`.

file(GLOB dashboard_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/server/http/dashboard/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${dashboard_files})

set(dashboard_rows "")
foreach(path IN LISTS dashboard_files)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND dashboard_rows "{\"${name}\", R\"dashboard(${text})dashboard\"},\n")
endforeach()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/dashboard_files.cpp @ONLY CONTENT [[
#include "server/http/dashboard_files.h"

std::span<const mayfly::DashboardFile> mayfly::dashboard_files() {
  static constexpr DashboardFile kFiles[] = {@dashboard_rows@};
  return kFiles;
}
]])
target_sources(mayfly_server PRIVATE ${PROJECT_BINARY_DIR}/dashboard_files.cpp)
