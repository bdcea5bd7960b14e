// `aof repair`: replaces a damaged AOF with all of it that precedes the damage.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/json/value.hpp>
#include <cerrno>
#include <climits>
#include <cstdio>

#include "ctl/backup/aof_folder.h"
#include "persistence/aof/repair.h"
#include "persistence/aof/rocks_store.h"
#include "persistence/files/local_folder.h"
#include "replication/election/ballot.h"

namespace mayfly::ctl {
namespace {

namespace fs = std::filesystem;

std::string shown_path(const fs::path& path) { return shown(path.native(), PATH_MAX); }

Error failure(std::string_view action, const fs::path& path, int cause = errno) {
  return Error{fmt::format("cannot {} {}: {}", action, shown_path(path),
                           std::generic_category().message(cause))};
}

// The tool is often run by root, and the server must still be able to use what it writes.
Status copy_owner(const fs::path& from, const fs::path& to) {
  struct stat facts{};
  if (::stat(from.c_str(), &facts) != 0) return failure("read", from);
  if (facts.st_uid == ::geteuid()) return {};
  std::vector<fs::path> paths{to};
  std::error_code not_a_folder;
  for (const auto& entry : fs::directory_iterator{to, not_a_folder}) paths.push_back(entry);
  for (const fs::path& path : paths) {
    if (::lchown(path.c_str(), facts.st_uid, facts.st_gid) != 0) {
      return failure("set the owner of", path);
    }
  }
  return {};
}

// Gives whether the node is a member of a failover group. A member may now hold less than it
// acknowledged, so its votes and acknowledgements must not count until it has caught up.
Result<bool> make_recovering(LocalFolder& dir, const fs::path& aof) {
  auto found = election::read_ballot(dir);
  if (!found) return found.error();
  if (!*found) return false;
  election::Ballot& ballot = **found;
  ballot.recovering = true;
  ballot.stopped_at.reset();
  Status status = election::write_ballot(dir, ballot);
  if (status) status = copy_owner(aof, fs::path{dir.path()} / election::kBallotFile);
  if (!status) return status.error();
  return true;
}

fs::path unused_name_beside(const fs::path& aof) {
  std::error_code ignored;
  for (int number = 1;; ++number) {
    fs::path name = fmt::format("{}.damaged-{}", aof.native(), number);
    if (!fs::exists(fs::symlink_status(name, ignored))) return name;
  }
}

// Puts `draft` in the place of `aof`, which becomes `copy`. A server that found no AOF would start
// without its data, so the two change places in one step where the file system can do that.
Status replace(const fs::path& aof, const fs::path& draft, const fs::path& copy) {
  const auto parent = LocalFolder::at(aof.parent_path(), FolderAccess::shared);
  if (!parent) return parent.error();
  LocalFolder& folder = **parent;
  if (Status moved = folder.rename(draft.filename(), copy.filename()); !moved) return moved;
  if (::renameat2(AT_FDCWD, copy.c_str(), AT_FDCWD, aof.c_str(), RENAME_EXCHANGE) == 0) {
    // Renaming a folder to its own name only syncs its parent.
    return folder.rename(aof.filename(), aof.filename());
  }
  Status status = folder.rename(copy.filename(), draft.filename());
  if (status) status = folder.rename(aof.filename(), copy.filename());
  return status ? folder.rename(draft.filename(), aof.filename()) : status;
}

class AofRepair final : public Tool {
 public:
  void declare(Options& options) override {
    options.positional("DIR", path_, "A stopped node's `dir`, or its AOF's folder.");
    options.examples("  mayflyctl aof repair /var/lib/mayfly");
  }

  Outcome run(Console& console) override {
    const auto place = find_aof(path_);
    if (!place) return place.error();
    const auto dir = LocalFolder::at(place->dir);
    if (!dir) return not_locked(place->dir);
    const auto lock = lock_aof(place->aof);
    if (!lock) return not_locked(place->aof);

    const Status whole = check(place->aof);
    if (!whole) {
      return is_damage(whole.error()) ? repair(place->aof, **dir, whole.error(), console)
                                      : whole.error();
    }
    console.line("The AOF in {} is not damaged. Nothing was changed.", shown_path(place->aof));
    console.json({{"repaired", false}});
    return Exit::ok;
  }

 private:
  static Outcome not_locked(const fs::path& folder) {
    if (::access(folder.c_str(), R_OK | W_OK) != 0) return failure("write to", folder);
    return {Exit::refused,
            {fmt::format("{} is in use: stop its server first", shown_path(folder))}};
  }

  static Status check(const fs::path& aof) {
    const auto store = rocks_journal_store(aof, JournalAccess::read_only);
    const auto journal = Journal::open(store);
    if (!journal) return journal.error();
    for (const std::string& warning : store->warnings()) warn_of_aof(warning);
    return read_through(**journal);
  }

  // The ballot changes first, so that no crash leaves a shortened AOF with a trusted member.
  static Outcome repair(const fs::path& aof, LocalFolder& dir, const Error& damage,
                        Console& console) {
    const std::string what = without_advice(damage);
    const fs::path draft = aof.native() + ".repairing";
    std::error_code error;
    fs::remove_all(draft, error);
    if (error) return failure("remove", draft, error.value());
    const auto give_up = [&](Outcome outcome) {
      fs::remove_all(draft, error);
      return outcome;
    };

    const auto generations = copy_undamaged(aof, draft);
    if (!generations) {
      return give_up(
          {Exit::damaged,
           {fmt::format("{}. The repair failed, and changed nothing: {}. To start without this "
                        "AOF, from the dump or a primary, move its folder away",
                        what, without_advice(generations.error()))}});
    }
    if (const Status owned = copy_owner(aof, draft); !owned) return give_up(owned.error());
    const auto is_member = make_recovering(dir, aof);
    if (!is_member) return give_up(is_member.error());
    const fs::path copy = unused_name_beside(aof);
    if (const Status replaced = replace(aof, draft, copy); !replaced) return replaced.error();
    report(what, *generations, copy, *is_member, console);
    return Exit::ok;
  }

  static void report(const std::string& damage, const std::vector<RepairedGeneration>& generations,
                     const fs::path& copy, bool is_member, Console& console) {
    console.line("Found: {}.", damage);
    const Generation* kept = nullptr;
    json::array cut;
    for (const auto& [found, repaired] : generations) {
      if (repaired) kept = &*repaired;
      if (repaired && repaired->end.offset == found.end.offset) continue;
      const Offset from = repaired ? repaired->end.offset : found.start.offset;
      console.line("Lost from generation {}: {}offsets {} to {}, written up to {}.", found.id,
                   repaired ? "" : "its base, and ", number_of(from), number_of(found.end.offset),
                   utc_text(found.written_at));
      cut.push_back({{"generation", found.id},
                     {"base", !repaired},
                     {"from_offset", number_of(from)},
                     {"to_offset", number_of(found.end.offset)},
                     {"to_time_ms", unix_ms(found.written_at)}});
    }
    // Nothing shows how far the stream went if its very end is what was damaged.
    const std::int64_t lost_bytes =
        std::max<std::int64_t>(generations.back().found.end.offset - kept->end.offset, 0);
    console.line("The AOF now ends at offset {}, as of {}. Any later write is lost{}.",
                 number_of(kept->end.offset), utc_text(kept->written_at),
                 lost_bytes > 0 ? fmt::format(": at least {} bytes of commands", lost_bytes) : "");
    console.line("The damaged AOF is kept in {}.", shown_path(copy));
    if (is_member) {
      console.line("This member will start as recovering, and get what it lacks from its group.");
    }
    console.json({{"repaired", true},
                  {"damage", damage},
                  {"copy", copy.native()},
                  {"offset", number_of(kept->end.offset)},
                  {"time_ms", unix_ms(kept->written_at)},
                  {"lost_bytes", lost_bytes},
                  {"lost", cut},
                  {"recovering", is_member}});
  }

  std::string path_;
};

}  // namespace

std::unique_ptr<Tool> make_aof_repair() { return std::make_unique<AofRepair>(); }

}  // namespace mayfly::ctl
