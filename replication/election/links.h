// The connections that carry the election's messages, one each way between two members.
//
// The caller authenticates on the data port, sends ELECTION LINK and waits for OK. From then on it
// sends messages, or blank lines when it has none, and the other end answers each read with a line
// break. So both ends notice a dead path in about a timeout, far sooner than TCP would.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/byte_buffer.h"
#include "common/connection.h"
#include "common/resp/request_parser.h"
#include "replication/election/election_thread.h"
#include "replication/election/message.h"

namespace mayfly {

class OutgoingLink final : public ConnectionHandler {
 public:
  OutgoingLink(Address member, Milliseconds timeout);

  // The message is dropped unless the link is up.
  void send(const election::Message& message);
  // Dials, flushes and gives up, as is due. `login` is a request, or empty.
  SteadyTime advance(SteadyTime now, Dialer& dialer, const std::string& login);
  // How the member refused the link, until it accepts one.
  const std::string& refusal() const { return refusal_; }

  void receive(std::string_view bytes) override;
  bool wants_input() const override { return true; }
  std::string_view output() override { return output_.view(); }
  void sent(std::size_t count) override { output_.consume(count); }
  void disconnected(std::string_view /*why*/) override { broken_ = true; }

 private:
  enum class Stage : std::uint8_t { down, logging_in, asking, up };

  void take_answer(std::string_view line);

  Address member_;
  Milliseconds timeout_;
  Stage stage_ = Stage::down;
  bool broken_ = false;
  bool answered_ = false;  // Since the last turn.
  SteadyTime deadline_{};  // For the next answer or, while down, the next attempt.
  SteadyTime spoke_at_{};
  Milliseconds back_off_{0};
  std::string input_;
  std::string refusal_;
  ByteBuffer output_;
  std::unique_ptr<Connection> connection_;
};

class IncomingLink final : public ConnectionHandler {
 public:
  IncomingLink(const ElectionThread::Joiner& join, SteadyTime now);

  // Moves out what has arrived. Returns false once the link is of no more use.
  bool collect(SteadyTime now, std::vector<election::Message>& messages);

  void receive(std::string_view bytes) override { input_.append(bytes); }
  bool wants_input() const override { return true; }
  std::string_view output() override { return output_; }
  void sent(std::size_t count) override { output_.remove_prefix(count); }
  void disconnected(std::string_view /*why*/) override { broken_ = true; }

 private:
  ByteBuffer input_;
  RequestParser parser_;
  std::string_view output_ = "+OK\r\n";
  SteadyTime heard_at_;
  bool broken_ = false;
  std::unique_ptr<Connection> connection_;
};

}  // namespace mayfly
