#include "persistence/load_plan.h"

#include "common/log.h"
#include "common/text.h"
#include "persistence/dump_target.h"
#include "persistence/rdb/reader.h"
#include "persistence/set_aside.h"

namespace mayfly {
namespace {

class NoRecords final : public RecordSink {
 public:
  void begin(const RecordHeader& /*header*/) override {}
  void add(const Element& /*element*/) override {}
  Status end() override { return {}; }
};

// Returns as much of the header as can be read. Any damage is left for the load to report.
RdbMetadata header_of(File& dump) {
  constexpr std::size_t kLongestHeader = 1024;
  NoRecords records;
  RdbReader reader{records};
  if (const auto bytes = dump.read(0, kLongestHeader)) (void)reader.feed(*bytes);
  return reader.metadata();
}

// Whether `later` has all of the history that ends at `earlier`.
bool includes(const ReplicationState& later, const ReplicationState& earlier) {
  if (later.id == earlier.id) return later.offset >= earlier.offset;
  return later.previous_id == earlier.id && later.previous_end >= earlier.offset;
}

// A dump gets ahead of the AOF when that is switched off, fails, or loses its end in a power cut.
bool is_ahead(const RdbMetadata& dump, const Generation& aof) {
  if (!dump.cut) return false;
  // Each election gives the stream a new id, but within one group the positions tell.
  const bool of_one_group = dump.cut->identity.group == aof.end.identity.group &&
                            dump.cut->term != Term{} && aof.end.term != Term{};
  // Streams from before groups had ids cannot be told apart, so their times must agree too.
  if (of_one_group && (aof.end.identity.has_group() || dump.saved_at > aof.written_at)) {
    return dump.cut->position() > aof.end.position();
  }
  return dump.stream && includes(*dump.stream, aof.end) && dump.stream->offset > aof.end.offset;
}

}  // namespace

Result<LoadPlan> plan_load(const PersistenceSettings& settings, Folder& folder,
                           LazyJournal& journal) {
  (void)folder.remove(partial_name_of(settings.dbfilename));
  (void)folder.remove(partial_name_of(set_aside_name_of(settings.dbfilename)));
  std::optional<Generation> aof;
  if (settings.appendonly) {
    if (const Status opened = journal.open(); !opened) return opened.error();
    if (const Generation* current = journal->current()) aof = *current;
  } else if (folder.exists(settings.appenddirname)) {
    log::warning("The AOF in {} is not loaded, since appendonly is no", settings.appenddirname);
  }
  const auto redis_aof = redis_aof_to_load(settings, folder, aof.has_value());
  if (!redis_aof) return redis_aof.error();
  if (*redis_aof) return LoadPlan{.redis_aof = *redis_aof};
  if (!folder.exists(settings.dbfilename)) return LoadPlan{.generation = aof};

  const auto dump = folder.open(settings.dbfilename);
  if (!dump && !aof) return dump.error();
  const RdbMetadata header = dump ? header_of(**dump) : RdbMetadata{};
  if (!aof || is_ahead(header, *aof)) {
    if (aof) log::notice("{} is further on than the AOF", settings.dbfilename);
    return LoadPlan{.dump = *dump, .dump_has_history = header.stream.has_value()};
  }
  if (header.saved_at > aof->written_at && !(header.stream && includes(aof->end, *header.stream))) {
    log::warning(
        "{} is newer than the AOF but does not follow from it. To load it instead, move {}",
        settings.dbfilename, settings.appenddirname + " away and start again");
    // The next save would replace it.
    const Status kept = set_dump_aside(settings, folder, header.saved_at);
    log::warning("The {} of {} {}", human_bytes((*dump)->size()), settings.dbfilename,
                 kept ? "are set aside in " + set_aside_name_of(settings.dbfilename)
                      : "could not be set aside: " + kept.error().message);
  }
  return LoadPlan{.generation = aof};
}

}  // namespace mayfly
