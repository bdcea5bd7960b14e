// The commands on a string's single bits, and BITOP.
#include <algorithm>
#include <functional>
#include <vector>

#include "commands/basic/basic.h"
#include "commands/basic/bitmap.h"
#include "common/copy_bytes.h"
#include "store/types/string.h"

namespace mayfly::basic {
namespace {

void getbit(Call& call) {
  const auto offset = bit_offset_arg(call, 2);
  if (!offset) return;
  const auto found = call.db().read<String>(call.arg(1));
  if (call.refuse_wrong_type(found)) return;
  call.reply().integer(found && bit_at(found->view(), *offset) ? 1 : 0);
}

void setbit(Call& call) {
  const auto offset = bit_offset_arg(call, 2);
  if (!offset) return;
  const bool bit = call.arg(3) == "1";
  if (!bit && call.arg(3) != "0")
    return call.reply().error("ERR bit is not an integer or out of range");
  auto string = call.db().edit_or_create<String>(call.arg(1));
  if (call.refuse_wrong_type(string)) return;
  const bool before = bit_at(string->view(), *offset);
  {
    auto change = string.change(string_event("setbit"));
    change->make_raw();
    if (*offset / 8 >= string->view().size()) change->pad_to(*offset / 8 + 1);
    if (before != bit) put_bit(change->bytes(*offset / 8, 1), *offset, bit);
  }
  call.reply().integer(before ? 1 : 0);
}

// The bits in the unit that the optional argument names.
std::optional<std::uint64_t> unit_arg(Call& call, std::size_t position) {
  if (position >= call.argc() || call.arg_is(position, "byte")) return 8;
  if (call.arg_is(position, "bit")) return 1;
  return refuse(call, kSyntaxError);
}

std::optional<std::int64_t> integer_arg_or(Call& call, std::size_t position, std::int64_t absent) {
  return position < call.argc() ? call.integer_arg(position) : absent;
}

Range bits_within(std::string_view bytes, std::int64_t first, std::int64_t last,
                  std::uint64_t unit) {
  const Range units = range_within(bytes.size() * 8 / unit, first, last);
  return {units.begin * unit, units.end * unit};
}

void bitcount(Call& call) {
  if (call.argc() == 3 || call.argc() > 5) return call.reply().error(kSyntaxError);
  const auto first = integer_arg_or(call, 2, 0);
  if (!first) return;
  const auto last = integer_arg_or(call, 3, -1);
  if (!last) return;
  const auto unit = unit_arg(call, 4);
  if (!unit) return;
  const auto found = call.db().read<String>(call.arg(1));
  if (call.refuse_wrong_type(found)) return;
  if (!found || is_backward_from_end(*first, *last)) return call.reply().integer(0);
  call.reply().count(count_ones(found->view(), bits_within(found->view(), *first, *last, *unit)));
}

void bitpos(Call& call) {
  const auto bit = call.integer_arg(2);
  if (!bit) return;
  if (*bit != 0 && *bit != 1) return call.reply().error("ERR The bit argument must be 1 or 0.");
  if (call.argc() > 6) return call.reply().error(kSyntaxError);
  const auto first = integer_arg_or(call, 3, 0);
  if (!first) return;
  const auto unit = unit_arg(call, 5);
  if (!unit) return;
  const auto last = integer_arg_or(call, 4, -1);
  if (!last) return;
  const auto found = call.db().read<String>(call.arg(1));
  if (call.refuse_wrong_type(found)) return;
  if (!found) return call.reply().integer(*bit == 1 ? -1 : 0);
  const Range bits = bits_within(found->view(), *first, *last, *unit);
  if (const auto offset = find_bit(found->view(), bits, *bit == 1))
    return call.reply().count(*offset);
  // With no end given, the string counts as followed by zeros.
  const bool finds_padding = *bit == 0 && call.argc() < 5 && bits.size() > 0;
  finds_padding ? call.reply().count(bits.end) : call.reply().integer(-1);
}

using Sources = std::span<const std::string_view>;

// Combines each byte of the result with the source's, as far as the source goes. Whole blocks of a
// fixed size let the compiler use vector instructions.
template <typename Operation>
void fold(std::span<char> result, std::string_view source, Operation operation) {
  constexpr std::size_t kBlock = 64;
  std::size_t at = 0;
  for (; at + kBlock <= source.size(); at += kBlock) {
    char block[kBlock];
    for (std::size_t i = 0; i < kBlock; ++i) {
      block[i] = static_cast<char>(operation(result[at + i], source[at + i]));
    }
    copy_bytes({block, kBlock}, result.data() + at);
  }
  for (; at < source.size(); ++at)
    result[at] = static_cast<char>(operation(result[at], source[at]));
}

template <typename Operation>
void fold_all(std::span<char> result, Sources sources) {
  for (const auto source : sources) fold(result, source, Operation{});
}

// Returns the part of the result that the source reaches; the rest becomes zeros.
std::span<char> intersect(std::span<char> result, std::string_view source) {
  source = source.substr(0, result.size());
  fold(result, source, std::bit_and{});
  std::ranges::fill(result.subspan(source.size()), '\0');
  return result.first(source.size());
}

void bits_in_all(std::span<char> result, Sources sources) {
  copy_bytes(sources[0], result.data());
  for (const auto source : sources.subspan(1)) result = intersect(result, source);
}

void bits_not_in(std::span<char> result, Sources sources) {
  fold(result, sources[0], [](char /*zero*/, char byte) { return ~byte; });
}

void bits_only_in_first(std::span<char> result, Sources sources) {
  copy_bytes(sources[0], result.data());
  for (const auto source : sources.subspan(1)) {
    fold(result, source, [](char kept, char byte) { return kept & ~byte; });
  }
}

void bits_only_in_others(std::span<char> result, Sources sources) {
  fold_all<std::bit_or<>>(result, sources.subspan(1));
  fold(result, sources[0], [](char kept, char byte) { return kept & ~byte; });
}

void bits_in_first_and_another(std::span<char> result, Sources sources) {
  fold_all<std::bit_or<>>(result, sources.subspan(1));
  intersect(result, sources[0]);
}

void bits_in_exactly_one(std::span<char> result, Sources sources) {
  std::string repeated(result.size(), '\0');
  for (const auto source : sources) {
    for (std::size_t i = 0; i < source.size(); ++i) {
      repeated[i] = static_cast<char>(repeated[i] | (result[i] & source[i]));
    }
    fold(result, source, std::bit_or{});
  }
  fold(result, repeated, std::bit_xor{});
}

struct BitOperation {
  std::string_view name;
  // The result starts as zeros, as long as the longest source.
  void (*run)(std::span<char> result, Sources sources);
  std::size_t least_sources = 1;
  bool is_new =
      false;  // Valkey, and Redis before 8.2, would reject it and go on without the write.
};

constexpr BitOperation kOperations[] = {
    {"AND", bits_in_all},
    {"OR", fold_all<std::bit_or<>>},
    {"XOR", fold_all<std::bit_xor<>>},
    {"NOT", bits_not_in},
    {"DIFF", bits_only_in_first, 2, true},
    {"DIFF1", bits_only_in_others, 2, true},
    {"ANDOR", bits_in_first_and_another, 2, true},
    {"ONE", bits_in_exactly_one, 1, true},
};

void bitop(Call& call) {
  const auto* operation = std::ranges::find_if(
      kOperations, [&](const auto& known) { return call.arg_is(1, known.name); });
  if (operation == std::end(kOperations)) return call.reply().error(kSyntaxError);
  const Args keys = call.args().subspan(3);
  if (operation->run == bits_not_in && keys.size() != 1) {
    return call.reply().error("ERR BITOP NOT must be called with a single source key.");
  }
  if (keys.size() < operation->least_sources) {
    return call.reply().error("ERR BITOP " + std::string{operation->name} +
                              " must be called with at least two source keys.");
  }
  std::vector<std::string_view> sources;
  std::size_t size = 0;
  for (const auto key : keys) {
    const auto found = call.db().read<String>(key);
    if (call.refuse_wrong_type(found)) return;
    size = std::max(size, sources.emplace_back(found ? found->view() : "").size());
  }
  if (size == 0) {
    if (call.db().remove(call.arg(2))) call.log_as("DEL", call.arg(2));
  } else {
    call.db().peek(call.arg(2));  // If it has expired, its DEL must come before the SET below.
    auto result = call.db().new_value<String>(call.arg(2));
    result->pad_to(size);
    operation->run(result->bytes(), sources);
    if (operation->is_new) call.log_as("SET", call.arg(2), result->view());
    result.store(string_event("set"));
  }
  call.reply().count(size);
}

constexpr Command kCommands[] = {
    {.name = "getbit",
     .run = getbit,
     .arity = 3,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = "key offset",
     .summary = "Returns one bit of a string."},
    {.name = "setbit",
     .run = setbit,
     .arity = 4,
     .flags = kWrite | kDenyOom,
     .keys = kOneKey,
     .syntax = "key offset value",
     .summary = "Sets one bit of a string, and returns what it was."},
    {.name = "bitcount",
     .run = bitcount,
     .arity = -2,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key [start end [BYTE|BIT]]",
     .summary = "Counts the bits that are 1."},
    {.name = "bitpos",
     .run = bitpos,
     .arity = -3,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key bit [start [end [BYTE|BIT]]]",
     .summary = "Finds the first bit that is 0, or 1."},
    {.name = "bitop",
     .run = bitop,
     .arity = -4,
     .flags = kWrite | kDenyOom,
     .keys = {2, -1, 1},
     .needs = kNeedsToStore,
     .syntax = "AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE destkey key [key ...]",
     .summary = "Combines strings bit by bit, and stores the result.",
     .differs = "Also has Redis 8's DIFF, DIFF1, ANDOR and ONE."},
};

}  // namespace

void add_bit_commands(CommandTable& table) { table.add("bitmap", kCommands); }

}  // namespace mayfly::basic
