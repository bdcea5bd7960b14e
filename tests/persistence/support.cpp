#include "tests/persistence/support.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "common/check.h"
#include "common/overloaded.h"
#include "store/types/stream_parts.h"

namespace mayfly {
namespace {

std::string brief(std::string_view text) {
  if (text.size() < 20 || text.find_first_not_of(text[0]) != text.npos) return std::string{text};
  return fmt::format("{}*{}", text[0], text.size());
}

std::string suffix(Deadline deadline) {
  return deadline.is_set() ? fmt::format("@{}", deadline.ms()) : "";
}

// The parts that say what a stream holds. An id that came from a clock is a star.
std::string text_of(const StreamPart& part) {
  const auto id = [](StreamId of) {
    return of.ms > UINT32_MAX ? "*" : std::string{StreamIdText{of}.view()};
  };
  const Overloaded describe{
      [&](const stream_part::Entry& entry) {
        return fmt::format("{}:{}", id(entry.id), fmt::join(entry.fields, ","));
      },
      [&](const stream_part::Group& group) {
        return fmt::format("{}@{}", group.name, id(group.progress.last_id));
      },
      [](const stream_part::Consumer& consumer) { return std::string{consumer.name}; },
      [&](const stream_part::Owned& owned) { return "owns:" + id(owned.id); },
      [&](const stream_part::Released& released) { return "released:" + id(released.id); },
      [](const stream_part::Message& message) { return fmt::format("sent:{}", message.name); },
      [](const auto&) { return std::string{}; }};
  return std::visit(describe, part.held);
}

}  // namespace

TemporaryFolder::TemporaryFolder() : path_{testing::TempDir() + "mayfly-XXXXXX"} {
  MAYFLY_CHECK(::mkdtemp(path_.data()) != nullptr);
}

TemporaryFolder::~TemporaryFolder() { std::filesystem::remove_all(path_); }

std::string read_file(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream{path, std::ios::binary}.rdbuf();
  return bytes.str();
}

void write_file(const std::string& path, std::string_view bytes) {
  std::ofstream{path, std::ios::binary} << bytes;
}

std::map<std::string, std::string> read_files(const std::string& folder) {
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator{folder}) {
    files[entry.path().filename()] = read_file(entry.path());
  }
  return files;
}

void Transcript::begin(const RecordHeader& header) {
  header_ = header;
  name_ = fmt::format("{}/{}", header.db, brief(header.key));
  elements_.assign(header.type == ValueType::string ? 1 : 0, "");
}

void Transcript::add(const Element& element) {
  longest_piece = std::max(longest_piece, element.name.size());
  if (header_.type == ValueType::string) {
    elements_[0] += element.name;
    return;
  }
  if (element.stream != nullptr) {
    if (std::string text = text_of(*element.stream); !text.empty()) elements_.push_back(text);
    return;
  }
  std::string text = brief(element.name);
  if (header_.type == ValueType::zset) text += fmt::format("={}", element.score);
  if (header_.type == ValueType::hash) text += "=" + brief(element.value);
  elements_.push_back(text + suffix(element.deadline));
}

Status Transcript::end() {
  if (header_.type != ValueType::list && header_.type != ValueType::stream) {
    std::sort(elements_.begin(), elements_.end());
  }
  std::string text = std::string{type_name(header_.type)} + suffix(header_.deadline);
  for (const std::string& element : elements_) text += " " + brief(element);
  records[name_] = text;
  histories[name_] = header_.history;
  return refusal;
}

}  // namespace mayfly
