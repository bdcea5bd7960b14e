#include "persistence/rdb/value_reader.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/numbers.h"

namespace mayfly::rdb {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

double read_text_score(Input& input) {
  enum : std::uint8_t { kNan = 253, kPlusInfinity, kMinusInfinity };
  const std::uint8_t size = input.byte();
  if (size == kNan) return kNotANumber;
  if (size > kNan) return size == kPlusInfinity ? kInfinity : -kInfinity;
  const std::string_view text = input.take(size);
  return input.ok() ? parse_double(text).value_or(kNotANumber) : 0;
}

// `ordinal` is 1 for `base` itself, and 0 for no deadline.
Deadline field_deadline(Input& input, std::int64_t base, std::uint64_t ordinal) {
  if (ordinal == 0) return {};
  std::int64_t ms = 0;
  if (__builtin_add_overflow(base, ordinal - 1, &ms) || ms < 0) {
    input.fail("a field's deadline is out of range");
  }
  return Deadline::at_ms(ms);
}

}  // namespace

void ValueReader::start(Input& input, const Layout& layout, const RecordHeader& header) {
  layout_ = layout;
  header_ = header;
  header_.type = layout.type;
  header_.has_field_deadlines = layout.has_field_deadlines();
  header_.has_stream_extras = layout.stream_format() == StreamFormat::extended;
  begun_ = false;
  if (layout.container == Container::string) return start_string(input);
  if (layout.container == Container::stream) {
    header_.size = 0;
    left_ = 1;
    stream_.start(layout.stream);
    return keep_key();
  }

  deadline_base_ = layout.has_deadline_base ? input.fixed<std::int64_t>() : 1;
  const std::uint64_t count = layout.container == Container::packed ? 1 : input.length();
  if (!input.ok()) return;
  header_.size = layout.container == Container::elements ? count : 0;
  left_ = count;
  keep_key();
}

void ValueReader::start_string(Input& input) {
  const StoredString stored = input.string_head();
  const bool plain = stored.form == StoredString::Form::plain;
  const std::string_view text = plain
                                    ? input.take(std::min<std::uint64_t>(stored.size, input.left()))
                                    : input.text(stored, value_);
  if (!input.ok()) return;
  header_.size = plain ? stored.size : text.size();
  left_ = header_.size - text.size();
  if (done() || !text.empty()) add(input, {.name = text});
  done() ? end(input) : keep_key();
}

void ValueReader::step(Input& input) {
  if (layout_.container == Container::string) return read_piece(input);
  if (layout_.container == Container::elements) return read_element(input);
  if (layout_.container == Container::stream) return read_stream(input);
  read_node(input);
}

void ValueReader::read_stream(Input& input) {
  stream_.step(input, [&](const StreamPart& part) { add(input, {.stream = &part}); });
  if (stream_.done()) count_down(input, 1);
}

void ValueReader::read_piece(Input& input) {
  const std::string_view piece = input.take(std::clamp<std::uint64_t>(input.left(), 1, left_));
  add(input, {.name = piece});
  count_down(input, piece.size());
}

void ValueReader::read_element(Input& input) {
  Element element;
  if (layout_.extra == Extra::deadline_before) {
    element.deadline = field_deadline(input, deadline_base_, input.length());
  }
  const StoredString name = input.string();
  const StoredString value = has_element_values(layout_.type) ? input.string() : StoredString{};
  if (layout_.extra == Extra::text_score) element.score = read_text_score(input);
  if (layout_.extra == Extra::binary_score) element.score = input.fixed<double>();
  if (layout_.extra == Extra::deadline_after) {
    element.deadline = field_deadline(input, 0, input.fixed<std::uint64_t>() + 1);
  }
  element.name = input.text(name, name_);
  element.value = input.text(value, value_);
  add(input, element);
  count_down(input, 1);
}

void ValueReader::read_node(Input& input) {
  enum : std::uint64_t { kPlain = 1, kPacked = 2 };
  const std::uint64_t tag = layout_.container == Container::tagged_nodes ? input.length() : kPacked;
  if (tag != kPlain && tag != kPacked) input.fail("a list's node is of an unknown kind");
  const std::string_view bytes = input.text(input.string(), node_);
  if (!input.ok()) return;
  tag == kPlain ? add(input, {.name = bytes}) : unpack(input, bytes);
  count_down(input, 1);
}

void ValueReader::unpack(Input& input, std::string_view bytes) {
  PackedItems items{layout_.packing, bytes};
  const bool has_value = has_element_values(layout_.type);
  if (layout_.container == Container::packed) {
    header_.size = items.count() / (1U + has_value + (layout_.extra != Extra::none));
  }
  while (input.ok() && items.more()) {
    Element element{.name = items.next(name_)};
    if (has_value) element.value = items.next(value_);
    const std::string_view extra = layout_.extra != Extra::none ? items.next(number_) : "";
    if (!items.intact()) break;
    if (layout_.extra == Extra::text_score) {
      element.score = parse_double(extra).value_or(kNotANumber);
    } else if (layout_.extra == Extra::deadline_after) {
      const auto ms = static_cast<std::uint64_t>(parse_integer(extra).value_or(-1));
      element.deadline = field_deadline(input, 1, ms);
    }
    add(input, element);
  }
  if (!items.intact()) input.fail("a packed collection is damaged");
}

void ValueReader::add(Input& input, const Element& element) {
  if (std::isnan(element.score)) input.fail("a score is not a number");
  if (!input.ok()) return;
  if (!begun_) sink_.begin(header_);
  begun_ = true;
  sink_.add(element);
}

void ValueReader::count_down(Input& input, std::uint64_t count) {
  if (!input.ok()) return;
  if (left_ == count && begun_) end(input);
  if (input.ok()) left_ -= count;
}

void ValueReader::end(Input& input) {
  if (const Status ended = sink_.end(); !ended) input.fail(ended.error().message);
}

void ValueReader::keep_key() {
  key_ = header_.key;
  header_.key = key_;
}

}  // namespace mayfly::rdb
