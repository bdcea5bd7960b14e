#include "store/policy/recent_uses.h"

#include <cstring>
#include <utility>

#include "store/keyspace.h"

namespace mayfly {
namespace {

// A report is a run of these, little-endian, each followed by its key.
struct Use {
  std::uint32_t db;
  std::uint16_t key_size;
  std::uint8_t has_frequency;
  std::uint8_t frequency;
};
static_assert(sizeof(Use) == 8);

}  // namespace

std::string RecentUses::take_report(std::size_t next_limit) {
  limit_ = next_limit;
  return std::exchange(report_, {});
}

Status RecentUses::apply_report(std::string_view report) {
  const Error cut_short{"the report of recent uses is cut short"};
  while (!report.empty()) {
    Use use{};
    if (report.size() < sizeof use) return cut_short;
    std::memcpy(&use, report.data(), sizeof use);
    const auto key = report.substr(sizeof use, use.key_size);
    if (key.size() < use.key_size) return cut_short;
    report.remove_prefix(sizeof use + key.size());

    if (use.db >= keyspace_.database_count()) continue;
    Table& table = keyspace_.database(use.db).table();
    EntryRef* ref = table.find(table.hash(key), key);
    if (ref == nullptr) continue;
    AccessHistory history{.idle_seconds = 0};
    if (use.has_frequency != 0) history.frequency = use.frequency;
    ref->set_policy_bits(keyspace_.policy().restore(history));
  }
  return {};
}

void RecentUses::append(DbIndex db, std::string_view key, PolicyBits policy_bits) {
  if (key.size() > UINT16_MAX) return;
  const auto frequency = keyspace_.policy().history(policy_bits).frequency;
  const Use use{db, static_cast<std::uint16_t>(key.size()), frequency.has_value(),
                frequency.value_or(0)};
  report_.append(reinterpret_cast<const char*>(&use), sizeof use).append(key);
}

}  // namespace mayfly
