// A request as `rename-command` makes it. Only the callers know the new names: ACLs, the
// replication stream and the AOF all see a command's own, so they work whatever each node renames.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "commands/command.h"
#include "common/settings/access_settings.h"

namespace mayfly {

class CommandTable;
struct Services;

// The own name of what is called `name` after `renames`, or nothing if they took that name away.
std::optional<std::string_view> own_name(std::span<const CommandRename> renames,
                                         std::string_view name);

class RenamedRequest {
 public:
  // `args` must not be empty, and must outlive this.
  RenamedRequest(const Services& services, Args args);
  RenamedRequest(const RenamedRequest&) = delete;
  RenamedRequest& operator=(const RenamedRequest&) = delete;

  // The arguments, under the command's own name.
  Args args() const { return args_; }
  // Whether the request uses a name that was taken away.
  bool hidden() const { return hidden_; }

  // These answer as the CommandTable's `resolve`, `find` and `explain_unresolved` do.
  const Command* resolve() const;
  const Command* named() const;
  std::string explain_unresolved() const;

 private:
  const CommandTable& table_;
  Args args_;
  std::vector<std::string_view> renamed_;
  bool hidden_ = false;
};

}  // namespace mayfly
