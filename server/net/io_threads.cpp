#include "server/net/io_threads.h"

#include <boost/asio/post.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include "server/clients/session.h"
#include "server/net/connection.h"
#include "server/net/loop_thread.h"
#include "server/net/mail.h"
#include "server/node.h"

namespace mayfly {
namespace {

using Kind = Mail::Kind;

constexpr std::size_t kWindow = std::size_t{256} << 10;
// The last bytes of a session that was cut short get this long to leave.
constexpr auto kLongestFarewell = 10s;

// The room that the far end has left, and what this end has taken and not yet told it of.
struct Window {
  std::size_t in_flight = 0;
  std::size_t owed = 0;

  bool open() const { return in_flight < kWindow; }
  void took(std::size_t count, Mail& mail, std::uint64_t connection) {
    owed += count;
    if (owed >= kWindow / 4) mail.add_credit(connection, std::exchange(owed, 0));
  }
};

// Stands in for a session on an I/O thread.
struct FarPeer final : Peer {
  FarPeer(Mailbox& to_node, std::uint64_t connection) : mailbox{to_node}, id{connection} {}

  void receive(std::string_view bytes) override {
    mailbox.draft().add(Kind::bytes, id, bytes);
    window.in_flight += bytes.size();
    wants_wake(*this);
  }
  bool wants_input() const override { return window.open() && !ended; }
  std::string_view output() override { return unsent.view(); }
  void sent(std::size_t count) override {
    unsent.consume(count);
    window.took(count, mailbox.draft(), id);
    report_if_finished();
  }
  void input_ended() override {
    ended = true;
    mailbox.draft().add(Kind::input_ended, id);
  }
  void disconnected(std::string_view why) override {
    mailbox.draft().add(Kind::closed, id, why);
    wire.reset();
  }
  void report_if_finished() {
    if (unsent.empty() && std::exchange(finishing, false)) mailbox.draft().add(Kind::closed, id);
  }

  Mailbox& mailbox;
  std::uint64_t id;
  std::function<void(FarPeer&)> wants_wake;
  Window window;
  ByteBuffer unsent;
  bool ended = false;
  bool finishing = false;
  bool listed = false;
  std::unique_ptr<MovableWire> wire;
};

}  // namespace

// One I/O thread, and the node's end of its connections.
class IoThreads::Lane {
 public:
  explicit Lane(EventLoop& node_loop) : node_loop_{node_loop} {
    thread_.start("mayfly-io", [this] { return far_turn(); });
  }
  ~Lane() { thread_.stop(); }

  std::unique_ptr<Wire> open(Transport transport, Session& session) {
    const std::uint64_t id = ++last_id_;
    to_thread_.draft().add_task([this, id, transport = std::move(transport)] {
      FarPeer& far = *(far_[id] = std::make_unique<FarPeer>(to_node_, id));
      far.wants_wake = [this](FarPeer& which) { wake_soon(which); };
      far.wire = mayfly::wire_of(thread_.loop(), transport, far);
      wake_soon(far);
    });
    return std::make_unique<NearWire>(*this, id, session);
  }

  void send_mail() {
    if (to_thread_.send()) thread_.loop().post([] {});
  }
  void read_mail_soon() {
    boost::asio::post(node_loop_.io(), [this] { read_mail(); });
  }

 private:
  // Stands in for a socket on the keyspace thread.
  class NearWire final : public MovableWire {
   public:
    NearWire(Lane& lane, std::uint64_t id, Session& session)
        : lane_{lane}, id_{id}, session_{session} {
      lane_.near_[id] = this;
    }
    ~NearWire() override {
      lane_.near_.erase(id_);
      mail().add(Kind::closed, id_);
    }

    void wake() override {
      while (window_.open()) {
        const auto bytes = session_.output().substr(0, kWindow);
        if (bytes.empty()) break;
        mail().add(Kind::bytes, id_, bytes);
        window_.in_flight += bytes.size();
        session_.sent(bytes.size());
      }
      if (!has_backlog() || !session_.wants_input() || std::exchange(delivering_, true)) return;
      boost::asio::post(lane_.node_loop_.io(), [&lane = lane_, id = id_] {
        const auto found = lane.near_.find(id);
        if (found != lane.near_.end()) found->second->deliver_backlog();
        lane.node_loop_.stir();
      });
    }

    bool finish() override {
      if (std::exchange(finishing_, true)) return false;
      mail().add_task([&lane = lane_, id = id_] {
        FarPeer& far = *lane.far_.at(id);
        far.finishing = true;
        far.report_if_finished();
      });
      return false;
    }

    void give_up(std::function<void(Transport)> take) override {
      mail().add_task([&lane = lane_, id = id_, take = std::move(take)] {
        FarPeer& far = *lane.far_.at(id);
        if (far.wire) far.wire->give_up(take);
      });
    }

    // Any of the Peer's calls here may destroy this.
    void take(const Mail::Note& note) {
      if (note.kind == Kind::closed) return session_.disconnected(note.bytes);
      const bool welcome = !has_backlog() && session_.wants_input();
      if (note.kind == Kind::input_ended && welcome) return session_.input_ended();
      if (note.kind == Kind::bytes && welcome) {
        window_.took(note.size, mail(), id_);
        return session_.receive(note.bytes, note.parsed);
      }
      if (note.kind == Kind::credit) window_.in_flight -= note.size;
      ended_ |= note.kind == Kind::input_ended;
      unread_.append(note.bytes);
      wake();
    }

   private:
    Mail& mail() { return lane_.to_thread_.draft(); }
    bool has_backlog() const { return !unread_.empty() || ended_; }

    void deliver_backlog() {
      delivering_ = false;
      if (unread_.empty()) {
        if (std::exchange(ended_, false)) session_.input_ended();
        return;
      }
      const ByteBuffer bytes = std::exchange(unread_, {});
      window_.took(bytes.size(), mail(), id_);
      session_.receive(bytes.view());
    }

    Lane& lane_;
    std::uint64_t id_;
    Session& session_;
    Window window_;
    ByteBuffer unread_;   // It came while the Peer wanted no input.
    bool ended_ = false;  // The input has, and the Peer is yet to be told.
    bool delivering_ = false;
    bool finishing_ = false;
  };

  // On the keyspace thread. It counts as a socket's I/O, so it runs within a long script too.
  void read_mail() {
    to_node_.read([this](const Mail::Note& note) {
      if (const auto found = near_.find(note.connection); found != near_.end()) {
        found->second->take(note);
      }
    });
    node_loop_.stir();
  }

  // The rest is on the I/O thread.

  void wake_soon(FarPeer& far) {
    if (!std::exchange(far.listed, true)) to_wake_.push_back(far.id);
  }

  SteadyTime far_turn() {
    to_thread_.read([this](const Mail::Note& note) {
      FarPeer& far = *far_.at(note.connection);
      if (note.kind == Kind::bytes) far.unsent.append(note.bytes);
      if (note.kind == Kind::credit) far.window.in_flight -= note.size;
      if (note.kind == Kind::closed) {
        far.ended = true;
        closing_.emplace_back(far.id, std::chrono::steady_clock::now() + kLongestFarewell);
      }
      wake_soon(far);
    });
    tell_node();
    for (const std::uint64_t id : to_wake_) {
      FarPeer& far = *far_.at(id);
      far.listed = false;
      if (far.wire) far.wire->wake();
    }
    to_wake_.clear();
    tell_node();
    std::erase_if(closing_, [this](const auto& closing) {
      const FarPeer& far = *far_.at(closing.first);
      const bool over =
          !far.wire || far.unsent.empty() || std::chrono::steady_clock::now() >= closing.second;
      return over && far_.erase(closing.first) > 0;
    });
    return closing_.empty() ? kNever : closing_.front().second;
  }

  void tell_node() {
    to_node_.draft().parse(all_commands());
    if (to_node_.send()) read_mail_soon();
  }

  EventLoop& node_loop_;
  Mailbox to_thread_;
  Mailbox to_node_;
  boost::unordered_flat_map<std::uint64_t, NearWire*> near_;
  std::uint64_t last_id_ = 0;

  LoopThread thread_;
  boost::unordered_flat_map<std::uint64_t, std::unique_ptr<FarPeer>> far_;
  std::vector<std::uint64_t> to_wake_;
  std::vector<std::pair<std::uint64_t, SteadyTime>> closing_;
};

IoThreads::IoThreads(EventLoop& node_loop, std::size_t count) : node_loop_{node_loop} {
  while (lanes_.size() < count) lanes_.push_back(std::make_unique<Lane>(node_loop));
}

IoThreads::~IoThreads() = default;

std::unique_ptr<Wire> IoThreads::wire_of(Transport transport, Session& session) {
  if (lanes_.empty()) return mayfly::wire_of(node_loop_, std::move(transport), session);
  return lanes_[next_++ % lanes_.size()]->open(std::move(transport), session);
}

void IoThreads::send_mail() {
  for (const auto& lane : lanes_) lane->send_mail();
}

void IoThreads::read_on_soon() {
  for (const auto& lane : lanes_) lane->read_mail_soon();
}

}  // namespace mayfly
