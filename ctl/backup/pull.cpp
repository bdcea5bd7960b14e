#include "ctl/backup/pull.h"

#include <algorithm>

#include "common/numbers.h"
#include "ctl/cli/interrupt.h"
#include "ctl/client/connection.h"

namespace mayfly::ctl {
namespace {

constexpr std::string_view kMarkPrefix = "$EOF:";
constexpr std::size_t kMarkSize = 40;
constexpr std::size_t kLongestLine = 4096;

Status read_more(NodeConnection& node) {
  return interrupted() ? Error{"interrupted"} : node.read_more();
}

// Until the snapshot is ready, a node sends bare newlines to show that it is alive.
Result<std::string> read_announcement(NodeConnection& node) {
  ByteBuffer& input = node.input();
  for (Status status = node.flush();; status = read_more(node)) {
    if (!status) return status.error();
    while (input.view().starts_with('\n')) input.consume(1);
    const auto end = std::min(input.view().find("\r\n"), kLongestLine);
    if (end + 2 > input.size()) continue;
    std::string line{input.view().substr(0, end)};
    input.consume(end + 2);
    return line;
  }
}

// The snapshot has either its size before it, or the same random delimiter before and after it.
Status receive(NodeConnection& node, std::string_view announcement, Codec::Output output) {
  const bool marked = announcement.starts_with(kMarkPrefix) &&
                      announcement.size() == kMarkPrefix.size() + kMarkSize;
  const std::int64_t size =
      announcement.starts_with('$') ? parse_integer(announcement.substr(1)).value_or(0) : 0;
  if (!marked && size <= 0) return node.failure(fmt::format("no snapshot: {}", announcement));

  Progress progress{"Receiving", static_cast<std::uint64_t>(size)};
  std::size_t received = 0;
  for (Status status;; status = read_more(node)) {
    if (!status) {
      return Error{fmt::format("{}, at byte {} of the snapshot", status.error().message, received)};
    }
    const std::string_view bytes = node.input().view();
    std::size_t end = marked ? bytes.find(announcement.substr(kMarkPrefix.size()))
                             : static_cast<std::size_t>(size) - received;
    const bool complete = end <= bytes.size();
    if (!complete) end = bytes.size() - (marked ? std::min(bytes.size(), kMarkSize) : 0);
    if (Status written = output(bytes.substr(0, end)); !written || complete) return written;
    node.input().consume(end);
    received += end;
    progress.show(received);
  }
}

Status download(const Target& target, File& file, Compression compression) {
  auto node = NodeConnection::open(target);
  if (!node) return node.error();
  if (const auto reply = node->ask({"REPLCONF", "capa", "eof"}); !reply) return reply.error();
  // Redis before 6.2 refuses this, and merely sends its stream after the snapshot.
  if (const auto reply = node->call({"REPLCONF", "rdb-only", "1"}); !reply) return reply.error();
  node->send({"SYNC"});
  const auto announcement = read_announcement(*node);
  if (!announcement) return announcement.error();
  const auto codec = compressor(compression);
  const auto store = [&](std::string_view bytes) { return file.append(bytes); };
  const Status received = receive(
      *node, *announcement, [&](std::string_view bytes) { return codec->feed(bytes, store); });
  return received ? codec->finish(store) : received;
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
