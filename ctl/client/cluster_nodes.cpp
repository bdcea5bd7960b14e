#include "ctl/client/cluster_nodes.h"

#include <algorithm>
#include <ranges>

#include "common/numbers.h"

namespace mayfly::ctl {
namespace {

std::vector<std::string_view> pieces_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find_first_of(separators));
    if (!piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(text.size(), piece.size() + 1));
  }
  return pieces;
}

// The field is like 10.0.0.1:6379@16379,name. An IPv6 address has no brackets, and a node that has
// met no other gives no host.
Address address_in(std::string_view field, const Address& asked) {
  field = field.substr(0, field.find_first_of("@,"));
  const std::size_t colon = std::min(field.rfind(':'), field.size());
  const auto port = parse_integer(field.substr(std::min(colon + 1, field.size())));
  return {colon == 0 ? asked.host : std::string{field.substr(0, colon)},
          static_cast<std::uint16_t>(port.value_or(0))};
}

// A line is: id, address, flags, its primary, two times, epoch, state of the link, and slots.
Result<ListedNode> node_in(std::string_view line, const Address& asked) {
  constexpr std::size_t kFirstSlots = 8;
  const std::vector<std::string_view> words = pieces_of(line, " ");
  if (words.size() < kFirstSlots) return Error{"CLUSTER NODES gave a line that is too short"};
  const auto has_flag = [&](std::string_view flag) { return words[2].find(flag) != flag.npos; };
  ListedNode node{.id = std::string{words[0]},
                  .address = address_in(words[1], asked),
                  .has_address = !has_flag("noaddr") && !has_flag("handshake"),
                  .is_replica = words[3] != "-"};
  for (const std::string_view word : words | std::views::drop(kFirstSlots)) {
    if (word.starts_with('[')) {
      node.has_open_slot = true;
      continue;
    }
    const auto range = parse_slot_range(word);
    if (!range) return Error{"CLUSTER NODES gave a bad range of slots"};
    for (std::size_t slot = range->first; slot <= range->last; ++slot) node.slots[slot] = true;
  }
  return node;
}

}  // namespace

Result<std::vector<ListedNode>> parse_cluster_nodes(std::string_view reply, const Address& asked) {
  std::vector<ListedNode> nodes;
  for (const std::string_view line : pieces_of(reply, "\r\n")) {
    auto node = node_in(line, asked);
    if (!node) return node.error();
    nodes.push_back(std::move(*node));
  }
  return nodes;
}

Result<std::vector<ListedNode>> cluster_nodes_of(NodeConnection& node) {
  const auto reply = node.ask({"CLUSTER", "NODES"});
  if (!reply) return reply.error();
  auto nodes = parse_cluster_nodes(reply->text, node.address());
  if (!nodes) return node.failure(nodes.error().message);
  return nodes;
}

}  // namespace mayfly::ctl
