#include "server/info.h"

#include <fmt/core.h>

#include <array>

#include "common/text.h"

namespace mayfly {
namespace {

constexpr std::array<std::string_view, Info::kSections> kTitles{
    "Server", "Clients", "Memory",       "Persistence", "Stats",        "Replication", "Failover",
    "CPU",    "Modules", "Commandstats", "Errorstats",  "Latencystats", "Cluster",     "Keyspace"};

}  // namespace

Info::Info(Args names) {
  for (std::size_t i = 0; i < kSections; ++i) {
    const auto section = static_cast<Section>(i);
    const bool by_default = section != Section::commandstats && section != Section::latencystats;
    wanted_[i] = names.empty() && by_default;
    for (const auto name : names) {
      if (equals_ignoring_case(name, kTitles[i]) || equals_ignoring_case(name, "all") ||
          equals_ignoring_case(name, "everything") ||
          (by_default && equals_ignoring_case(name, "default"))) {
        wanted_[i] = true;
      }
    }
  }
}

std::string Info::text() const {
  std::string text;
  for (std::size_t i = 0; i < kSections; ++i) {
    if (!wanted_[i]) continue;
    text += fmt::format("{}# {}\r\n", text.empty() ? "" : "\r\n", kTitles[i]);
    for (const Field& field : fields_) {
      if (field.section != static_cast<Section>(i)) continue;
      text.append(field.name).append(":").append(field.value).append("\r\n");
    }
  }
  return text;
}

void Info::Writer::gauge(std::string_view name, double value, int decimals) {
  add(Kind::gauge, name, fmt::format("{:.{}f}", value, decimals));
}

void Info::Writer::bytes(std::string_view name, std::size_t value) {
  gauge(name, value);
  text(fmt::format("{}_human", name), human_bytes(value));
}

void Info::Writer::add(Kind kind, std::string_view name, std::string_view value) {
  if (!*this) return;
  info_.fields_.push_back(
      {section_, kind, printable(name, name.size()), printable(value, value.size())});
}

}  // namespace mayfly
