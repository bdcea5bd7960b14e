// The client, if any, that copies another server's data and replication stream into this primary.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace mayfly {

class Session;

inline constexpr std::string_view kImporting =
    "READONLY This node is importing another server's data, and takes no other writes.";

// While an import runs, the primary treats its keys as a replica does: the source alone decides
// when one goes, since a PERSIST may be in transit. An import never outlives its connection, so a
// tool that dies leaves nothing to undo.
class Import {
 public:
  enum class State : std::uint8_t { none, running, abandoned };

  void begin(const Session& client, std::uint64_t client_id, std::string source) {
    client_ = &client;
    client_id_ = client_id;
    source_ = std::move(source);
    state_ = State::running;
  }
  void end() { *this = {}; }
  // The node is left with a partial copy, of which INFO tells until `end`.
  void abandon() {
    client_ = nullptr;
    state_ = State::abandoned;
  }

  State state() const { return state_; }
  bool running() const { return client_ != nullptr; }
  bool is_by(const Session& client) const { return client_ == &client; }
  std::uint64_t client_id() const { return client_id_; }
  const std::string& source() const { return source_; }

 private:
  const Session* client_ = nullptr;
  std::uint64_t client_id_ = 0;
  std::string source_;
  State state_ = State::none;
};

}  // namespace mayfly
