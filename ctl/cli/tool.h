// One of mayflyctl's commands: the options that it takes, what it does, and how that ends.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/result.h"
#include "ctl/cli/console.h"
#include "ctl/cli/options.h"

namespace mayfly::ctl {

// The process's exit code.
enum class Exit : std::uint8_t {
  ok = 0,
  found = 1,    // The tool ran, and found a difference, a problem or a broken promise.
  usage = 2,    // The command line is wrong.
  failed = 3,   // A node or a file could not be reached, or gave an error.
  damaged = 4,  // A file is truncated or corrupt.
  refused = 5,  // Nothing was changed, because it could have lost data.
  interrupted = 130,
};

struct Outcome {
  Outcome(Exit code) : exit{code} {}
  Outcome(Error error) : Outcome{Exit::failed, std::move(error)} {}
  Outcome(Exit code, Error error) : exit{code}, message{std::move(error.message)} {}

  bool ok() const { return exit == Exit::ok; }

  Exit exit;
  std::string message;  // For standard error, or with --json for an object's "error".
};

class Tool {
 public:
  virtual ~Tool() = default;

  // Binds options to the tool's own fields, and does nothing else. Every tool also gets --json.
  virtual void declare(Options& options) = 0;
  virtual Outcome run(Console& console) = 0;
};

struct ToolRow {
  std::string_view name;  // One word, or two as in "aof show".
  std::unique_ptr<Tool> (*make)();
  std::string_view summary;
};

std::span<const ToolRow> tools();

}  // namespace mayfly::ctl
