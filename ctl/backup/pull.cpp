#include "ctl/backup/pull.h"

#include "ctl/backup/sync_reply.h"
#include "ctl/cli/interrupt.h"
#include "ctl/client/connection.h"

namespace mayfly::ctl {
namespace {

Status read_more(NodeConnection& node) {
  return interrupted() ? Error{"interrupted"} : node.read_more();
}

Status download(const Target& target, File& file, Compression compression) {
  auto node = NodeConnection::open(target);
  if (!node) return node.error();
  if (const auto reply = node->ask({"REPLCONF", "capa", "eof"}); !reply) return reply.error();
  // Redis before 6.2 refuses this, and merely sends its stream after the snapshot.
  if (const auto reply = node->call({"REPLCONF", "rdb-only", "1"}); !reply) return reply.error();
  node->send({"SYNC"});
  const auto announcement = read_sync_line(*node, [&] { return read_more(*node); });
  if (!announcement) return announcement.error();
  const auto codec = compressor(compression);
  const auto store = [&](std::string_view bytes) { return file.append(bytes); };
  std::size_t received = 0;
  const auto compress = [&](std::string_view bytes) {
    received += bytes.size();
    return codec->feed(bytes, store);
  };
  const Status status = receive_snapshot(*node, *announcement, compress, [&]() -> Status {
    const Status read = read_more(*node);
    if (read) return {};
    return Error{fmt::format("{}, at byte {} of the snapshot", read.error().message, received)};
  });
  return status ? codec->finish(store) : status;
}

Pulled download_and_verify(const Target& node, const std::shared_ptr<File>& out,
                           Compression compression) {
  if (const Status got = download(node, *out, compression); !got) return {{got.error()}};
  const SnapshotFile file{out, "the snapshot from " + node.address.text()};
  KeyCounter counter;
  const Reading reading = file.read(counter, "Verifying");
  return {reading, counter.keys() + reading.unsupported.count, file.size()};
}

}  // namespace

Pulled pull_snapshot(const Target& node, const std::string& path, Compression compression) {
  auto out = NewFile::create(path);
  if (!out) return {{out.error()}};
  Pulled pulled = download_and_verify(node, (*out)->file(), compression);
  if (!pulled.reading.outcome.ok()) return pulled;
  if (const Status finished = (*out)->finish(); !finished) return {{finished.error()}};
  return pulled;
}

Pulled pull_to_pipe(const Target& node, int descriptor, Compression compression) {
  const auto file = scratch_file();
  if (!file) return {{file.error()}};
  Pulled pulled = download_and_verify(node, *file, compression);
  if (!pulled.reading.outcome.ok()) return pulled;
  const Status copied = SnapshotFile{*file, "the snapshot"}.copy_to(descriptor);
  return copied ? pulled : Pulled{{copied.error()}};
}

Result<SnapshotFile> pull_to_scratch(const Target& node) {
  const auto file = scratch_file();
  if (!file) return file.error();
  if (const Status got = download(node, **file, Compression::none); !got) return got.error();
  return SnapshotFile{*file, node.address.text()};
}

}  // namespace mayfly::ctl
