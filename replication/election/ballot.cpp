#include "replication/election/ballot.h"

#include <fmt/core.h>

#include <vector>

#include "common/hash.h"
#include "common/text.h"
#include "replication/election/fields.h"

namespace mayfly::election {
namespace {

constexpr std::string_view kFormat = "mayfly-ballot";
constexpr std::string_view kVersion = "2";
constexpr std::string_view kFirstVersion = "1";
constexpr std::size_t kMaxSize = 8192;
constexpr std::string_view kDurabilities[] = {"none", "process", "machine"};

std::string checksum(std::string_view line) { return fmt::format("{:016x}", hash_bytes(line, 0)); }

}  // namespace

std::string encode_ballot(const Ballot& ballot) {
  std::string line =
      fmt::format("{} {} {} {} {} {:d} {} {} {}", kFormat, kVersion, quote_word(ballot.member),
                  number_of(ballot.term), quote_word(ballot.vote), ballot.recovering,
                  kDurabilities[static_cast<std::size_t>(ballot.durability)],
                  quote_word(ballot.boot_id), ballot.promise.count());
  line += fmt::format(" {:x} {} {} {:d}", number_of(ballot.identity.group),
                      number_of(ballot.identity.incarnation), words_of(ballot.floor),
                      ballot.kept.has_value());
  if (const auto& kept = ballot.kept) {
    line += fmt::format(" {} {} {} {}", quote_word(kept->seed.text()), kept->founder_port,
                        quote_word(kept->roster.text()), words_of_version(kept->roster));
    line += fmt::format(" {}", kept->past_lists.size());
    for (const std::uint64_t digest : kept->past_lists) line += fmt::format(" {:x}", digest);
  }
  if (ballot.stopped_at) line += " " + words_of(*ballot.stopped_at);
  return fmt::format("{}\n{}\n", line, checksum(line));
}

Result<Ballot> decode_ballot(std::string_view bytes) {
  const std::string_view line = bytes.substr(0, bytes.find_first_of("\r\n"));
  const auto words = split_words(line);
  if (!words || words->size() < 2 || words->front() != kFormat) return Error{"it is not a ballot"};
  const std::string& version = (*words)[1];
  if (version != kVersion && version != kFirstVersion) {
    return Error{fmt::format("it has version '{}', and this node reads up to {}",
                             printable(version), kVersion)};
  }
  if (split_words(bytes.substr(line.size())) != std::vector{checksum(line)}) {
    return Error{"its checksum is wrong"};
  }

  const std::vector<std::string_view> views(words->begin() + 2, words->end());
  Fields fields{views};
  Ballot ballot{.member = std::string{fields.word("member")},
                .term = fields.term("term"),
                .vote = std::string{fields.text("vote")},
                .recovering = fields.flag("recovering"),
                .durability = fields.choice<Durability>("durability", kDurabilities),
                .boot_id = std::string{fields.text("boot id")},
                .promise = Milliseconds{fields.number("promise", 0, INT32_MAX)}};
  if (version == kVersion) {
    ballot.identity = fields.identity();
    ballot.floor = fields.position_with_incarnation();
    if (fields.flag("has-roster")) {
      KeptRoster& kept = ballot.kept.emplace();
      kept.seed = fields.roster();
      kept.founder_port = static_cast<std::uint16_t>(fields.number("port", 0, UINT16_MAX));
      kept.roster = fields.roster();
      fields.version_of(kept.roster);
      for (auto left = fields.number("number of past lists", 0, kMaxPastLists); left > 0; --left) {
        kept.past_lists.push_back(fields.hex("past list"));
      }
    }
    if (fields.more()) ballot.stopped_at = fields.position_with_incarnation();
  } else if (fields.more()) {
    ballot.stopped_at = fields.position();
  }
  if (const Status status = fields.finish(); !status) return status.error();
  return ballot;
}

Result<std::optional<Ballot>> read_ballot(Folder& folder) {
  if (!folder.exists(kBallotFile)) return std::optional<Ballot>{};
  auto file = folder.open(kBallotFile);
  if (!file) return file.error();
  const auto bytes = (*file)->read(0, kMaxSize);
  if (!bytes) return bytes.error();
  const auto ballot = decode_ballot(*bytes);
  if (!ballot) {
    return Error{fmt::format("cannot use {}: {}. Remove it, and this member recovers from the rest",
                             kBallotFile, ballot.error().message)};
  }
  return std::optional{*ballot};
}

Status write_ballot(Folder& folder, const Ballot& ballot) {
  const std::string draft = fmt::format("{}.new", kBallotFile);
  auto file = folder.create(draft);
  if (!file) return file.error();
  if (Status status = (*file)->append(encode_ballot(ballot)); !status) return status;
  // The sync precedes the rename, so that a power cut leaves either the old ballot or the new.
  if (Status status = (*file)->sync(); !status) return status;
  return folder.rename(draft, kBallotFile);
}

}  // namespace mayfly::election
