#include "server/persistence/recovery.h"

#include <fmt/core.h>

#include <utility>

#include "common/log.h"
#include "common/settings/settings.h"
#include "replication/replication_log.h"
#include "server/node.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

enum class Half : std::uint8_t { base, stream };

Result<std::string_view> next_piece(GenerationReader& reader, Half half) {
  if (half == Half::base) return reader.next_base();
  const auto chunk = reader.next_chunk();
  if (!chunk) return chunk.error();
  return *chunk ? (*chunk)->bytes : std::string_view{};
}

// Pieces are joined, since a chunk may be as small as one command.
BlockSource blocks_of(std::shared_ptr<LazyJournal> journal, GenerationId id, Half half) {
  constexpr std::size_t kLeastBlock = std::size_t{256} << 10;
  return [journal = std::move(journal), id, half,
          reader = std::shared_ptr<GenerationReader>{}]() mutable -> Result<std::string> {
    if (!reader) {
      auto opened = (*journal)->read(id);
      if (!opened) return opened.error();
      reader = std::make_shared<GenerationReader>(std::move(*opened));
    }
    std::string block;
    block.reserve(2 * kLeastBlock);
    while (block.size() < kLeastBlock) {
      const auto piece = next_piece(*reader, half);
      if (!piece) return piece.error();
      if (piece->empty()) break;
      block.append(*piece);
    }
    return block;
  };
}

}  // namespace

Recovery::Recovery(Node& node, std::shared_ptr<LazyJournal> journal)
    : node_{node}, journal_{std::move(journal)}, began_{node.clock().steady()} {
  auto stored = std::make_shared<Result<LoadPlan>>(LoadPlan{});
  node.environment().aof_worker.post(
      [stored, settings = node.settings().persistence, &folder = node.environment().folder,
       journal = journal_] { *stored = plan_load(settings, folder, *journal); },
      lifetime_.guard([this, stored] { begin(*stored); }));
}

void Recovery::begin(Result<LoadPlan>& stored) {
  if (!stored) return end(stored.error());
  found_ = std::move(*stored);
  Worker& worker = node_.environment().aof_worker;
  if (found_.generation) {
    snapshot_.emplace(node_.keyspace(), worker,
                      blocks_of(journal_, found_.generation->id, Half::base), std::nullopt);
  } else if (found_.dump) {
    const Settings& settings = node_.settings();
    const bool stands_alone = !found_.dump_has_history && !settings.replication.replicaof &&
                              settings.failover.peers.empty();
    snapshot_.emplace(node_.keyspace(), worker, blocks_of(found_.dump),
                      stands_alone ? std::optional{node_.clock().now()} : std::nullopt);
  } else {
    ended_ = true;
  }
}

bool Recovery::advance() {
  TimeBudget budget{node_.clock()};
  if (applier_) return replay(budget);
  if (!snapshot_) return false;
  if (snapshot_->advance(budget)) return true;
  if (!snapshot_->ended()) return false;
  snapshot_loaded();
  return true;
}

void Recovery::snapshot_loaded() {
  const Status status = snapshot_->status();
  const std::optional<ReplicationState> recorded = snapshot_->metadata().stream;
  keys_skipped_ = snapshot_->loader().skipped();
  snapshot_.reset();
  if (!status || !found_.generation) {
    if (status && recorded) node_.repl_log().reset(*recorded);
    return end(status);
  }
  // Under the last ids, with the base's place. The replay refills the backlog.
  const Generation& generation = *found_.generation;
  ReplicationState start = generation.end;
  start.offset = generation.start.offset;
  start.db = generation.start.db;
  node_.repl_log().reset(std::move(start));
  chunks_.emplace(node_.environment().aof_worker, blocks_of(journal_, generation.id, Half::stream));
  applier_.emplace(node_.services(), node_.repl_log());
}

bool Recovery::replay(TimeBudget& budget) {
  constexpr std::size_t kBytesAtOnce = std::size_t{32} << 10;
  while (true) {
    if (applier_->advance(budget)) return true;
    const auto bytes = chunks_->peek().substr(0, kBytesAtOnce);
    if (bytes.empty() || !applier_->status()) break;
    applier_->receive(bytes);
    chunks_->consume(bytes.size());
    if (budget.over()) return true;
  }
  if (applier_->status() && !chunks_->ended()) return false;
  Status status = applier_->status() ? chunks_->status() : applier_->status();
  if (status && applier_->mid_unit()) {
    status = Error{fmt::format("it ends inside a command or a transaction, after offset {}",
                               number_of(node_.repl_log().offset()))};
  }
  node_.repl_log().set_term(found_.generation->end.term);
  applier_.reset();
  chunks_.reset();
  end(status);
  return true;
}

void Recovery::end(const Status& status) {
  ended_ = true;
  const std::string what = found_.dump ? node_.settings().persistence.dbfilename : "the AOF";
  if (status) {
    log::notice("Loaded {} keys from {} in {} ms", node_.keyspace().size(), what,
                count_of<Milliseconds>(node_.clock().steady() - began_));
  } else if (found_.dump || found_.generation) {
    status_ = Error{fmt::format("cannot load {}: {}", what, status.error().message)};
  } else {
    status_ = status;
  }
}

std::uint64_t Recovery::bytes_loaded() const {
  if (chunks_) return found_.generation->base_bytes + chunks_->consumed();
  if (snapshot_) return snapshot_->bytes_loaded();
  return bytes_total();
}

std::uint64_t Recovery::bytes_total() const {
  if (found_.generation) return found_.generation->bytes();
  return found_.dump ? found_.dump->size() : 0;
}

}  // namespace mayfly
