#include "tests/sim/crowd.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/command_table.h"
#include "server/all_commands.h"

namespace mayfly {

void Crowd::wake(Machine& machine, CommandFlags any_of) {
  Sender& sender = sender_at(machine);
  const double draw = random_.fraction();
  if (draw < 0.02) return send(sender, {"select", fmt::to_string(random_.below(kDatabases))});
  if (draw < 0.03) return send(sender, {"publish", "news", "text"});
  if (draw < 0.04) return send(sender, {"watch", "string0", "list0"});
  if (draw < 0.08) return send(sender, commands_.make_script());
  if (draw > 0.16) return send_one(sender, any_of);
  send(sender, {"multi"});
  for (auto left = random_.below(5); left > 0; --left) send_one(sender, any_of);
  send(sender, {random_.chance(0.9) ? "exec" : "discard"});
}

// Each machine has up to three, of which some speak RESP3.
Crowd::Sender& Crowd::sender_at(Machine& machine) {
  for (const auto& sender : senders_) take_replies(*sender);
  std::erase_if(senders_, [](const auto& sender) { return !sender->client.connected(); });
  auto skipped = random_.below(3);
  for (const auto& sender : senders_) {
    if (sender->machine == &machine && skipped-- == 0) return *sender;
  }
  Sender& sender = *senders_.emplace_back(std::make_unique<Sender>(machine));
  if (random_.chance(0.5)) send(sender, {"hello", "3"});
  return sender;
}

void Crowd::take_replies(Sender& sender) {
  while (const auto reply = sender.client.take()) {
    const std::string name = std::move(sender.unanswered.at(0));
    sender.unanswered.pop_front();
    if (reply->is_error() || reply->text == "QUEUED") continue;
    succeeded_.insert(name);
    if (name == "dump" && !reply->text.empty()) commands_.keep_payload(reply->text);
    if (name == "leaseget") commands_.keep_token(reply->items.at(1).text);
  }
}

void Crowd::send(Sender& sender, const Words& words) {
  const std::vector<std::string_view> args{words.begin(), words.end()};
  const Command* row = all_commands().resolve(args);
  sender.unanswered.emplace_back(row != nullptr ? row->name : "");
  sender.client.send(args);
}

void Crowd::send_one(Sender& sender, CommandFlags any_of) {
  send(sender, commands_.make(commands_.pick(any_of), sender.machine->clock().now()));
}

}  // namespace mayfly
