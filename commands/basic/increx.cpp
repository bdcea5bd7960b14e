// INCREX: a counter with bounds and a deadline, as a rate limiter needs.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "commands/basic/basic.h"
#include "commands/basic/deadlines.h"
#include "commands/long_double.h"
#include "common/numbers.h"
#include "store/types/string.h"

namespace mayfly::basic {
namespace {

struct Integers {
  using Number = std::int64_t;
  __extension__ using Sum = __int128;
  static constexpr std::string_view kEvent = "incrby";
  static constexpr std::string_view kFault = "is not an integer or out of range";
  static constexpr std::string_view kOverflow = "ERR applied increment would overflow";

  static std::optional<Number> parse(std::string_view text) { return parse_integer(text); }
  static std::string text(Number number) { return std::string{NumberText{number}.view()}; }
  static void write(Reply& reply, Number number) { reply.integer(number); }
};

struct Floats {
  using Number = long double;
  using Sum = long double;
  static constexpr std::string_view kEvent = "incrbyfloat";
  static constexpr std::string_view kFault = "is not a valid float";
  static constexpr std::string_view kOverflow = "ERR applied increment would be Infinity";

  static std::optional<Number> parse(std::string_view text) { return parse_long_double(text); }
  static std::string text(Number number) { return long_double_text(number); }
  static void write(Reply& reply, Number number) { reply_long_double(reply, number); }
};

// The error reply, or empty.
template <typename Kind>
std::string fault_in_amount(std::string_view text) {
  const auto amount = Kind::parse(text);
  if (!amount) return fmt::format("ERR Increment {}", Kind::kFault);
  return std::isinf(*amount) ? "ERR BYFLOAT increment cannot be Infinity" : "";
}

struct Options {
  std::optional<std::string_view> amount;  // It is valid.
  std::optional<std::string_view> least;
  std::optional<std::string_view> most;
  bool by_float = false;
  bool saturates = false;
  bool persists = false;
  bool keeps_ttl = false;  // ENX: the time is only for a key that has none.
  std::optional<TimeForm> form;
  std::size_t time_position = 0;
};

// No option may be repeated.
std::optional<Options> parse_options(Call& call) {
  Options options;
  for (std::size_t i = 2; i < call.argc(); ++i) {
    const bool has_value = i + 1 < call.argc();
    const auto take_value = [&](std::optional<std::string_view>& value) {
      return has_value && !std::exchange(value, call.arg(++i));
    };
    bool allowed = false;
    if (const auto form = time_form_named(call.arg(i))) {
      allowed = has_value && !options.persists && !std::exchange(options.form, form);
      options.time_position = ++i;
    } else if (call.arg_is(i, "byint") || call.arg_is(i, "byfloat")) {
      options.by_float = call.arg_is(i, "byfloat");
      if (!take_value(options.amount)) return refuse(call, kSyntaxError);
      const auto fault = options.by_float ? fault_in_amount<Floats>(*options.amount)
                                          : fault_in_amount<Integers>(*options.amount);
      if (!fault.empty()) return refuse(call, fault);
      allowed = true;
    } else if (call.arg_is(i, "lbound") || call.arg_is(i, "ubound")) {
      allowed = take_value(call.arg_is(i, "lbound") ? options.least : options.most);
    } else if (call.arg_is(i, "saturate")) {
      allowed = !std::exchange(options.saturates, true);
    } else if (call.arg_is(i, "persist")) {
      allowed = !options.form && !options.keeps_ttl && !std::exchange(options.persists, true);
    } else if (call.arg_is(i, "enx")) {
      allowed = !options.persists && !std::exchange(options.keeps_ttl, true);
    }
    if (!allowed) return refuse(call, kSyntaxError);
  }
  return options;
}

template <typename Kind>
class Increment {
 public:
  using Number = typename Kind::Number;
  using Sum = typename Kind::Sum;

  Increment(Call& call, const Options& options) : call_{call}, options_{options} {}

  void run() {
    if (!read_arguments()) return;
    const Found<String> found{call_.db().find(call_.arg(1))};
    if (call_.refuse_wrong_type(found)) return;
    Number before = 0;
    if (found && !read(found->view(), "value", before)) return;
    if (!fits(before)) return call_.reply().error("ERR value cannot be Infinity");

    const Sum sum = Sum{before} + amount_;
    const bool within = fits(sum) && sum >= least_ && sum <= most_;
    if (!within && !options_.saturates) return reply(before, 0);
    const auto after = static_cast<Number>(std::clamp<Sum>(sum, least_, most_));
    const Sum applied = Sum{after} - before;
    if (!fits(after) || !fits(applied)) return call_.reply().error(Kind::kOverflow);
    store(Kind::text(after), found ? found.entry().deadline() : Deadline{});
    reply(after, static_cast<Number>(applied));
  }

 private:
  using Limits = std::numeric_limits<Number>;

  static bool fits(Sum number) { return number >= Limits::lowest() && number <= Limits::max(); }

  // These two return false once they have replied with an error.
  bool read(std::optional<std::string_view> text, std::string_view name, Number& number) {
    const auto parsed = text ? Kind::parse(*text) : number;
    if (!parsed) call_.reply().error(fmt::format("ERR {} {}", name, Kind::kFault));
    number = parsed.value_or(0);
    return parsed.has_value();
  }

  bool read_arguments() {
    const auto fail = [this](std::string_view error) {
      call_.reply().error(error);
      return false;
    };
    if (options_.amount) amount_ = *Kind::parse(*options_.amount);
    if (!read(options_.least, "LBOUND", least_) || !read(options_.most, "UBOUND", most_)) {
      return false;
    }
    if (least_ > most_) return fail("ERR LBOUND can't be greater than UBOUND");
    if (!options_.form) return !options_.keeps_ttl || fail("ERR ENX flag requires an expiration");
    const auto deadline = deadline_arg(call_, options_.time_position, *options_.form);
    if (deadline) deadline_ = *deadline;
    return deadline.has_value();
  }

  // The outcome is logged, as a SET that every Redis since 6.2 understands.
  void store(const std::string& text, Deadline old_deadline) {
    const auto key = call_.arg(1);
    const bool expires = options_.form && !(options_.keeps_ttl && old_deadline.is_set());
    if (expires && call_.db().has_passed(deadline_)) return delete_key(call_, key);
    call_.db().edit_or_create<String>(key).change(string_event(Kind::kEvent))->assign(text);
    if (expires) {
      call_.db().set_deadline(*call_.db().peek(key), deadline_);
      call_.log_as("SET", key, text, "PXAT", NumberText{deadline_.ms()});
    } else if (options_.persists && old_deadline.is_set()) {
      call_.db().set_deadline(*call_.db().peek(key), Deadline{});
      call_.log_as("SET", key, text);
    } else {
      call_.log_as("SET", key, text, "KEEPTTL");
    }
  }

  void reply(Number value, Number applied) {
    call_.reply().array(2);
    Kind::write(call_.reply(), value);
    Kind::write(call_.reply(), applied);
  }

  Call& call_;
  const Options& options_;
  Number amount_ = 1;
  Number least_ = Limits::lowest();
  Number most_ = Limits::max();
  Deadline deadline_;
};

void increx(Call& call) {
  const auto options = parse_options(call);
  if (!options) return;
  options->by_float ? Increment<Floats>{call, *options}.run()
                    : Increment<Integers>{call, *options}.run();
}

constexpr Command kCommands[] = {
    {.name = "increx",
     .run = increx,
     .arity = -2,
     .flags = kWrite | kDenyOom | kFast,
     .keys = kOneKey,
     .syntax =
         "key [BYINT increment|BYFLOAT increment] [SATURATE] [LBOUND least] [UBOUND most] "
         "[EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|PERSIST] [ENX]",
     .summary = "Adds to a number within bounds, sets its deadline, and gives it and the change.",
     .differs = "From Redis 8.8."},
};

}  // namespace

void add_increx_command(CommandTable& table) { table.add("string", kCommands); }

}  // namespace mayfly::basic
