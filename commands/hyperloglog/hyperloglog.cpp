// PFADD, PFCOUNT and PFMERGE.
#include "commands/basic/basic.h"
#include "commands/hyperloglog/sketch.h"
#include "common/settings/settings.h"
#include "store/types/string.h"

namespace mayfly::basic {
namespace {

using namespace hyperloglog;

constexpr Event kPfadd = string_event("pfadd");

std::size_t most_sparse_bytes(const Call& call) {
  return static_cast<std::size_t>(call.settings().encoding.hll_sparse_max_bytes);
}

// Replies with the error, and gives nothing, unless the string is a valid sketch.
std::optional<Form> checked_form(Call& call, std::string_view sketch) {
  const Form form = form_of(sketch);
  if (form == Form::foreign) return refuse(call, kForeign);
  if (form == Form::corrupt) return refuse(call, kCorrupt);
  return form;
}

void pfadd(Call& call) {
  auto string = call.db().edit_or_create<String>(call.arg(1));
  if (call.refuse_wrong_type(string)) return;
  const auto form = string.created() ? Form::sparse : checked_form(call, string->view());
  if (!form) return;
  bool grew = string.created();
  if (form == Form::dense) {
    auto change = string.change(kPfadd);
    for (const auto element : call.args().subspan(2)) {
      const Observation seen = Observation::of(element);
      if (grows_dense(string->view(), seen)) grew |= add_to_dense(change->bytes(), seen);
    }
  } else {
    std::string sketch = string.created() ? empty_sketch() : std::string{string->view()};
    for (const auto element : call.args().subspan(2)) {
      grew |= add(sketch, Observation::of(element), most_sparse_bytes(call));
    }
    if (grew) string.change(kPfadd)->assign(sketch);
  }
  call.reply().integer(grew ? 1 : 0);
}

struct Union {
  Registers registers;
  bool any_dense = false;
};

// Gives the union of all the keys that the command names. Gives nothing if it replied with an
// error.
std::optional<Union> union_of_keys(Call& call) {
  Union all;
  for (const auto key : call.args().subspan(1)) {
    const auto found = call.db().read<String>(key);
    if (call.refuse_wrong_type(found)) return std::nullopt;
    if (!found) continue;
    const auto form = checked_form(call, found->view());
    if (!form) return std::nullopt;
    all.any_dense |= form == Form::dense;
    all.registers.merge(found->view());
  }
  return all;
}

void pfcount(Call& call) {
  const auto all = union_of_keys(call);
  if (!all) return;
  const auto count = all->registers.estimate();
  count ? call.reply().integer(*count) : call.reply().error(kCorrupt);
}

void pfmerge(Call& call) {
  const auto all = union_of_keys(call);
  if (!all) return;
  auto string = call.db().edit_or_create<String>(call.arg(1));
  const Registers& registers = all->registers;
  string.change(kPfadd)->assign(all->any_dense ? registers.dense()
                                               : registers.sparse(most_sparse_bytes(call)));
  call.reply().ok();
}

constexpr Command kCommands[] = {
    {.name = "pfadd",
     .run = pfadd,
     .arity = -2,
     .flags = kWrite | kDenyOom | kFast,
     .keys = kOneKey,
     .needs = kNeedsToInsert,
     .syntax = "key [element ...]",
     .summary = "Notes elements, and says whether the estimate may have changed.",
     .differs = "Refuses every corrupt sparse value, where Redis may add to one."},
    {.name = "pfcount",
     .run = pfcount,
     .arity = -2,
     .flags = kReadOnly,
     .keys = kAllKeys,
     .needs = KeyNeeds{{KeyUse::Mode::edit, KeyUse::Change::none, true}},
     .syntax = "key [key ...]",
     .summary = "Estimates how many different elements the keys have noted, to about 0.8%.",
     .differs = "Never changes the key, where Redis stores the count in it."},
    {.name = "pfmerge",
     .run = pfmerge,
     .arity = -2,
     .flags = kWrite | kDenyOom,
     .keys = kAllKeys,
     .needs = KeyNeeds{{KeyUse::Mode::edit, KeyUse::Change::insert, true}, kReads},
     .syntax = "destination [source ...]",
     .summary = "Adds to a HyperLogLog all that others have noted."},
};

}  // namespace

void add_hyperloglog_commands(CommandTable& table) { table.add("hyperloglog", kCommands); }

}  // namespace mayfly::basic
