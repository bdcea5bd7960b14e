// What the persistence tests share: temporary folders, files as strings, and records as text.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "store/record.h"

namespace mayfly {

// The error's message, or "ok".
template <typename Outcome>
std::string verdict(const Outcome& outcome) {
  return outcome ? "ok" : outcome.error().message;
}

#define ASSERT_OK(outcome) ASSERT_EQ(::mayfly::verdict(outcome), "ok")
#define EXPECT_ERROR(outcome, part) \
  EXPECT_THAT(::mayfly::verdict(outcome), ::testing::HasSubstr(part))

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view bytes);
// Each file's content, by name.
std::map<std::string, std::string> read_files(const std::string& folder);

// Describes records, as "0/key" -> "hash@DEADLINE field=value@DEADLINE ...". A long run of one
// letter reads "x*300". The elements of all but lists and streams are sorted.
class Transcript final : public RecordSink {
 public:
  void begin(const RecordHeader& header) override;
  void add(const Element& element) override;
  Status end() override;

  std::map<std::string, std::string> records;
  std::map<std::string, AccessHistory> histories;
  std::size_t longest_piece = 0;
  Status refusal;  // What `end` answers.

 private:
  RecordHeader header_;
  std::string name_;
  std::vector<std::string> elements_;
};

}  // namespace mayfly
