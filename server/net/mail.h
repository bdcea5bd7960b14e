// What one thread tells another about many connections, in order, in one piece.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "common/byte_buffer.h"

namespace mayfly {

class Mail {
 public:
  enum class Kind : std::uint8_t {
    bytes,
    credit,  // The receiver's window has room for `size` more bytes.
    input_ended,
    closed,  // The bytes say why.
    task,
  };

  struct Note {
    Kind kind;
    std::uint64_t connection;
    std::size_t size;
    std::string_view bytes;
  };

  bool empty() const { return notes_.empty(); }

  void add(Kind kind, std::uint64_t connection, std::string_view bytes = {}) {
    notes_.push_back({kind, connection, bytes.size()});
    bytes_.append(bytes);
  }
  void add_credit(std::uint64_t connection, std::size_t size) {
    notes_.push_back({Kind::credit, connection, size});
  }
  void add_task(std::function<void()> task) {
    notes_.push_back({Kind::task, 0, 0});
    tasks_.push_back(std::move(task));
  }

  // Runs the tasks and visits the other notes, and is then empty.
  template <typename Visit>
  void read(Visit&& visit) {
    std::string_view rest = bytes_.view();
    auto task = tasks_.begin();
    for (Note& note : notes_) {
      if (note.kind != Kind::credit) note.bytes = rest.substr(0, note.size);
      rest.remove_prefix(note.bytes.size());
      note.kind == Kind::task ? (*task++)() : visit(note);
    }
    notes_.clear();
    tasks_.clear();
    bytes_.clear();
  }

 private:
  std::vector<Note> notes_;
  ByteBuffer bytes_;
  std::vector<std::function<void()>> tasks_;
};

// Carries Mail one way. Pieces that have been read go back to the sender, to be filled again.
class Mailbox {
 public:
  // For the sender.
  Mail& draft() { return draft_; }
  // Returns whether the receiver has to be told.
  bool send() {
    if (draft_.empty()) return false;
    const std::scoped_lock lock{mutex_};
    sent_.push_back(std::exchange(draft_, std::move(spare_)));
    spare_ = {};
    return sent_.size() == 1;
  }

  // For the receiver. `visit` may call it again.
  template <typename Visit>
  void read(Visit&& visit) {
    std::unique_lock lock{mutex_};
    std::vector<Mail> pieces = std::exchange(sent_, {});
    lock.unlock();
    for (Mail& piece : pieces) piece.read(visit);
    lock.lock();
    if (!pieces.empty()) spare_ = std::move(pieces.back());
  }

 private:
  Mail draft_;
  std::mutex mutex_;
  std::vector<Mail> sent_;
  Mail spare_;
};

}  // namespace mayfly
