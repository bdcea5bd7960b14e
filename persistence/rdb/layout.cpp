#include "persistence/rdb/layout.h"

#include <fmt/core.h>

#include <optional>

namespace mayfly::rdb {
namespace {

using enum Container;
using enum Extra;
using enum Packing;

template <typename Meaning>
struct Row {
  std::uint8_t code;
  Meaning meaning;
  std::optional<Dialect> only;
};

constexpr Layout stream_with(StreamLayout layout) {
  return {.type = ValueType::stream, .container = Container::stream, .stream = layout};
}

constexpr Row<Layout> kLayouts[] = {
    {0, {ValueType::string, Container::string}},
    {1, {ValueType::list, elements}},
    {2, {ValueType::set, elements}},
    {3, {ValueType::zset, elements, {}, text_score}},
    {4, {ValueType::hash, elements}},
    {5, {ValueType::zset, elements, {}, binary_score}},
    {9, {ValueType::hash, packed, zipmap}},
    {10, {ValueType::list, packed, ziplist}},
    {11, {ValueType::set, packed, intset}},
    {12, {ValueType::zset, packed, ziplist, text_score}},
    {13, {ValueType::hash, packed, ziplist}},
    {14, {ValueType::list, nodes, ziplist}},
    {15, stream_with(StreamLayout::first)},
    {16, {ValueType::hash, packed, listpack}},
    {17, {ValueType::zset, packed, listpack, text_score}},
    {18, {ValueType::list, tagged_nodes, listpack}},
    {19, stream_with(StreamLayout::counters)},
    {20, {ValueType::set, packed, listpack}},
    {21, stream_with(StreamLayout::active_times)},
    {22, {ValueType::hash, elements, {}, deadline_after}, Dialect::valkey},
    {22, {ValueType::hash, elements, {}, deadline_before}, Dialect::redis},
    {23, {ValueType::hash, packed, listpack, deadline_after}, Dialect::redis},
    {24, {ValueType::hash, elements, {}, deadline_before, true}, Dialect::redis},
    {25, {ValueType::hash, packed, listpack, deadline_after, true}, Dialect::redis},
    {26, stream_with(StreamLayout::producers), Dialect::redis},
    {27, stream_with(StreamLayout::releases), Dialect::redis},
};

struct NamedShape {
  std::string_view name;
  std::string_view shape;
};

constexpr Row<NamedShape> kForeignTypes[] = {
    {6, {"module", ""}},
    {7, {"module", "m"}},  // After the id, which names the type.
    {28, {"array", "#[l]{la}"}, Dialect::redis},
};

template <typename Meaning, std::size_t kCount>
const Meaning* find(const Row<Meaning> (&rows)[kCount], std::uint8_t code, Dialect dialect) {
  for (const auto& row : rows) {
    if (row.code == code && row.only.value_or(dialect) == dialect) return &row.meaning;
  }
  return nullptr;
}

}  // namespace

const Layout* layout_of(std::uint8_t code, Dialect dialect) {
  return find(kLayouts, code, dialect);
}

ForeignType foreign_type(std::uint8_t code, Dialect dialect) {
  const NamedShape* known = find(kForeignTypes, code, dialect);
  if (known == nullptr) return {.name = fmt::format("unknown ({})", code)};
  return {.name = std::string{known->name}, .shape = known->shape};
}

// Nine letters of six bits, above ten bits of version.
std::string module_type_name(std::uint64_t id) {
  constexpr std::string_view kLetters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string name = "module ";
  for (int shift = 58; shift >= 10; shift -= 6) name += kLetters[(id >> shift) & 63];
  return name;
}

}  // namespace mayfly::rdb
