// BITFIELD: integers of any width at any bit of a string.
#include <algorithm>
#include <vector>

#include "commands/basic/basic.h"
#include "commands/basic/bitmap.h"
#include "common/numbers.h"
#include "store/types/string.h"

namespace mayfly::basic {
namespace {

// Wide enough that no field plus any increment overflows it.
using Wide = __int128_t;

enum class Action : std::uint8_t { get, set, incrby };
enum class Overflow : std::uint8_t { wrap, saturate, fail };

struct Field {
  bool is_signed = false;
  int width = 0;
  std::uint64_t offset = 0;

  std::uint64_t end() const { return offset + static_cast<std::uint64_t>(width); }
  Wide least() const { return is_signed ? -(Wide{1} << (width - 1)) : 0; }
  Wide most() const { return least() + (Wide{1} << width) - 1; }
  std::int64_t wrapped(Wide number) const {
    return static_cast<std::int64_t>(least() + ((number - least()) & (most() - least())));
  }

  std::int64_t read(std::string_view bytes) const {
    Wide number = 0;
    for (auto bit = offset; bit < end(); ++bit) number = number * 2 + (bit_at(bytes, bit) ? 1 : 0);
    return wrapped(number);
  }
  void write(std::span<char> bytes, std::int64_t number) const {
    for (auto bit = end(); bit > offset; number >>= 1) put_bit(bytes, --bit, (number & 1) != 0);
  }
};

struct Step {
  Action action;
  Overflow overflow;
  Field field;
  std::int64_t operand = 0;

  // What a write leaves in the field, or nothing if it fails.
  std::optional<std::int64_t> outcome(std::int64_t before) const {
    // Redis takes a negative value for an unsigned field to be a very large one.
    const Wide exact = action == Action::incrby ? Wide{before} + operand
                       : field.is_signed        ? Wide{operand}
                                                : Wide{static_cast<std::uint64_t>(operand)};
    const Wide nearest = std::clamp(exact, field.least(), field.most());
    if (nearest != exact && overflow == Overflow::fail) return std::nullopt;
    return field.wrapped(overflow == Overflow::saturate ? nearest : exact);
  }
};

// Parses a type, and the offset that follows it.
std::optional<Field> field_arg(Call& call, std::size_t position) {
  const auto type = call.arg(position);
  const bool is_signed = type.starts_with('i');
  const auto width =
      is_signed || type.starts_with('u') ? parse_integer(type.substr(1)).value_or(0) : 0;
  if (width < 1 || width > (is_signed ? 64 : 63)) {
    return refuse(call,
                  "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not "
                  "supported but i64 is.");
  }
  const auto offset = bit_offset_arg(call, position + 1, static_cast<int>(width));
  if (!offset) return std::nullopt;
  return Field{is_signed, static_cast<int>(width), *offset};
}

std::optional<Overflow> overflow_arg(Call& call, std::size_t position) {
  if (call.arg_is(position, "wrap")) return Overflow::wrap;
  if (call.arg_is(position, "sat")) return Overflow::saturate;
  if (call.arg_is(position, "fail")) return Overflow::fail;
  return refuse(call, "ERR Invalid OVERFLOW type specified");
}

std::optional<std::vector<Step>> parse_steps(Call& call) {
  std::vector<Step> steps;
  std::optional overflow = Overflow::wrap;
  for (std::size_t i = 2; i < call.argc();) {
    const auto takes = [&](std::string_view word, std::size_t values) {
      return call.arg_is(i, word) && i + values < call.argc();
    };
    if (takes("overflow", 1)) {
      overflow = overflow_arg(call, i + 1);
      if (!overflow) return std::nullopt;
      i += 2;
      continue;
    }
    const Action action = takes("set", 3)      ? Action::set
                          : takes("incrby", 3) ? Action::incrby
                                               : Action::get;
    if (action == Action::get && !takes("get", 2)) return refuse(call, kSyntaxError);
    const auto field = field_arg(call, i + 1);
    if (!field) return std::nullopt;
    i += 3;
    const auto operand = action == Action::get ? 0 : call.integer_arg(i++);
    if (!operand) return std::nullopt;
    steps.push_back({action, *overflow, *field, *operand});
  }
  return steps;
}

void read_fields(Call& call, const std::vector<Step>& steps) {
  const auto found = call.db().read<String>(call.arg(1));
  if (call.refuse_wrong_type(found)) return;
  call.reply().array(steps.size());
  for (const Step& step : steps) call.reply().integer(step.field.read(found ? found->view() : ""));
}

void write_fields(Call& call, const std::vector<Step>& steps, std::size_t least_size) {
  auto string = call.db().edit_or_create<String>(call.arg(1));
  if (call.refuse_wrong_type(string)) return;
  auto change = string.change(string_event("setbit"));
  change->make_raw();
  if (least_size > string->view().size()) change->pad_to(least_size);
  call.reply().array(steps.size());
  for (const Step& step : steps) {
    const std::int64_t before = step.field.read(string->view());
    if (step.action == Action::get) {
      call.reply().integer(before);
    } else if (const auto after = step.outcome(before)) {
      constexpr std::size_t kWidestField = 9;
      const std::size_t end = (step.field.end() + 7) / 8;
      const std::size_t count = std::min(end, kWidestField);
      if (*after != before) step.field.write(change->bytes(end - count, count), *after);
      call.reply().integer(step.action == Action::set ? before : *after);
    } else {
      call.reply().null();
    }
  }
}

void bitfield(Call& call) {
  const auto steps = parse_steps(call);
  if (!steps) return;
  std::uint64_t written_end = 0;
  for (const Step& step : *steps) {
    if (step.action != Action::get) written_end = std::max(written_end, step.field.end());
  }
  if (written_end == 0) return read_fields(call, *steps);
  if (!call.command().has(kWrite))
    return call.reply().error("ERR BITFIELD_RO only supports the GET subcommand");
  write_fields(call, *steps, (written_end + 7) / 8);
}

KeyNeeds bitfield_needs(Args args) {
  const bool writes = has_word(args.subspan(2), "set") || has_word(args.subspan(2), "incrby");
  return writes ? kNeedsReadAndWrite : kNeedsRead;
}

constexpr Command kCommands[] = {
    {.name = "bitfield",
     .run = bitfield,
     .arity = -2,
     .flags = kWrite | kDenyOom,
     .keys = kOneKey,
     .needs_for = bitfield_needs,
     .syntax = "key [<GET type offset|SET type offset value|INCRBY type offset increment|OVERFLOW "
               "<WRAP|SAT|FAIL>> ...]",
     .summary = "Reads, sets and adds to integers of any width within a string.",
     .differs = "A write that fails but lengthens the string is announced and replicated."},
    {.name = "bitfield_ro",
     .run = bitfield,
     .arity = -2,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = "key [GET type offset ...]",
     .summary = "Reads integers of any width within a string."},
};

}  // namespace

void add_bitfield_commands(CommandTable& table) { table.add("bitmap", kCommands); }

}  // namespace mayfly::basic
