// A command's row: the one statement of its name, shape and nature, and of how it is documented.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "common/function_ref.h"
#include "common/resp/request.h"

namespace mayfly {

class Call;

using CommandFlags = std::uint32_t;

// These are Redis's flags, as COMMAND reports them.
inline constexpr CommandFlags kWrite = 1 << 0;
inline constexpr CommandFlags kReadOnly = 1 << 1;  // Reads the keyspace.
inline constexpr CommandFlags kDenyOom = 1 << 2;   // May use more memory.
inline constexpr CommandFlags kAdmin = 1 << 3;
inline constexpr CommandFlags kPubSub = 1 << 4;
inline constexpr CommandFlags kNoScript = 1 << 5;
inline constexpr CommandFlags kBlocking = 1 << 6;
inline constexpr CommandFlags kLoading = 1 << 7;  // Allowed while loading.
inline constexpr CommandFlags kStale = 1 << 8;    // Allowed on a replica with no link.
inline constexpr CommandFlags kFast = 1 << 9;
inline constexpr CommandFlags kNoAuth = 1 << 10;
inline constexpr CommandFlags kMayReplicate = 1 << 11;  // Not a write, but may reach the stream.
inline constexpr CommandFlags kNoMulti = 1 << 12;
inline constexpr CommandFlags kAllowBusy = 1 << 13;

// These are mayfly's own.
// A write that replaces, renames or deletes values, or sets deadlines, but never edits a value in
// place. So it need not wait for a snapshot that has pinned one.
inline constexpr CommandFlags kWholeValues = 1 << 16;
// Not kFast by Redis's reckoning, but so brief that the next command may share its clock reading.
inline constexpr CommandFlags kBrief = 1 << 17;
// Runs at once inside MULTI, without being queued.
inline constexpr CommandFlags kNotQueued = 1 << 18;
// Allowed on a RESP2 connection that has subscriptions.
inline constexpr CommandFlags kWhileSubscribed = 1 << 19;
// In ACL's @dangerous category, as every kAdmin command is.
inline constexpr CommandFlags kDangerous = 1 << 20;
// Needs a client's connection, so the stream cannot run it.
inline constexpr CommandFlags kNeedsSession = 1 << 21;
// Has passwords among its arguments.
inline constexpr CommandFlags kSecret = 1 << 22;

using KeyVisitor = FunctionRef<void(std::string_view key)>;

// Which arguments are keys.
struct KeyPositions {
  int first = 0;  // 0 for none.
  int last = 0;   // If negative, counted from the end.
  int step = 0;
  // The position of an argument that counts further keys, which follow it.
  int counted_at = 0;
  // Finds further keys that only parsing can. The arguments have the right arity, and no more.
  void (*more)(Args args, KeyVisitor visit) = nullptr;

  void for_each(Args args, KeyVisitor visit) const;
};

inline constexpr KeyPositions kOneKey{1, 1, 1};
inline constexpr KeyPositions kTwoKeys{1, 2, 1};
inline constexpr KeyPositions kAllKeys{1, -1, 1};

struct Command {
  // In lower case. A subcommand is "config|get"; its container and its HELP are made for it.
  std::string_view name;
  void (*run)(Call& call) = nullptr;
  // The number of arguments, the name included; if negative, the least.
  int arity = -1;
  CommandFlags flags = 0;
  KeyPositions keys{};
  std::string_view syntax{};   // The arguments, such as "key [NX|XX]".
  std::string_view summary{};  // One sentence.
  std::string_view differs{};  // How it differs from Redis 7.4, if it does.

  // The table fills in the rest.
  std::string_view group{};  // Redis's name for the family, such as "sorted-set".
  std::size_t id = 0;        // Dense, from 0.

  bool has(CommandFlags any) const { return (flags & any) != 0; }
  bool accepts(std::size_t argc) const {
    return arity < 0 ? argc >= static_cast<std::size_t>(-arity)
                     : argc == static_cast<std::size_t>(arity);
  }
};

}  // namespace mayfly
