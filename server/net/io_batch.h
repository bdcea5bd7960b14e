// What one thread tells another about many connections, in order, in one piece.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "commands/batch.h"
#include "common/byte_buffer.h"
#include "common/function_ref.h"
#include "common/worker.h"

namespace mayfly {

class IoBatch {
 public:
  enum class Kind : std::uint8_t {
    bytes,
    credit,  // The receiver's window has room for `size` more bytes.
    input_ended,
    closed,  // The bytes say why.
    task,
  };

  struct IoEvent {
    Kind kind;
    std::uint64_t connection;
    std::size_t size;
    std::string_view bytes;
    std::vector<const Batch*> parsed;
  };
  using Visit = FunctionRef<void(const IoEvent&)>;

  bool empty() const { return count_ == 0; }

  void add(Kind kind, std::uint64_t connection, std::string_view bytes = {});
  void add_credit(std::uint64_t connection, std::size_t size);
  void add_task(Task task);
  // Once all is added: finds the requests in each note's bytes, on the guess that they begin with
  // one. Only the session can tell whether they do.
  void parse(const CommandTable& table);

  // Runs the tasks and visits the other notes that have not been read yet.
  void read(Visit visit);
  // Keeps its memory, to be filled again.
  void clear();

 private:
  void add_event(Kind kind, std::uint64_t connection, std::size_t size);
  std::string_view take_bytes(const IoEvent& event, std::size_t& position) const;

  std::vector<IoEvent> events_;
  std::size_t count_ = 0;
  ByteBuffer bytes_;
  std::deque<Task> tasks_;
  std::deque<Batch> batches_;
  std::size_t events_read_ = 0;
  std::size_t bytes_read_ = 0;
};

// Carries IoBatch one way. Pieces that have been read go back to the sender.
class IoQueue {
 public:
  // For the sender.
  IoBatch& draft() { return *draft_; }
  // Returns whether the receiver has to be told.
  bool send();

  // For the receiver. If `visit` calls it again, the inner call goes on from the next note.
  void read(IoBatch::Visit visit);

 private:
  using Pieces = std::vector<std::unique_ptr<IoBatch>>;

  std::unique_ptr<IoBatch> draft_ = std::make_unique<IoBatch>();
  std::mutex mutex_;  // For the next two.
  Pieces sent_;
  Pieces spare_;
  Pieces reading_;
  std::size_t reached_ = 0;  // This many of them are in use by calls that have not returned.
};

}  // namespace mayfly
