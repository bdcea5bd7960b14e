#include "ctl/backup/aof_folder.h"

#include "common/settings/persistence_settings.h"
#include "persistence/aof/rocks_store.h"

namespace mayfly::ctl {

AofFolder open_aof(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::path folder = fs::canonical(path, error);
  const auto holds_database = [&] { return !error && fs::exists(folder / "CURRENT", error); };
  if (!holds_database()) folder /= PersistenceSettings{}.appenddirname;
  if (!holds_database()) {
    return {Error{error ? fmt::format("cannot open {}: {}", shown(path), error.message())
                        : fmt::format("{} holds no AOF of mayfly's", shown(path))}};
  }
  auto journal = Journal::open(rocks_journal_store(folder, JournalAccess::read_only));
  if (!journal) return {{Exit::damaged, journal.error()}};
  if ((*journal)->current() == nullptr) {
    return {Error{fmt::format("the AOF in {} has no base yet", shown(path))}};
  }
  return {Exit::ok, std::move(*journal), fs::weakly_canonical(folder, error)};
}

}  // namespace mayfly::ctl
