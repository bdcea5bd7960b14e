#include "server/clients/session.h"

#include <algorithm>
#include <utility>

#include "common/log.h"
#include "common/settings/settings.h"
#include "server/access/access_control.h"
#include "server/clients/admission.h"
#include "server/clients/blocking.h"
#include "server/clients/clients.h"
#include "server/clients/dispatcher.h"
#include "server/node.h"
#include "server/roles/roles.h"

namespace mayfly {
namespace {

// Until a client has logged in, this stands for client-output-pause and client-read-ahead.
constexpr std::size_t kUnauthenticatedBuffer = std::size_t{16} << 10;

}  // namespace

Session::Session(Node& node, std::uint64_t id, Endpoints endpoints)
    : Caller{bytes()},
      node_{node},
      id_{id},
      endpoints_{std::move(endpoints)},
      created_{node.clock().steady()},
      output_pause_{kUnauthenticatedBuffer} {
  state.last_active = created_;
  state.hello.address.host = endpoints_.remote.host;
  node.part<AccessControl>().log_out(*this);
}

std::unique_ptr<Connection> Session::take_connection() {
  auto connection = std::move(connection_);
  close();
  return connection;
}

ClientType Session::type() const {
  if (feed_ != nullptr) return ClientType::replica;
  return subscribed() ? ClientType::pubsub : ClientType::normal;
}

const OutputLimit& Session::output_limit() const {
  const ClientSettings& limits = node_.settings().clients;
  if (state.monitors) return limits.pubsub_output;
  if (type() == ClientType::normal) return limits.normal_output;
  return type() == ClientType::pubsub ? limits.pubsub_output : limits.replica_output;
}

std::size_t Session::memory() const {
  return sizeof *this + input_.capacity() + bytes().capacity() + pushes_.capacity() +
         (transaction ? transaction->memory : 0);
}

bool Session::subscribed() const {
  return std::ranges::any_of(state.subscriptions, [](const auto& names) { return !names.empty(); });
}

void Session::halt(Halt halt) {
  if (halt_ < Halt::ending) halt_ = halt;
}

void Session::end_after_reply() {
  halt(Halt::ending);
  node_.clients().flush_soon(*this);
}

void Session::close() {
  if (closed()) return;
  halt_ = Halt::closed;
  connection_.reset();
  node_.clients().flush_soon(*this);
}

void Session::drop(std::string_view why) {
  if (closed()) return;
  log::warning("Closing client {} at {}: {}", id_, endpoints_.remote.text(), why);
  close();
}

void Session::receive(std::string_view bytes, const std::vector<const Batch*>& parsed) {
  node_.clients().counters().bytes_in += bytes.size();
  if (halt_ >= Halt::ending) return;
  if (in_command_) return late_input_.append(bytes);
  if (!input_.empty()) {
    input_.append(bytes);
    return resume();
  }
  input_.append(bytes.substr(serve(bytes, parsed)));
  after_serving();
}

void Session::resume() {
  input_.consume(serve(input_.view()));
  after_serving();
}

std::size_t Session::serve(std::string_view input, const std::vector<const Batch*>& parsed) {
  output_pause_ = static_cast<std::size_t>(node_.settings().clients.output_pause);
  if (!login.authenticated) output_pause_ = kUnauthenticatedBuffer;
  reply.set_limit(node_.clients().reply_limit(*this));
  return node_.dispatcher().serve(*this, input, parsed);
}

void Session::after_serving() {
  if (!late_input_.empty()) [[unlikely]] {
    input_.append(std::exchange(late_input_, {}).view());
    node_.dispatcher().resume_soon(*this);
  }
  const std::size_t held = input_.size() + (transaction ? transaction->memory : 0);
  if (held > static_cast<std::size_t>(node_.settings().clients.query_buffer_limit)) {
    ++node_.clients().counters().over_query_limit;
    reply.error("ERR the request is larger than client-query-buffer-limit");
    log::warning("Closing client {} at {}: it passed client-query-buffer-limit", id_,
                 endpoints_.remote.text());
    end_after_reply();
  }
  if (halt_ >= Halt::ending) input_ = {};
  if (has_read_ahead() && halt_ == Halt::none && !runnable() && !std::exchange(warned_, true)) {
    log::warning(
        "Client {} at {} passed client-read-ahead: it is not read from until it takes its replies",
        id_, endpoints_.remote.text());
  }
  if (input_ended_ && halt_ == Halt::blocked) return close();
  if (input_ended_ && runnable() && !accounting.listed_for_resume) end_after_reply();
  node_.clients().flush_soon(*this);
}

bool Session::has_read_ahead() const {
  return input_.size() >= static_cast<std::size_t>(node_.settings().clients.read_ahead);
}

// It goes on reading while it is halted, up to a point, for a client that sends a whole pipeline
// before it reads. A blocked one is always read, or an element could be handed to one that has
// left.
bool Session::wants_input() const {
  if (input_ended_ || halt_ >= Halt::ending) return false;
  if (accounting.listed_for_resume || in_command_) return false;
  if (runnable() || halt_ == Halt::blocked) return true;
  return login.authenticated ? !has_read_ahead() : input_.size() < kUnauthenticatedBuffer;
}

std::string_view Session::output() {
  if (in_command_) return {};
  if (feed_ == nullptr || !bytes().empty()) return sendable();
  node_.roles().before_feeding();
  return feed_->output();
}

void Session::sent(std::size_t count) {
  auto& counters = node_.clients().counters();
  counters.bytes_out += count;
  if (bytes().empty()) {
    counters.bytes_to_replicas += count;
    return feed_->sent(count, node_.clock().steady());
  }
  state.last_active = node_.admission().now();  // A client that takes its replies is not idle.
  const bool was_runnable = runnable();
  Outbox::sent(count);
  if (!was_runnable && runnable()) node_.dispatcher().resume_soon(*this);
  if (halt_ == Halt::ending && bytes().empty()) node_.clients().flush_soon(*this);
}

// Requests that wait only for a snapshot or the disk still run: the client cannot know of that
// wait, and may have closed just its own half. Those that a pause holds are given up.
void Session::input_ended() {
  const bool paused = halt_ == Halt::parked && node_.admission().paused() != Pause::none;
  if (feed_ != nullptr || paused) return close();
  input_ended_ = true;
  if (!in_command_) after_serving();
}

void Session::disconnected(std::string_view /*why*/) { close(); }

void Session::push(FunctionRef<void(Reply&)> write) {
  if (halt_ >= Halt::ending) return;
  if (in_command_) {
    Reply later{pushes_};
    later.set_protocol(reply.protocol());
    return write(later);
  }
  if (node_.admission().holds(kReadOnly)) hold();
  reply.set_limit(node_.clients().reply_limit(*this));
  write(reply);
  node_.clients().flush_soon(*this);
}

void Session::append_pushes() {
  reply.raw(pushes_.view());
  pushes_ = {};
}

void Session::flush() {
  if (connection_) connection_->wake();
  if (feed_ != nullptr && feed_->ended()) return close();
  if (halt_ == Halt::ending && bytes().empty() && (!connection_ || connection_->finish())) close();
}

void Session::shed_buffers() {
  if (input_.empty()) input_ = {};
  if (bytes().empty()) bytes() = {};
}

std::string Session::forbidden(const Command& command, Args args, Nesting nesting) {
  if (login.permits(command, args)) return {};
  return node_.part<AccessControl>().refuse(*this, command, args, nesting);
}

std::string_view Session::refusal(CommandFlags flags) { return node_.admission().refusal(flags); }

void Session::serve_others() { node_.dispatcher().serve_others(); }

bool Session::block(Request request, Args keys, ValueType type, Milliseconds timeout) {
  node_.blocking().wait_for_keys(*this, request, keys, type, timeout);
  return true;
}

}  // namespace mayfly
