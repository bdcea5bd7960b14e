// PFDEBUG and PFSELFTEST, which show and check the insides of a HyperLogLog.
#include <fmt/core.h>

#include <cmath>

#include "commands/basic/basic.h"
#include "commands/hyperloglog/sketch.h"
#include "common/numbers.h"
#include "store/types/string.h"

namespace mayfly::basic {
namespace {

using namespace hyperloglog;

// The new bytes are logged, because older versions have no PFDEBUG.
void make_dense(Call& call, const Registers& registers) {
  const std::string dense = registers.dense();
  call.db().edit<String>(call.arg(2)).change(string_event("pfadd"))->assign(dense);
  call.log_as("SET", call.arg(2), dense, "KEEPTTL");
}

void pfdebug(Call& call) {
  Reply& reply = call.reply();
  const Found<String> found{call.db().find(call.arg(2))};
  if (call.refuse_wrong_type(found)) return;
  if (!found) return reply.error("ERR The specified key does not exist");
  const Form form = form_of(found->view());
  if (form == Form::foreign) return reply.error(kForeign);
  if (form == Form::corrupt) return reply.error(kCorrupt);
  const bool sparse = form == Form::sparse;
  Registers registers;
  registers.merge(found->view());

  if (call.arg_is(1, "encoding")) {
    reply.status(sparse ? "sparse" : "dense");
  } else if (call.arg_is(1, "decode")) {
    sparse ? reply.bulk(describe_runs(found->view()))
           : reply.error("ERR HLL encoding is not sparse");
  } else if (call.arg_is(1, "todense")) {
    if (sparse) make_dense(call, registers);
    reply.integer(sparse ? 1 : 0);
  } else if (call.arg_is(1, "getreg")) {
    if (sparse) make_dense(call, registers);
    reply.array(kRegisters);
    for (const std::uint8_t rank : registers.ranks()) reply.integer(rank);
  } else {
    reply.error(fmt::format("ERR Unknown PFDEBUG subcommand '{}'", printable(call.arg(1))));
  }
}

// The same elements go into a sketch of each form. At each power of ten the two must agree, and be
// within six standard errors of the truth.
void pfselftest(Call& call) {
  constexpr std::int64_t kElements = 10'000;
  constexpr std::size_t kMostSparseBytes = 3000;
  const double tolerance = 6 * 1.04 / std::sqrt(static_cast<double>(kRegisters));
  std::string growing = empty_sketch();
  std::string dense = Registers{}.dense();
  for (std::int64_t count = 1, next_check = 1; count <= kElements; ++count) {
    const auto seen = Observation::of(NumberText{count});
    add(growing, seen, kMostSparseBytes);
    add_to_dense(dense, seen);
    if (count < next_check) continue;
    next_check *= 10;
    Registers from_growing;
    Registers from_dense;
    from_growing.merge(growing);
    from_dense.merge(dense);
    const auto estimate = static_cast<double>(from_dense.estimate().value_or(0));
    if (from_growing.ranks() != from_dense.ranks() ||
        std::abs(estimate / static_cast<double>(count) - 1) > tolerance) {
      return call.reply().error(fmt::format("TESTFAILED The count of {} elements is wrong", count));
    }
  }
  call.reply().ok();
}

constexpr Command kCommands[] = {
    {.name = "pfdebug",
     .run = pfdebug,
     .arity = 3,
     .flags = kWrite | kDenyOom | kAdmin,
     .keys = {2, 2, 1},
     .needs = KeyNeeds{{KeyUse::Mode::edit, KeyUse::Change::none, true}},
     .syntax = "ENCODING|DECODE|GETREG|TODENSE key",
     .summary = "Shows a HyperLogLog's form, runs or registers. The last two make it dense.",
     .differs = "Making it dense is announced as `pfadd`."},
    {.name = "pfselftest",
     .run = pfselftest,
     .arity = 1,
     .flags = kAdmin,
     .summary = "Checks that both forms of a HyperLogLog count correctly."},
};

}  // namespace

void add_hyperloglog_diagnostics(CommandTable& table) { table.add("hyperloglog", kCommands); }

}  // namespace mayfly::basic
