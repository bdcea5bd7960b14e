#include "common/settings/server_settings.h"

#include <fmt/core.h>

#include "common/event.h"
#include "common/numbers.h"
#include "common/settings/bindings.h"
#include "common/text.h"

namespace mayfly {

using namespace setting;

namespace {

constexpr Choice<log::Level> kLevels[] = {{"debug", log::Level::debug},
                                          {"verbose", log::Level::verbose},
                                          {"notice", log::Level::notice},
                                          {"warning", log::Level::warning},
                                          {"nothing", log::Level::nothing}};

// The letters, in the order of EventClass's bits.
constexpr std::string_view kEventLetters = "KEg$lshzxetdmn";
constexpr std::string_view kLettersOfA = "g$lshzxetd";

constexpr std::uint32_t event_bits(std::string_view letters) {
  std::uint32_t bits = 0;
  for (const char letter : letters) {
    bits |= letter == 'A' ? event_bits(kLettersOfA) : 1U << kEventLetters.find(letter);
  }
  return bits;
}
static_assert(event_bits("n") == static_cast<std::uint32_t>(EventClass::created));

// A string's size has 32 bits. Redis has no such bound, and files give a huge value to mean none.
Binding longest_argument(std::int64_t& field) {
  constexpr std::int64_t kMost = UINT32_MAX;
  Binding binding = bytes(field, 1 << 20, kMost);
  binding.set = [&field, set = std::move(binding.set)](Words words) {
    if (parse_bytes(words[0]).value_or(0) <= kMost) return set(words);
    field = kMost;
    return Status{};
  };
  return binding;
}

Binding event_classes(std::uint32_t& field) {
  return {.set = [&field](Words words) -> Status {
            std::string letters = words[0];
            std::erase(letters, 'a');  // Redis 8.8's class for arrays, of which there are none.
            if (letters.find_first_of("ocSTIV") != letters.npos) {
              return Error{
                  "mayfly does not publish Redis 8's events for overwritten keys, changed types "
                  "and subkeys. Leave out the letters o, c, S, T, I and V"};
            }
            if (letters.find_first_not_of(fmt::format("A{}", kEventLetters)) != letters.npos) {
              return Error{"Invalid event class character. Use 'Ag$lshzxeKEtmdn'."};
            }
            field = event_bits(letters);
            return {};
          },
          .get =
              [&field] {
                std::string letters;
                std::uint32_t left = field;
                for (const char letter : fmt::format("A{}nKEm", kLettersOfA)) {
                  const std::uint32_t bits = event_bits({&letter, 1});
                  if ((left & bits) != bits) continue;
                  letters += letter;
                  left &= ~bits;
                }
                return letters;
              },
          .accepts = "letters of `AKEg$lshzxetdmn`"};
}

Binding permissions(std::int64_t& field) {
  return {
      .set = [&field](Words words) -> Status {
        const std::string& word = words[0];
        std::uint16_t bits = 0;
        const auto parsed = std::from_chars(word.data(), word.data() + word.size(), bits, 8);
        if (parsed.ec != std::errc{} || parsed.ptr != word.data() + word.size() || bits > 0777) {
          return Error{"argument must be an octal number up to 777"};
        }
        field = bits;
        return {};
      },
      .get = [&field] { return fmt::format("{:o}", field); },
      .accepts = "octal"};
}

constexpr std::pair<std::string_view, bool SignalShutdown::*> kShutdownOptions[] = {
    {"save", &SignalShutdown::save},
    {"nosave", &SignalShutdown::nosave},
    {"now", &SignalShutdown::now},
    {"force", &SignalShutdown::force}};

Binding shutdown_options(SignalShutdown& field) {
  return {.set = [&field](Words words) -> Status {
            SignalShutdown chosen;
            for (const std::string& word : words) {
              const std::string name = lower_case(word);
              // Valkey's `safe` and `failover` concern only its clusters.
              bool known = name == "default" || name == "safe" || name == "failover";
              for (const auto& [option, flag] : kShutdownOptions) {
                if (name == option) known = chosen.*flag = true;
              }
              if (known) continue;
              return Error{
                  "argument(s) must be one of the following: default, save, nosave, now, force"};
            }
            if (chosen.save && chosen.nosave) return Error{"save and nosave exclude each other"};
            field = chosen;
            return {};
          },
          .get =
              [&field] {
                std::vector<std::string> names;
                for (const auto& [option, flag] : kShutdownOptions) {
                  if (field.*flag) names.emplace_back(option);
                }
                return names.empty() ? std::string{"default"} : joined(names);
              },
          .accepts = "default, or any of save, nosave, now and force",
          .shape = Binding::Shape::words};
}

Binding bytes_or_percent(std::int64_t& field) {
  return {
      .set = [&field](Words words) -> Status {
        constexpr Unit kPercent[] = {{"%", 1}};
        const auto percent = parse_amount(words[0], kPercent);
        if (percent > 100) return Error{"percentage argument must be less or equal to 100"};
        const auto amount = percent ? -*percent : parse_bytes(words[0]);
        if (!amount) return Error{"argument must be a memory or percent value"};
        field = *amount;
        return {};
      },
      .get = [&field] { return field < 0 ? fmt::format("{}%", -field) : std::to_string(field); },
      .accepts = "bytes, or a percentage of `maxmemory`"};
}

Status set_output_limit(ClientSettings& clients, Words words) {
  const auto kind = lower_case(words[0]);
  OutputLimit* limit = kind == "normal"                       ? &clients.normal_output
                       : kind == "replica" || kind == "slave" ? &clients.replica_output
                       : kind == "pubsub"                     ? &clients.pubsub_output
                                                              : nullptr;
  if (limit == nullptr) {
    return Error{"Invalid client class specified in buffer limit configuration."};
  }
  const auto hard = parse_bytes(words[1]);
  const auto soft = parse_bytes(words[2]);
  const auto soft_time = parse_integer(words[3]).value_or(-1);
  if (!hard || !soft || soft_time < 0 || soft_time > INT32_MAX) {
    return Error{"Error in hard, soft or soft_seconds setting in buffer limit configuration."};
  }
  *limit = {*hard, *soft, std::chrono::seconds{soft_time}};
  return {};
}

Binding output_limits(ClientSettings& clients) {
  return {.set = [&clients](Words words) -> Status {
            if (words.size() % 4 != 0) {
              return Error{"Wrong number of arguments in buffer limit configuration."};
            }
            for (; !words.empty(); words = words.subspan(4)) {
              if (Status set = set_output_limit(clients, words); !set) return set;
            }
            return {};
          },
          .get =
              [&clients] {
                const auto spell = [](const OutputLimit& limit) {
                  return fmt::format("{} {} {}", limit.hard, limit.soft, limit.soft_time.count());
                };
                return fmt::format("normal {} slave {} pubsub {}", spell(clients.normal_output),
                                   spell(clients.replica_output), spell(clients.pubsub_output));
              },
          .accepts = "normal, replica or pubsub, then hard bytes, soft bytes and seconds",
          .shape = Binding::Shape::words};
}

}  // namespace

void add_server_settings(SettingTable& table, ServerSettings& server) {
  table.area("Server");
  table.add(
      {.name = "bind",
       .value = addresses(server.bind),
       .change = Change::at_start,
       .summary =
           "The addresses to listen on; one with a leading `-` is skipped if it is unavailable."});
  table.add({.name = "port",
             .value = integer(server.port, 0, 65535),
             .change = Change::at_start,
             .summary = "The TCP port for clients and replicas."});
  table.add({.name = "unixsocket",
             .value = text(server.unixsocket),
             .change = Change::at_start,
             .summary = "The path of a Unix socket to listen on too."});
  table.add({.name = "unixsocketperm",
             .value = permissions(server.unixsocketperm),
             .change = Change::at_start,
             .summary = "Its permissions; 0 leaves them to the umask."});
  table.add({.name = "io-threads",
             .value = integer(server.io_threads, 1, 128),
             .change = Change::at_start,
             .summary = "The threads that serve clients. One keeps the keyspace; the rest, if any, "
                        "do the sockets' reading and writing, TLS and parsing."});
  table.add({.name = "tcp-backlog",
             .value = integer(server.tcp_backlog),
             .change = Change::at_start,
             .summary = "How many connections may wait to be accepted."});
  table.add(
      {.name = "tcp-keepalive",
       .value = seconds(server.tcp_keepalive),
       .summary = "The silence after which TCP probes a new connection's peer; 0 for never."});
  table.add({.name = "protected-mode",
             .value = yes_no(server.protected_mode),
             .summary = "Serves only loopback clients while there is no password."});
  table.add({.name = "databases",
             .value = integer(server.databases, 1, 65536),
             .change = Change::at_start,
             .summary = "How many numbered databases there are."});
  table.add({.name = "dir",
             .value = text(server.dir),
             .change = Change::at_start_for_safety,
             .summary = "The folder for snapshots and the AOF."});
  table.add(
      {.name = "logfile",
       .value = text(server.logfile),
       .change = Change::at_start,
       .summary = "The file to log to, made anew after a rotation; empty for standard output."});
  table.add({.name = "daemonize",
             .value = yes_no(server.daemonize),
             .change = Change::at_start,
             .summary =
                 "Goes to the background once it is listening; only `logfile` then gets the log."});

  table.add({.name = "pidfile",
             .value = text(server.pidfile),
             .change = Change::at_start,
             .summary = "A file that holds the process id while the node runs."});
  table.add({.name = "disable-thp",
             .value = yes_no(server.disable_thp),
             .change = Change::at_start,
             .summary = "Keeps the process off transparent huge pages, which make look-ups faster. "
                        "Redis avoids them because it forks; mayfly does not."});
  table.add({.name = "shutdown-on-sigint",
             .value = shutdown_options(server.on_sigint),
             .summary = "The options of SHUTDOWN with which SIGINT stops the node."});
  table.add({.name = "shutdown-on-sigterm",
             .value = shutdown_options(server.on_sigterm),
             .summary = "The same for SIGTERM."});
  table.add({.name = "loglevel",
             .value = one_of(server.loglevel, kLevels),
             .summary = "The least important messages that are logged."});
  table.add({.name = "notify-keyspace-events",
             .value = event_classes(server.notify_keyspace_events),
             .summary = "Which changes to keys are published, by Redis's letters."});
}

void add_client_settings(SettingTable& table, ClientSettings& clients) {
  constexpr std::int64_t kKilobyte = 1 << 10;
  constexpr std::int64_t kMegabyte = 1 << 20;
  table.area("Clients");
  table.add({.name = "maxclients",
             .value = integer(clients.maxclients, 1, UINT32_MAX),
             .summary = "Connections beyond this many get an error and are closed."});
  table.add({.name = "timeout",
             .value = seconds(clients.timeout),
             .summary = "Closes a client that has been idle this long; 0 for never."});
  table.add({.name = "proto-max-bulk-len",
             .value = longest_argument(clients.proto_max_bulk_len),
             .summary = "The longest argument, and the longest string that a command may build. "
                        "A larger value, such as `4gb`, is taken as the largest."});
  table.add({.name = "client-query-buffer-limit",
             .value = bytes(clients.query_buffer_limit, kMegabyte),
             .summary = "Closes a client whose unfinished or waiting requests grow past this."});
  table.add({.name = "client-output-buffer-limit",
             .value = output_limits(clients),
             .summary = "Closes a client whose unsent replies pass the hard limit, or stay past "
                        "the soft one for that long; 0 is no limit."});
  table.add({.name = "client-output-pause",
             .value = bytes(clients.output_pause, kKilobyte),
             .summary = "With this much unsent, a client's further requests wait."});
  table.add({.name = "client-read-ahead",
             .value = bytes(clients.read_ahead, kKilobyte),
             .summary =
                 "With this much of its requests waiting, a client is no longer read from, unless "
                 "it is in a blocking command or has stopped taking its replies."});
  table.add({.name = "maxmemory-clients",
             .value = bytes_or_percent(clients.maxmemory_clients),
             .summary = "Closes the largest clients while all their buffers together exceed this; "
                        "0 is no limit."});
}

}  // namespace mayfly
