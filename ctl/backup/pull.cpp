#include "ctl/backup/pull.h"

#include <algorithm>
#include <filesystem>

#include "common/numbers.h"
#include "ctl/cli/interrupt.h"
#include "ctl/client/connection.h"
#include "persistence/files/local_folder.h"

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
Status receive(NodeConnection& node, std::string_view announcement, File& file) {
  const bool marked = announcement.starts_with(kMarkPrefix) &&
                      announcement.size() == kMarkPrefix.size() + kMarkSize;
  const std::int64_t size =
      announcement.starts_with('$') ? parse_integer(announcement.substr(1)).value_or(0) : 0;
  if (!marked && size <= 0) return node.failure(fmt::format("no snapshot: {}", announcement));

  Progress progress{"Receiving", static_cast<std::uint64_t>(size)};
  for (Status status;; status = read_more(node)) {
    if (!status) {
      return Error{
          fmt::format("{}, at byte {} of the snapshot", status.error().message, file.size())};
    }
    const std::string_view bytes = node.input().view();
    std::size_t end = marked ? bytes.find(announcement.substr(kMarkPrefix.size()))
                             : static_cast<std::size_t>(size) - file.size();
    const bool complete = end <= bytes.size();
    if (!complete) end = bytes.size() - (marked ? std::min(bytes.size(), kMarkSize) : 0);
    if (Status written = file.append(bytes.substr(0, end)); !written || complete) return written;
    node.input().consume(end);
    progress.show(file.size());
  }
}

Status download(const Target& target, File& file) {
  auto node = NodeConnection::open(target);
  if (!node) return node.error();
  if (const auto reply = node->ask({"REPLCONF", "capa", "eof"}); !reply) return reply.error();
  // Redis before 6.2 refuses this, and merely sends its stream after the snapshot.
  if (const auto reply = node->call({"REPLCONF", "rdb-only", "1"}); !reply) return reply.error();
  node->send({"SYNC"});
  const auto announcement = read_announcement(*node);
  if (!announcement) return announcement.error();
  return receive(*node, *announcement, file);
}

}  // namespace

Pulled pull_snapshot(const Target& node, const std::string& path) {
  auto created = NewFile::create(path);
  if (!created) return {{created.error()}};
  NewFile& out = **created;
  if (const Status got = download(node, *out.file()); !got) return {{got.error()}};

  const SnapshotFile file{out.file(), "the snapshot from " + node.address.text()};
  KeyCounter counter;
  Reading reading = file.read(counter, "Verifying");
  if (!reading.outcome.ok()) return {reading};
  if (const Status finished = out.finish(); !finished) return {{finished.error()}};
  return {reading, counter.keys() + reading.unsupported.count, file.size()};
}

Result<SnapshotFile> pull_to_scratch(const Target& node) {
  std::error_code error;
  const auto path = std::filesystem::temp_directory_path(error);
  if (error) return Error{"there is no folder for temporary files: " + error.message()};
  const auto folder = LocalFolder::at(path, FolderAccess::shared);
  if (!folder) return folder.error();
  const auto file = (*folder)->create_scratch();
  if (!file) return file.error();
  if (const Status got = download(node, **file); !got) return got.error();
  return SnapshotFile{*file, node.address.text()};
}

}  // namespace mayfly::ctl
