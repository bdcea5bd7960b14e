#include "store/record_digests.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <initializer_list>
#include <string_view>

#include "common/hash.h"

namespace mayfly {
namespace {

static_assert(std::endian::native == std::endian::little, "nodes compare hashes of words' bytes");

using Words = std::initializer_list<std::uint64_t>;

std::string_view bytes_of(const Words& words) {
  return {reinterpret_cast<const char*>(words.begin()), words.size() * sizeof(std::uint64_t)};
}

std::uint64_t word_of(Deadline deadline) {
  return deadline.is_set() ? static_cast<std::uint64_t>(deadline.ms()) : ~std::uint64_t{0};
}

// Adding zero makes -0 and 0 one score, as a compact encoding does.
std::uint64_t hash_of(const Element& element) {
  return hash_bytes(
      bytes_of({hash_bytes(element.name, 0), hash_bytes(element.value, 0),
                std::bit_cast<std::uint64_t>(element.score + 0.0), word_of(element.deadline)}),
      0);
}

}  // namespace

// Its result does not depend on where the bytes were divided.
struct RecordDigester::Hasher {
  void add(std::string_view bytes) { XXH3_64bits_update(&state, bytes.data(), bytes.size()); }
  void add(Words words) { add(bytes_of(words)); }

  XXH3_state_t state{};
};

RecordDigester::RecordDigester(DatabaseDigests& digests)
    : digests_{digests}, record_{std::make_unique<Hasher>()} {}

RecordDigester::~RecordDigester() = default;

void RecordDigester::begin(const RecordHeader& header) {
  db_ = header.db;
  type_ = header.type;
  unordered_ = 0;
  XXH3_64bits_reset(&record_->state);
  record_->add(Words{db_, static_cast<std::uint64_t>(type_), word_of(header.deadline),
                     hash_bytes(header.key, 0)});
}

void RecordDigester::add(const Element& element) {
  if (type_ == ValueType::string) {
    record_->add(element.name);
  } else if (type_ == ValueType::list) {
    record_->add(Words{hash_of(element)});
  } else {
    unordered_ += hash_of(element);
  }
}

Status RecordDigester::end() {
  record_->add(Words{unordered_});
  Digest& digest = digests_[db_];
  ++digest.keys;
  digest.sum += XXH3_64bits_digest(&record_->state);
  return {};
}

}  // namespace mayfly
