#include "ctl/backup/aof_folder.h"

#include <sys/resource.h>

#include "common/settings/persistence_settings.h"
#include "persistence/aof/repair.h"
#include "persistence/aof/rocks_store.h"
#include "persistence/aof/salvage_store.h"

namespace mayfly::ctl {
namespace {

namespace fs = std::filesystem;

// A folder that cannot be read must not pass for one that has no AOF.
Status check_readable(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator entries{folder, error};
  if (!error) return {};
  return Error{fmt::format("cannot open {}: {}", shown(folder.native()), error.message())};
}

// A reader holds all of the AOF's files open, and a large AOF has more than the usual soft limit.
void allow_many_open_files() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Result<AofPlace> find_aof(const std::string& path) {
  allow_many_open_files();
  if (const Status readable = check_readable(path); !readable) return readable.error();
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(path, error);
  const fs::path usual = folder / PersistenceSettings{}.appenddirname;
  if (holds_aof(usual)) return AofPlace{folder, fs::weakly_canonical(usual, error)};
  if (holds_aof(folder)) {
    return AofPlace{(fs::absolute(path, error) / "..").lexically_normal(), folder};
  }
  if (fs::exists(usual, error)) {
    if (const Status readable = check_readable(usual); !readable) return readable.error();
  }
  return Error{fmt::format("{} holds no AOF of mayfly's", shown(path))};
}

AofFolder open_aof(const std::string& path) {
  const auto place = find_aof(path);
  if (!place) return {place.error()};
  const auto store = rocks_journal_store(place->aof, JournalAccess::read_only);
  auto journal = Journal::open(store);
  if (!journal) {
    if (!is_damage(journal.error())) return {{Exit::damaged, journal.error()}};
    auto salvaged = Journal::open(salvage_store(place->aof), Gaps::tolerated);
    if (!salvaged) return {{Exit::damaged, journal.error()}};
    return {Exit::ok, std::move(*salvaged), place->aof, journal.error()};
  }
  for (const std::string& warning : store->warnings()) warn_of_aof(warning);
  if ((*journal)->current() == nullptr) {
    return {Error{fmt::format("the AOF in {} has no base yet", shown(path))}};
  }
  return {Exit::ok, std::move(*journal), place->aof};
}

Outcome damage_outcome(const AofFolder& aof) {
  const auto end = readable_end(*aof.journal, *aof.journal->current());
  if (!end) return {Exit::damaged, *aof.damage};
  return {Exit::damaged,
          {fmt::format("the AOF can be read only up to offset {}: {}", number_of(*end),
                       aof.damage->message)}};
}

void warn_of_aof(std::string_view warning) {
  fmt::print(stderr, "mayflyctl: warning about the AOF: {}\n", warning);
}

std::string without_advice(const Error& error) {
  if (!is_damage(error)) return error.message;
  return error.message.substr(0, error.message.size() - damage_error("").message.size());
}

}  // namespace mayfly::ctl
