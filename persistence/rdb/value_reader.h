// Decodes one value, in any layout, into a record: a step at a time, as its bytes arrive.
#pragma once

#include <cstdint>
#include <string>

#include "persistence/rdb/input.h"
#include "persistence/rdb/layout.h"
#include "persistence/rdb/stream_reader.h"
#include "store/record.h"

namespace mayfly::rdb {

// Each step either consumes what it read, or leaves the input not `ok` and, if bytes merely ran
// out, changes nothing. A collection with no elements makes no record, unless it is a stream.
class ValueReader {
 public:
  explicit ValueReader(RecordSink& sink) : sink_{sink} {}

  // The first step. `header` gives what precedes the value; the layout gives the rest.
  void start(Input& input, const Layout& layout, const RecordHeader& header);
  void step(Input& input);
  bool done() const { return left_ == 0; }

  // Whether the last value made a record.
  bool made_record() const { return begun_; }
  // The key of a value that is not `done`.
  const std::string& key() const { return key_; }

 private:
  void start_string(Input& input);
  void read_piece(Input& input);
  void read_element(Input& input);
  void read_node(Input& input);
  void read_stream(Input& input);
  void unpack(Input& input, std::string_view bytes);
  void add(Input& input, const Element& element);
  void count_down(Input& input, std::uint64_t count);
  void end(Input& input);
  void keep_key();

  RecordSink& sink_;
  Layout layout_;
  RecordHeader header_;
  bool begun_ = false;
  std::uint64_t left_ = 0;  // A string's bytes, or elements, or nodes. 1 within a stream.
  StreamReader stream_;
  std::int64_t deadline_base_ = 0;
  std::string key_;
  std::string name_, value_, number_, node_;  // Room for decoded strings.
};

}  // namespace mayfly::rdb
