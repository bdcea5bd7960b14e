#include "tests/support/machine.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "common/log.h"
#include "common/settings/config.h"
#include "common/text.h"
#include "replication/replication_log.h"
#include "server/group/group_settings.h"
#include "server/node.h"
#include "tests/disks/memory_folder.h"
#include "tests/disks/memory_store.h"
#include "tests/support/election_loop.h"
#include "tests/support/network.h"

namespace mayfly {
namespace {

// Nodes log only if MAYFLY_TEST_LOG is set.
Config config_of(const Address& address, std::string_view flags) {
  const auto* level = std::getenv("MAYFLY_TEST_LOG") != nullptr ? "verbose" : "nothing";
  const auto line = fmt::format("--port {} --save '' --loglevel {} {}", address.port, level, flags);
  auto config = load_config(split_words(line).value());
  if (!config) throw std::invalid_argument{config.error().message};
  log::set_level(config->settings.server.loglevel);
  return std::move(*config);
}

}  // namespace

// What lasts from a start to a stop.
struct Machine::Process {
  explicit Process(Machine& machine)
      : loop{std::make_shared<Loop>(machine.timeline_, machine.address_.host)},
        dialer{machine.network_, loop},
        election{{machine.timeline_, machine.network_, machine.clock_, *loop,
                  machine.ballot_worker_, fmt::format("boot-{}", machine.boots_)}},
        environment{.clock = machine.clock_,
                    .seed = machine.timeline_.random()(),
                    .secrets = {[&machine] { return machine.timeline_.random()(); }},
                    .dialer = dialer,
                    .folder = *machine.folder_,
                    .file_worker = machine.file_worker_,
                    .aof_worker = machine.aof_worker_,
                    .free_worker = machine.free_worker_,
                    .journal_store = [&machine] { return machine.journal_; },
                    .stopped =
                        [this, &machine](const Status& status) {
                          if (!status) machine.failure_ = status.error().message;
                          loop->at(0ns, [&machine] { machine.kill(); });
                        },
                    .election = &election} {}

  std::shared_ptr<Loop> loop;
  NetworkDialer dialer;
  SimulatedElectionLoop election;
  Environment environment;
  std::optional<Node> node;
};

Machine::Machine(Timeline& timeline, Network& network, Address address, std::string flags)
    : timeline_{timeline},
      network_{network},
      address_{std::move(address)},
      flags_{std::move(flags)} {
  wipe_disk();
}

Machine::~Machine() { kill(); }

std::string Machine::host_and_port() const {
  return fmt::format("{} {}", address_.host, address_.port);
}

bool Machine::running() const { return process_ != nullptr; }

Node& Machine::node() {
  if (!running()) throw std::logic_error{address_.host + " is not running. " + failure_};
  return *process_->node;
}

Client& Machine::client() {
  if (!client_ || !client_->connected()) {
    client_ = std::make_unique<Client>(timeline_, network_, address_);
  }
  return *client_;
}

std::string Machine::info(std::string_view field) {
  const std::string text = connect().run("INFO everything").text;
  const std::string label = fmt::format("\n{}:", field);
  const auto found = text.find(label);
  if (found == std::string::npos) throw std::out_of_range{fmt::format("INFO has no {}", field)};
  const auto start = found + label.size();
  return text.substr(start, text.find('\r', start) - start);
}

std::string Machine::stream_bytes(Offset from) {
  std::string bytes;
  for (ReplicationLog::Reader reader{node().repl_log(), from}; reader.behind() > 0;) {
    bytes += reader.peek();
    reader.advance(reader.peek().size());
  }
  return bytes;
}

std::vector<std::string> Machine::take_stream() {
  ReplicationLog& repl_log = node().repl_log();
  repl_log.activate();
  const std::string bytes =
      stream_bytes(std::clamp(taken_, repl_log.backlog_start(), repl_log.offset()));
  taken_ = repl_log.offset();
  std::vector<std::string> commands;
  for (std::string_view rest = bytes; !rest.empty();) {
    auto command = take_reply(rest);
    if (!command || !*command) throw std::runtime_error{"the stream does not hold whole commands"};
    std::vector<std::string> words;
    for (ReplyValue& word : (*command)->items) words.push_back(std::move(word.text));
    if (words.at(0) == "PING" || words.at(0) == "REPLCONF") continue;
    commands.push_back(fmt::format("{}", fmt::join(words, " ")));
  }
  return commands;
}

std::vector<std::string> Machine::effects_of(std::string_view line) {
  take_stream();
  run(line);
  return take_stream();
}

void Machine::start(std::string_view more_flags) {
  kill();
  flags_.append(" ").append(more_flags);
  Config config = config_of(address_, flags_);
  failure_.clear();
  if (const Status resumed = resume_founded_group(config.settings, *folder_); !resumed) {
    failure_ = resumed.error().message;
    return;
  }
  if (client_) client_->close();
  process_ = std::make_unique<Process>(*this);
  serve_workers(process_->loop.get());
  Node& node = process_->node.emplace(std::move(config), process_->environment);
  network_.listen(address_, process_->loop,
                  [this, &node](const Address& remote, Network::MakeConnection make_connection) {
                    Session& session = node.accept({.remote = remote, .local = address_});
                    session.connect(make_connection(session));
                  });
  process_->loop->run([this, &node] { return clock_.when(node.turn()); });
}

// The disk refuses writes meanwhile, since a killed process runs no destructors.
void Machine::kill() {
  if (!running()) return;
  const bool was_full = disk_full_;
  set_disk_full(true);
  network_.stop_listening(address_);
  process_->loop->end();
  serve_workers(nullptr);
  ballot_worker_.serve(nullptr);
  process_.reset();
  set_disk_full(was_full);
}

void Machine::cut_power() {
  network_.silence(address_.host);
  kill();
  ++boots_;
  folder_->crash();
  journal_->crash(timeline_.random().below(3));
}

void Machine::wipe_disk() {
  folder_ = std::make_unique<MemoryFolder>();
  journal_ = std::make_shared<MemoryJournalStore>();
  disk_full_ = false;
}

void Machine::set_frozen(bool frozen) {
  set_busy(frozen);
  if (running()) process_->election.loop().set_frozen(frozen);
}

void Machine::set_busy(bool busy) {
  if (running()) process_->loop->set_frozen(busy);
}

void Machine::set_disk_full(bool full) {
  disk_full_ = full;
  folder_->fail_writes(full);
  journal_->fail_writes(full);
}

void Machine::serve_workers(Loop* loop) {
  for (QueuedWorker* worker : {&file_worker_, &aof_worker_, &free_worker_}) worker->serve(loop);
}

}  // namespace mayfly
