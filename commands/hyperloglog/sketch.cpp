#include "commands/hyperloglog/sketch.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <utility>

#include "commands/hyperloglog/dense_ranks.h"
#include "store/types/bytes.h"

namespace mayfly::hyperloglog {
namespace {

constexpr int kIndexBits = 14;
constexpr std::size_t kHighestRank = 64 - kIndexBits + 1;
constexpr std::size_t kRankBits = 6;
constexpr unsigned kRankMask = (1U << kRankBits) - 1;

// The header is the magic, the form, three spare bytes, and a count whose top bit says that it is
// out of date.
constexpr std::string_view kMagic = "HYLL";
constexpr std::size_t kFormAt = 4;
constexpr std::size_t kHeaderSize = 16;
constexpr std::size_t kDenseSize = kHeaderSize + kRegisters * kRankBits / 8;

unsigned byte_at(std::string_view sketch, std::size_t at) {
  return at < sketch.size() ? static_cast<std::uint8_t>(sketch[at]) : 0;
}

bool is_dense(std::string_view sketch) { return sketch[kFormAt] == static_cast<char>(Form::dense); }

void invalidate_count(std::span<char> sketch) { sketch[kHeaderSize - 1] |= '\x80'; }

std::string header(Form form) {
  std::string sketch{kMagic};
  sketch += static_cast<char>(form);
  sketch.resize(kHeaderSize);
  invalidate_count(sketch);
  return sketch;
}

// Austin Appleby's MurmurHash64A, which the format prescribes, as it does the seed.
std::uint64_t murmur_hash(std::string_view text) {
  constexpr std::uint64_t kSeed = 0xadc83b19;
  constexpr std::uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto fold = [](std::uint64_t word) { return word ^ (word >> 47); };
  std::uint64_t hash = kSeed ^ (text.size() * kFactor);
  for (; text.size() >= sizeof hash; text.remove_prefix(sizeof hash)) {
    hash = (hash ^ (fold(bytes::load<std::uint64_t>(text.data()) * kFactor) * kFactor)) * kFactor;
  }
  if (!text.empty()) {
    std::uint64_t tail = 0;
    std::memcpy(&tail, text.data(), text.size());
    hash = (hash ^ tail) * kFactor;
  }
  return fold(fold(hash) * kFactor);
}

// Registers in a row that have one rank. Its code is 00llllll or 01llllll llllllll for rank 0, and
// otherwise 1rrrrrll. Lengths and ranks count from 1.
struct Run {
  static constexpr std::uint8_t kHighestRank = 32;
  static constexpr std::size_t kLongestRanked = 4;
  static constexpr std::size_t kLongestShort = 64;

  std::uint8_t rank = 0;
  std::size_t length = 0;

  // Moves `at` past the code.
  static Run read(std::string_view sketch, std::size_t& at) {
    const unsigned code = byte_at(sketch, at++);
    if (code < 0x40) return {0, code + 1};
    if (code < 0x80) return {0, ((code & 0x3f) << 8 | byte_at(sketch, at++)) + 1};
    return {static_cast<std::uint8_t>((code >> 2 & 0x1f) + 1), (code & 3) + 1};
  }

  void write(std::string& out) const {
    if (rank == 0 && length > kLongestShort) out += static_cast<char>(0x40 | (length - 1) >> 8);
    if (rank == 0 && length > 0) out += static_cast<char>(length - 1);
    for (std::size_t left = rank == 0 ? 0 : length; left > 0;) {
      const std::size_t part = std::min(left, kLongestRanked);
      out += static_cast<char>(0x80U | (rank - 1U) << 2 | (part - 1));
      left -= part;
    }
  }
};

// Joins neighbouring runs of one rank.
class RunWriter {
 public:
  explicit RunWriter(std::string& out) : out_{out} {}

  void add(Run run) {
    if (run.length == 0) return;
    if (run.rank != open_.rank) flush();
    open_ = {run.rank, open_.length + run.length};
  }
  void flush() { std::exchange(open_, {}).write(out_); }

 private:
  std::string& out_;
  Run open_;
};

// A dense register starts at some bit of a byte, counting from the lowest, and may run into the
// next.
struct Place {
  explicit Place(std::size_t index)
      : at{kHeaderSize + index * kRankBits / 8}, shift{index * kRankBits % 8} {}

  unsigned pair(std::string_view sketch) const {
    return byte_at(sketch, at) | byte_at(sketch, at + 1) << 8;
  }
  std::uint8_t read(std::string_view sketch) const { return pair(sketch) >> shift & kRankMask; }
  void write(std::span<char> sketch, unsigned rank) const {
    const unsigned both =
        (pair({sketch.data(), sketch.size()}) & ~(kRankMask << shift)) | rank << shift;
    sketch[at] = static_cast<char>(both);
    if (at + 1 < sketch.size()) sketch[at + 1] = static_cast<char>(both >> 8);
  }

  std::size_t at;
  std::size_t shift;
};

// The two series of Otmar Ertl's improved estimator, from "New cardinality estimation algorithms
// for HyperLogLog sketches" (2017). They correct for registers that are empty and that are full.
double sigma(double x) {
  double sum = x;
  for (double weight = 1, before = -1; sum != before; weight *= 2) {
    before = sum;
    x *= x;
    sum += x * weight;
  }
  return sum;
}

double tau(double x) {
  if (x == 0 || x == 1) return 0;
  double sum = 1 - x;
  for (double weight = 0.5, before = -1; sum != before; weight /= 2) {
    before = sum;
    x = std::sqrt(x);
    sum -= (1 - x) * (1 - x) * weight;
  }
  return sum / 3;
}

using RankCounts = std::array<unsigned, kRankMask + 1>;

// Neighbours often have one rank. They are counted in different tables, or each addition would wait
// for the one before.
RankCounts count_ranks(std::span<const std::uint8_t> ranks) {
  constexpr std::size_t kTables = 8;
  std::array<RankCounts, kTables> tables{};
  for (std::size_t at = 0; at < ranks.size(); at += kTables) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kTables; ++i) ++tables[i][ranks[at + i]];
  }
  RankCounts all{};
  for (const RankCounts& table : tables) {
    for (std::size_t rank = 0; rank < all.size(); ++rank) all[rank] += table[rank];
  }
  return all;
}

enum class Growth : std::uint8_t { none, grown, needs_dense };

// Rewrites the register's run and its two neighbours.
Growth add_to_sparse(std::string& sketch, Observation seen, std::size_t most_bytes) {
  if (seen.rank > Run::kHighestRank) return Growth::needs_dense;
  std::size_t previous_at = kHeaderSize;
  std::size_t run_at = kHeaderSize;
  std::size_t end = kHeaderSize;
  std::size_t place = seen.index;
  Run previous;
  Run run = Run::read(sketch, end);
  while (place >= run.length) {
    place -= run.length;
    previous_at = std::exchange(run_at, end);
    previous = std::exchange(run, Run::read(sketch, end));
  }
  if (run.rank >= seen.rank) return Growth::none;
  const Run next = end < sketch.size() ? Run::read(sketch, end) : Run{};

  std::string codes;
  RunWriter writer{codes};
  const Run after{run.rank, run.length - place - 1};
  for (const Run part : {previous, Run{run.rank, place}, Run{seen.rank, 1}, after, next}) {
    writer.add(part);
  }
  writer.flush();
  const std::size_t size = sketch.size() - (end - previous_at) + codes.size();
  if (size > std::max(sketch.size(), most_bytes)) return Growth::needs_dense;
  sketch.replace(previous_at, end - previous_at, codes);
  invalidate_count(sketch);
  return Growth::grown;
}

}  // namespace

Observation Observation::of(std::string_view element) {
  const std::uint64_t hash = murmur_hash(element);
  const int zeros = std::min(std::countr_zero(hash >> kIndexBits), 64 - kIndexBits);
  return {hash % kRegisters, static_cast<std::uint8_t>(zeros + 1)};
}

Form form_of(std::string_view sketch) {
  if (sketch.size() < kHeaderSize || !sketch.starts_with(kMagic)) return Form::foreign;
  if (is_dense(sketch)) return sketch.size() == kDenseSize ? Form::dense : Form::foreign;
  if (sketch[kFormAt] != static_cast<char>(Form::sparse)) return Form::foreign;
  std::size_t at = kHeaderSize;
  std::size_t registers = 0;
  while (at < sketch.size() && registers < kRegisters) registers += Run::read(sketch, at).length;
  return at == sketch.size() && registers == kRegisters ? Form::sparse : Form::corrupt;
}

void Registers::merge(std::string_view sketch) {
  if (is_dense(sketch)) return merge_packed(sketch.data() + kHeaderSize, ranks_);
  for (std::size_t at = kHeaderSize, first = 0; at < sketch.size();) {
    const Run run = Run::read(sketch, at);
    for (std::size_t i = first; run.rank > 0 && i < first + run.length; ++i) {
      ranks_[i] = std::max(ranks_[i], run.rank);
    }
    first += run.length;
  }
}

std::optional<std::int64_t> Registers::estimate() const {
  const RankCounts with_rank = count_ranks(ranks_);
  if (with_rank[0] == kRegisters) return 0;
  if (*std::max_element(with_rank.begin() + kHighestRank + 1, with_rank.end()) > 0) {
    return std::nullopt;
  }
  constexpr double kAll = kRegisters;
  double weight = kAll * tau((kAll - with_rank[kHighestRank]) / kAll);
  for (std::size_t rank = kHighestRank - 1; rank > 0; --rank)
    weight = (weight + with_rank[rank]) / 2;
  weight += kAll * sigma(with_rank[0] / kAll);
  constexpr double kScale = std::numbers::log2e / 2 * kAll * kAll;
  return weight <= kScale / 0x1p63 ? INT64_MAX : std::llround(kScale / weight);
}

std::string Registers::dense() const {
  std::string sketch = header(Form::dense);
  sketch.resize(kDenseSize + kVectorOverhang);
  pack(ranks_, sketch.data() + kHeaderSize);
  sketch.resize(kDenseSize);
  return sketch;
}

std::string Registers::sparse(std::size_t most_bytes) const {
  if (std::ranges::max(ranks_) > Run::kHighestRank) return dense();
  std::string sketch = header(Form::sparse);
  RunWriter writer{sketch};
  for (const std::uint8_t rank : ranks_) writer.add({rank, 1});
  writer.flush();
  return sketch.size() <= std::max(most_bytes, empty_sketch().size()) ? sketch : dense();
}

std::string empty_sketch() {
  std::string sketch = header(Form::sparse);
  Run{0, kRegisters}.write(sketch);
  return sketch;
}

std::string describe_runs(std::string_view sketch) {
  std::string text;
  for (std::size_t at = kHeaderSize; at < sketch.size();) {
    const std::size_t start = at;
    const Run run = Run::read(sketch, at);
    if (!text.empty()) text += ' ';
    text += run.rank > 0 ? "v:" + std::to_string(run.rank) + ',' : at - start == 1 ? "z:" : "Z:";
    text += std::to_string(run.length);
  }
  return text;
}

bool grows_dense(std::string_view sketch, Observation seen) {
  return Place{seen.index}.read(sketch) < seen.rank;
}

bool add_to_dense(std::span<char> sketch, Observation seen) {
  if (!grows_dense({sketch.data(), sketch.size()}, seen)) return false;
  Place{seen.index}.write(sketch, seen.rank);
  invalidate_count(sketch);
  return true;
}

bool add(std::string& sketch, Observation seen, std::size_t most_sparse_bytes) {
  if (!is_dense(sketch)) {
    const Growth growth = add_to_sparse(sketch, seen, most_sparse_bytes);
    if (growth != Growth::needs_dense) return growth == Growth::grown;
    Registers registers;
    registers.merge(sketch);
    sketch = registers.dense();
  }
  return add_to_dense(sketch, seen);
}

}  // namespace mayfly::hyperloglog
