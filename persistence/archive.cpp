#include "persistence/archive.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "common/log.h"

namespace mayfly {
namespace {

std::string archived_name(std::string_view dump_name, std::uint64_t serial, UnixTime time) {
  return fmt::format("{}.{:06}.{:%Y%m%dT%H%M%SZ}", dump_name, serial,
                     fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

// Returns the serial number in `name`, or nothing if `archived_name` could not have made it.
std::optional<std::uint64_t> serial_in(std::string_view name, std::string_view dump_name) {
  constexpr std::string_view kStamp = ".00000000T000000Z";
  if (name.size() <= dump_name.size() + kStamp.size()) return std::nullopt;
  const std::string_view stamp = name.substr(name.size() - kStamp.size());
  const auto fits = [](char pattern, char letter) {
    return pattern == '0' ? letter >= '0' && letter <= '9' : letter == pattern;
  };
  if (!std::equal(kStamp.begin(), kStamp.end(), stamp.begin(), fits)) return std::nullopt;

  std::uint64_t serial = 0;
  std::from_chars(name.data() + dump_name.size() + 1, stamp.data(), serial);
  if (name != fmt::format("{}.{:06}{}", dump_name, serial, stamp)) return std::nullopt;
  return serial;
}

Status copy(Folder& folder, const std::string& from, const std::string& to) {
  constexpr std::size_t kPieceSize = std::size_t{1} << 20;
  const auto source = folder.open(from);
  if (!source) return source.error();
  const auto target = folder.create(to);
  if (!target) return target.error();
  for (std::uint64_t position = 0; position < (*source)->size(); position += kPieceSize) {
    const auto piece = (*source)->read(position, kPieceSize);
    if (!piece) return piece.error();
    if (Status appended = (*target)->append(*piece); !appended) return appended;
  }
  return (*target)->sync();
}

}  // namespace

Status Archive::install(const std::string& temporary, UnixTime now) {
  if (const auto file = folder_.open(temporary); !file) return file.error();
  auto names = replaced();
  if (!names) return names.error();

  // The old dump gets its second name before it is replaced, and older dumps are removed last, so
  // that a crash between any two steps loses no dump that should be kept.
  const bool preserving = keep_ > 0 && folder_.exists(dump_name_);
  if (preserving) {
    const std::uint64_t last = names->empty() ? 0 : *serial_in(names->back(), dump_name_);
    names->push_back(archived_name(dump_name_, last + 1, now));
    if (Status preserved = preserve_as(names->back()); !preserved) return preserved;
  }
  if (Status renamed = folder_.rename(temporary, dump_name_); !renamed) {
    // Repeated failures must not fill the archive with copies of one dump.
    if (preserving && folder_.exists(temporary)) (void)folder_.remove(names->back());
    return renamed;
  }

  for (std::size_t i = 0; i + keep_ < names->size(); ++i) {
    const Status removed = folder_.remove((*names)[i]);
    if (!removed) log::warning("An old snapshot stays: {}", removed.error().message);
  }
  return {};
}

Result<std::vector<std::string>> Archive::replaced() {
  auto names = folder_.list();
  if (!names) return names;
  std::erase_if(*names, [&](const std::string& name) { return !serial_in(name, dump_name_); });
  std::sort(names->begin(), names->end(), [&](const std::string& left, const std::string& right) {
    return serial_in(left, dump_name_) < serial_in(right, dump_name_);
  });
  return names;
}

Status Archive::preserve_as(const std::string& name) {
  if (folder_.link(dump_name_, name)) return {};
  // Some file systems, such as folders shared with a container, have no hard links.
  const std::string partial = dump_name_ + ".archiving";
  Status copied = copy(folder_, dump_name_, partial);
  if (copied) copied = folder_.rename(partial, name);
  if (!copied) (void)folder_.remove(partial);
  return copied;
}

}  // namespace mayfly
