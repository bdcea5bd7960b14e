// The next few requests of a pipeline, parsed together so that their cache misses overlap.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "commands/command.h"
#include "common/resp/request_parser.h"

namespace mayfly {

class CommandTable;
class Database;

class Batch {
 public:
  struct Item {
    Request request;         // An empty request has no arguments.
    const Command* command;  // Null if the arguments do not resolve.
    std::size_t size;        // In the input.
  };

  // Why the batch has no more items.
  enum class Stop : std::uint8_t { full, out_of_input, malformed };

  // A caller that then uses fewer than all the items must reset the parser.
  Stop parse(RequestParser& parser, std::string_view input, const CommandTable& table,
             const RequestLimits& limits);
  // Starts fetching the bucket, and then the entry, of each item's first key.
  void prefetch(Database& database) const;

  std::span<const Item> items() const { return {items_.data(), count_}; }

 private:
  static constexpr std::size_t kMaxItems = 32;

  std::array<Item, kMaxItems> items_{};
  std::size_t count_ = 0;
  std::vector<std::string_view> args_;
};

}  // namespace mayfly
