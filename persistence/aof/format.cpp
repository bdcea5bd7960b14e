#include "persistence/aof/format.h"

#include <fmt/core.h>

#include <algorithm>

#include "persistence/rdb/input.h"
#include "persistence/rdb/output.h"

namespace mayfly::aof {
namespace {

using rdb::Input;
using rdb::put_fixed;
using rdb::put_length;
using rdb::put_string;

constexpr char kBasePrefix = 'b';
constexpr char kStreamPrefix = 's';

std::string numbered_key(char prefix, std::uint64_t number) {
  std::string key{prefix};
  for (int shift = 56; shift >= 0; shift -= 8) key += static_cast<char>(number >> shift);
  return key;
}

void put_state(ByteBuffer& out, const ReplicationState& state) {
  put_string(out, state.id);
  put_string(out, state.previous_id);
  put_fixed(out, state.previous_end);
  put_fixed(out, state.offset);
  put_fixed(out, state.term);
  put_fixed(out, state.db);
  put_fixed(out, state.identity.group);
  put_fixed(out, state.identity.incarnation);
}

ReplicationState read_state(Input& input, std::uint64_t version) {
  return {.id = std::string{input.take(input.length())},
          .previous_id = std::string{input.take(input.length())},
          .previous_end = input.fixed<Offset>(),
          .offset = input.fixed<Offset>(),
          .term = input.fixed<Term>(),
          .db = input.fixed<DbIndex>(),
          .identity = version < 2 ? Identity{}
                                  : Identity{input.fixed<GroupId>(), input.fixed<Incarnation>()}};
}

UnixTime read_time(Input& input) { return UnixTime{Milliseconds{input.fixed<std::int64_t>()}}; }

void put_optional_time(ByteBuffer& out, std::optional<UnixTime> time) {
  put_length(out, time ? 1 : 0);
  if (time) put_fixed(out, unix_ms(*time));
}

}  // namespace

std::string encode_manifest(const std::vector<Generation>& generations) {
  ByteBuffer out;
  const bool has_flush = std::ranges::any_of(
      generations, [](const Generation& generation) { return generation.flushed_at.has_value(); });
  put_length(out, has_flush ? kFormatVersion : 2);
  for (const Generation& generation : generations) {
    put_length(out, generation.id);
    put_length(out, generation.base_bytes);
    put_state(out, generation.start);
    put_state(out, generation.end);
    put_fixed(out, unix_ms(generation.cut_at));
    put_fixed(out, unix_ms(generation.written_at));
    put_optional_time(out, generation.retired_at);
    if (has_flush) put_optional_time(out, generation.flushed_at);
  }
  return std::string{out.view()};
}

Result<std::vector<Generation>> decode_manifest(std::string_view bytes) {
  Input input{bytes};
  const std::uint64_t version = input.length();
  if (version < 1 || version > kFormatVersion) {
    return Error{fmt::format("the AOF is in format {}, and this mayfly reads up to format {}",
                             version, kFormatVersion)};
  }
  std::vector<Generation> generations;
  while (input.ok() && input.left() > 0) {
    generations.push_back({.id = input.length(),
                           .base_bytes = input.length(),
                           .start = read_state(input, version),
                           .end = read_state(input, version),
                           .cut_at = read_time(input),
                           .written_at = read_time(input)});
    if (input.length() != 0) generations.back().retired_at = read_time(input);
    if (version >= 3 && input.length() != 0) generations.back().flushed_at = read_time(input);
  }
  if (!input.ok()) return Error{"the AOF is damaged: its manifest cannot be read"};
  return generations;
}

std::string base_key(std::uint64_t position) { return numbered_key(kBasePrefix, position); }

std::string stream_key(Offset offset) {
  return numbered_key(kStreamPrefix, static_cast<std::uint64_t>(number_of(offset)));
}

std::string encode_chunk_head(UnixTime time, DbIndex db) {
  const std::int64_t ms = unix_ms(time);
  std::string head{reinterpret_cast<const char*>(&ms), sizeof ms};
  return head.append(reinterpret_cast<const char*>(&db), sizeof db);
}

std::optional<StoredChunk> decode_chunk(std::string_view key, std::string_view value) {
  Input name{key};
  if (name.byte() != kStreamPrefix) return std::nullopt;
  Input content{value};
  const StoredChunk chunk{.offset = static_cast<Offset>(name.big_endian(8)),
                          .time = read_time(content),
                          .db = content.fixed<DbIndex>(),
                          .bytes = content.take(content.left())};
  if (!name.ok() || !content.ok()) return std::nullopt;
  return chunk;
}

}  // namespace mayfly::aof
