#include "tests/support/members.h"

#include "persistence/rdb/checksum.h"
#include "persistence/rdb/writer.h"
#include "replication/election/exchange.h"
#include "server/group/membership.h"
#include "server/node.h"
#include "server/roles/shutdown.h"
#include "tests/disks/memory_folder.h"

namespace mayfly {
namespace {

const Membership& membership_of(Machine& machine) { return machine.node().components().group; }

}  // namespace

bool has_joined(Machine& machine) { return machine.running() && membership_of(machine).joined(); }

election::GroupStatus status_of(Machine& machine) {
  return membership_of(machine).exchange().status();
}

LogPosition reported_end_of(Machine& machine) {
  return membership_of(machine).exchange().reported_end();
}

bool is_intact(Machine& machine) {
  if (!has_joined(machine)) return false;
  const election::GroupStatus status = status_of(machine);
  return status.members[status.self].report.health == election::Health::intact;
}

void begin_shutdown(Machine& machine) { machine.node().components().shutdown.begin({}); }

std::string read_file(Machine& machine, const std::string& name) {
  const auto file = machine.folder().open(name);
  return file ? *(*file)->read(0, (*file)->size()) : "";
}

void write_file(Machine& machine, const std::string& name, std::string_view bytes) {
  const auto file = *machine.folder().create("draft");
  if (!file->append(bytes) || !file->sync() || !machine.folder().rename("draft", name)) {
    throw std::runtime_error{"cannot write " + name};
  }
}

void replace_data(Machine& machine, std::string_view dump) {
  const std::string ballot = read_file(machine, election::kBallotFile);
  machine.wipe_disk();
  if (!ballot.empty()) write_file(machine, election::kBallotFile, ballot);
  if (!dump.empty()) write_file(machine, "dump.rdb", dump);
}

std::string dump_ending_at(LogPosition end) {
  ByteBuffer bytes;
  RdbWriter writer{bytes};
  writer.header({.stream = ReplicationState{.id = std::string(40, 'f'),
                                            .offset = end.offset,
                                            .term = end.term,
                                            .identity = end.identity}});
  // A string's type code, and then its name and its value, each after its length.
  bytes.append(std::string_view{"\0\7foreign\1x", 11});
  writer.finish();
  Checksum checksum;
  checksum.add(bytes.view());
  return std::string{bytes.view()} + checksum.trailer();
}

void flood_backlog(Client& client) {
  const std::string filler(std::size_t{70} << 10, 'x');
  for (int i = 0; i < 2; ++i) {
    client.send_bytes(encode_request({"SET", "filler", filler}));
    client.send("DEL filler");
  }
}

}  // namespace mayfly
