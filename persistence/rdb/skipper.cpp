#include "persistence/rdb/skipper.h"

namespace mayfly::rdb {
namespace {

constexpr bool opens_loop(char letter) { return letter == '[' || letter == '{'; }
constexpr bool closes_loop(char letter) { return letter == ']' || letter == '}'; }

// Returns whether more values follow.
bool skip_module_value(Input& input) {
  enum : std::uint64_t { kEnd, kSigned, kUnsigned, kFloat, kDouble, kString };
  const std::uint64_t tag = input.length();
  if (tag == kSigned || tag == kUnsigned) input.length();
  if (tag == kFloat) input.take(sizeof(float));
  if (tag == kDouble) input.take(sizeof(double));
  if (tag == kString) input.string();
  if (tag > kString) input.fail("a module's data is damaged");
  return tag != kEnd;
}

void skip_array_item(Input& input) {
  enum : std::uint64_t { kString, kInteger, kDouble, kShortString };
  const std::uint64_t tag = input.length();
  if (tag == kString || tag == kShortString) input.string();
  if (tag == kInteger || tag == kDouble) input.take(8);
  if (tag > kShortString) input.fail("an array is damaged");
}

}  // namespace

void Skipper::start(std::string_view shape) {
  shape_ = shape;
  at_ = 0;
}

void Skipper::step(Input& input) {
  const char letter = shape_[at_];
  const std::uint64_t number = letter == 'l' || letter == '[' || letter == '#' ? input.length() : 0;
  if (letter == 's') input.string();
  if (letter == 't') input.take(8);
  if (letter == 'i') input.take(16);
  if (letter == 'a') skip_array_item(input);
  if (letter == 'm' && skip_module_value(input)) return;
  if (!input.ok()) return;

  ++at_;
  if (letter == '#') kept_count_ = number;
  if (opens_loop(letter)) enter_loop(letter == '[' ? number : kept_count_);
  close_loops();
}

void Skipper::enter_loop(std::uint64_t rounds) {
  if (rounds > 0) return loops_.push_back({.body = at_, .rounds_left = rounds});
  for (int depth = 1; depth > 0; ++at_) {
    if (opens_loop(shape_[at_])) ++depth;
    if (closes_loop(shape_[at_])) --depth;
  }
}

void Skipper::close_loops() {
  while (!done() && closes_loop(shape_[at_])) {
    if (--loops_.back().rounds_left > 0) {
      at_ = loops_.back().body;
    } else {
      loops_.pop_back();
      ++at_;
    }
  }
}

}  // namespace mayfly::rdb
