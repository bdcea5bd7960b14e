#include "replica/snapshot_download.h"

#include <algorithm>

#include "common/numbers.h"
#include "common/text.h"
#include "persistence/snapshot_load.h"

namespace mayfly {
namespace {

constexpr std::string_view kDelimiterPrefix = "EOF:";
constexpr std::size_t kDelimiterSize = 40;
constexpr std::size_t kMaxQueued = std::size_t{8} << 20;

class VerifiedScratch final : public ScratchTarget, private RecordSink {
 public:
  VerifiedScratch(Folder& folder, std::shared_ptr<std::shared_ptr<File>> file, DbIndex databases)
      : ScratchTarget{folder, std::move(file)}, databases_{databases} {}

  Status write(std::string_view bytes) override {
    if (auto read = reader_.feed(bytes); !read) return read;
    return ScratchTarget::write(bytes);
  }

  Status finish() override { return reader_.finish(); }

 private:
  void begin(const RecordHeader& header) override { record_ = check_loadable(header, databases_); }
  void add(const Element& /*element*/) override {}
  Status end() override { return record_; }

  DbIndex databases_;
  Status record_;
  RdbReader reader_{*this};
};

}  // namespace

SnapshotDownload::SnapshotDownload(Worker& worker, Folder& folder, DbIndex databases)
    : out_{worker, std::make_unique<VerifiedScratch>(folder, file_, databases)} {}

Result<std::unique_ptr<SnapshotDownload>> SnapshotDownload::start(std::string_view header,
                                                                  Worker& worker, Folder& folder,
                                                                  DbIndex databases) {
  const bool delimited = header.starts_with(kDelimiterPrefix) &&
                         header.size() == kDelimiterPrefix.size() + kDelimiterSize;
  const auto size = parse_integer(header);
  if (!delimited && size.value_or(0) <= 0) {
    return Error{"'" + printable(header) + "' does not announce a snapshot"};
  }
  std::unique_ptr<SnapshotDownload> download{new SnapshotDownload{worker, folder, databases}};
  if (delimited) download->delimiter_ = header.substr(kDelimiterPrefix.size());
  download->size_ = static_cast<std::uint64_t>(size.value_or(0));
  return download;
}

void SnapshotDownload::take(ByteBuffer& input) {
  if (received_all_) return;
  const auto bytes = input.view();
  std::size_t count = 0;
  if (delimiter_.empty()) {
    count = std::min<std::uint64_t>(bytes.size(), size_ - received_);
    received_all_ = received_ + count == size_;
  } else {
    const auto found = bytes.find(delimiter_);
    received_all_ = found != bytes.npos;
    // The last bytes are left in `input`, since they may be the start of the delimiter.
    count = received_all_ ? found : bytes.size() - std::min(bytes.size(), kDelimiterSize);
  }
  if (count > 0) out_.write(std::string{bytes.substr(0, count)});
  received_ += count;
  input.consume(count + (received_all_ ? delimiter_.size() : 0));
  if (received_all_) out_.finish();
}

bool SnapshotDownload::wants_input() const { return !received_all_ && out_.queued() < kMaxQueued; }

}  // namespace mayfly
