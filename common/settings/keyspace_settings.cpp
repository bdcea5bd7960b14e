#include "common/settings/keyspace_settings.h"

#include <algorithm>

#include "common/settings/bindings.h"

namespace mayfly {

using namespace setting;

namespace {

constexpr Choice<ExpireMode> kExpireModes[] = {
    {"indexed", ExpireMode::indexed}, {"sampled", ExpireMode::sampled}, {"off", ExpireMode::off}};

// Redis takes a rate that is out of range for the nearest one in range.
Binding hertz(std::int64_t& field) {
  Binding binding = integer(field);
  binding.set = [&field, set = std::move(binding.set)](Words words) {
    Status status = set(words);
    field = std::clamp<std::int64_t>(field, 1, 500);
    return status;
  };
  binding.accepts = "integer, 1 to 500";
  return binding;
}

}  // namespace

void add_expiry_settings(SettingTable& table, ExpirySettings& expiry) {
  table.area("Expiry");
  table.add({.name = "active-expire-mode",
             .value = one_of(expiry.active_expire_mode, kExpireModes),
             .summary = "How expired keys that nobody asks for are found: by the deadline index, "
                        "by sampling, or not at all."});
  table.add({.name = "hz",
             .value = hertz(expiry.hz),
             .summary = "How many times a second the `sampled` cycle runs."});
  table.add({.name = "ttl-jitter-percent",
             .value = integer(expiry.ttl_jitter_percent, 0, 100),
             .summary = "Shortens each relative TTL by a random share up to this, so that keys set "
                        "together do not expire together."});
}

void add_encoding_settings(SettingTable& table, EncodingSettings& encoding) {
  table.area("Encodings");
  table.add({.name = "hash-max-listpack-entries",
             .alias = "hash-max-ziplist-entries",
             .value = integer(encoding.hash_max_listpack_entries, 0, INT64_MAX),
             .summary = "The most fields in a packed hash."});
  table.add({.name = "hash-max-listpack-value",
             .alias = "hash-max-ziplist-value",
             .value = bytes(encoding.hash_max_listpack_value),
             .summary = "The longest field or value in a packed hash."});
  table.add({.name = "list-max-listpack-size",
             .alias = "list-max-ziplist-size",
             .value = integer(encoding.list_max_listpack_size, INT32_MIN),
             .summary = "The most items in a packed list or, from -1 to -5, its most bytes: 4, 8, "
                        "16, 32 or 64 KB."});
  table.add({.name = "set-max-intset-entries",
             .value = integer(encoding.set_max_intset_entries, 0, INT64_MAX),
             .summary = "The most members in a packed set of integers."});
  table.add({.name = "set-max-listpack-entries",
             .value = integer(encoding.set_max_listpack_entries, 0, INT64_MAX),
             .summary = "The most members in any other packed set."});
  table.add({.name = "set-max-listpack-value",
             .value = bytes(encoding.set_max_listpack_value),
             .summary = "The longest member of a packed set."});
  table.add({.name = "zset-max-listpack-entries",
             .alias = "zset-max-ziplist-entries",
             .value = integer(encoding.zset_max_listpack_entries, 0, INT64_MAX),
             .summary = "The most members in a packed sorted set."});
  table.add({.name = "zset-max-listpack-value",
             .alias = "zset-max-ziplist-value",
             .value = bytes(encoding.zset_max_listpack_value),
             .summary = "The longest member of a packed sorted set."});
  table.add({.name = "stream-node-max-bytes",
             .value = bytes(encoding.stream_node_max_bytes),
             .summary = "The most bytes in a node of a stream, which is what `~` trims by. With 0, "
                        "or more than 64 KB, it is 64 KB."});
  table.add({.name = "stream-node-max-entries",
             .value = integer(encoding.stream_node_max_entries, 0, INT64_MAX),
             .summary = "The most entries in a node of a stream, or 0 for no limit."});
  table.add({.name = "hll-sparse-max-bytes",
             .value = bytes(encoding.hll_sparse_max_bytes),
             .summary = "The size past which a HyperLogLog takes its dense form of 12 KB."});
}

void add_lazyfree_settings(SettingTable& table, LazyFreeSettings& lazyfree) {
  table.area("Freeing in the background");
  table.add({.name = "lazyfree-lazy-eviction",
             .value = yes_no(lazyfree.eviction),
             .summary = "For large values that are evicted."});
  table.add({.name = "lazyfree-lazy-expire",
             .value = yes_no(lazyfree.expire),
             .summary = "For large values that expire."});
  table.add({.name = "lazyfree-lazy-server-del",
             .value = yes_no(lazyfree.server_del),
             .summary = "For large values that are overwritten."});
  table.add({.name = "lazyfree-lazy-user-del",
             .value = yes_no(lazyfree.user_del),
             .summary = "For large values that DEL removes."});
  table.add({.name = "lazyfree-lazy-user-flush",
             .value = yes_no(lazyfree.user_flush),
             .summary = "For FLUSHDB and FLUSHALL with neither SYNC nor ASYNC."});
  table.add({.name = "replica-lazy-flush",
             .alias = "slave-lazy-flush",
             .value = yes_no(lazyfree.replica_flush),
             .summary = "For the old data of a replica after a full sync."});
}

}  // namespace mayfly
