#include "store/types/sorted_set.h"

#include <bit>
#include <vector>

#include "store/types/packed.h"
#include "store/types/ranked_members.h"

namespace mayfly {
namespace {

// A double without its low bytes that are zero, so that a small whole number takes two or three.
class PackedScore {
 public:
  // As in Redis, the packed form has no negative zero.
  explicit PackedScore(double score)
      : bits_{score == 0 ? 0 : std::bit_cast<std::uint64_t>(score)} {}

  std::string_view view() const {
    static_assert(std::endian::native == std::endian::little);
    const std::string_view all{reinterpret_cast<const char*>(&bits_), sizeof bits_};
    return all.substr(static_cast<std::size_t>(std::countr_zero(bits_)) / 8);
  }

  static double read(std::string_view value) {
    std::uint64_t bits = 0;
    for (const char byte : value) bits = bits >> 8 | std::uint64_t{std::uint8_t(byte)} << 56;
    return std::bit_cast<double>(bits);
  }

 private:
  std::uint64_t bits_;
};

const RankedMembers& members_of(const Entry* entry) { return entry->large_value<RankedMembers>(); }

Element element_of(const PackedItem& item) {
  return {.name = item.name, .score = PackedScore::read(item.value)};
}

bool precedes(const PackedItem& item, double score, std::string_view member) {
  const double own = PackedScore::read(item.value);
  return own != score ? own < score : item.name < member;
}

template <typename Before>
std::size_t count_leading(const PackedPairs& packed, const Before& before) {
  std::size_t count = 0;
  for (auto item = packed.begin(); item != PackedPairs::end() && before(*item); ++item) ++count;
  return count;
}

void insert_in_order(EntryWriter& writer, std::string_view member, double score) {
  auto next = PackedPairs{writer.entry()}.begin();
  while (next != PackedPairs::end() && precedes(*next, score, member)) ++next;
  PackedPairs::insert(writer, next->at, member, PackedScore{score}.view());
}

}  // namespace

std::size_t SortedSet::size() const {
  return entry_->is_large() ? members_of(entry_).size() : PackedPairs{*entry_}.size();
}

std::optional<double> SortedSet::score(std::string_view member) const {
  if (entry_->is_large()) return members_of(entry_).score(member);
  const auto item = PackedPairs{*entry_}.find(member);
  return item ? std::optional{PackedScore::read(item->value)} : std::nullopt;
}

std::size_t SortedSet::count_before(const ScoreBound& bound) const {
  if (entry_->is_large()) return members_of(entry_).count_before(bound);
  return count_leading(PackedPairs{*entry_}, [&](const PackedItem& item) {
    return bound.follows(PackedScore::read(item.value));
  });
}

std::size_t SortedSet::count_before(double score, std::string_view member) const {
  if (entry_->is_large()) return members_of(entry_).count_before(score, member);
  return count_leading(PackedPairs{*entry_},
                       [&](const PackedItem& item) { return precedes(item, score, member); });
}

std::size_t SortedSet::count_before(const NameBound& bound) const {
  std::size_t low = 0;
  std::size_t high = size();
  if (high == 0) return 0;
  if (const double common = at(0).score; common == at(high - 1).score) {
    return count_before(common, bound.value) + (bound.after && score(bound.value) ? 1 : 0);
  }
  // Names are out of order, so a search of the tree would depend on its shape, which a replica
  // does not share. Bisecting ranks does not.
  while (low < high) {
    const std::size_t middle = (low + high) / 2;
    if (bound.follows(at(middle).name)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

Element SortedSet::at(std::size_t rank) const {
  Element found;
  for_each({rank, rank + 1}, Direction::forward, [&](const Element& each) { found = each; });
  return found;
}

void SortedSet::for_each(RankRange range, Direction direction, ElementVisitor visit) const {
  if (entry_->is_large()) return members_of(entry_).for_each(range, direction, visit);
  auto item = PackedPairs{*entry_}.at(range.first);
  if (direction == Direction::forward || range.size() == 1) {
    for (std::size_t i = 0; i < range.size(); ++i, ++item) visit(element_of(*item));
    return;
  }
  std::vector<PackedItem> reversed(range.size());
  for (std::size_t i = range.size(); i-- > 0; ++item) reversed[i] = *item;
  for (const PackedItem& each : reversed) visit(element_of(each));
}

std::uint64_t SortedSet::scan(std::uint64_t cursor, ElementVisitor visit) const {
  if (entry_->is_large()) return members_of(entry_).scan(cursor, visit);
  for_each(visit);
  return 0;
}

void SortedSet::visit_random(Random& random, ElementVisitor visit) const {
  if (entry_->is_large()) return members_of(entry_).visit_random(random, visit);
  visit(at(random.below(size())));
}

void SortedSet::Editor::expect(std::size_t members) {
  if (!exceeds(members, rules_.encoding.zset_max_listpack_entries)) return;
  writer_.without_change([&] { unpack(); });
}

std::optional<double> SortedSet::Editor::set(std::string_view member, double score) {
  std::optional<double> old;
  writer_.try_change([&] {
    old = exchange_score(member, score);
    return old != score;
  });
  return old;
}

std::optional<double> SortedSet::Editor::exchange_score(std::string_view member, double score) {
  if (!writer_.entry().is_large()) {
    const PackedPairs packed{writer_.entry()};
    const auto item = packed.find(member);
    const auto old = item ? std::optional{PackedScore::read(item->value)} : std::nullopt;
    if (old == score) return old;
    const bool allowed =
        item || !(exceeds(packed.size() + 1, rules_.encoding.zset_max_listpack_entries) ||
                  exceeds(member.size(), rules_.encoding.zset_max_listpack_value));
    if (allowed && packed.has_room(member, PackedScore{score}.view())) {
      if (item) PackedPairs::erase(writer_, item->at, item->end);
      insert_in_order(writer_, member, score);
      return old;
    }
    unpack();
  }
  return writer_.large_value<RankedMembers>().set(member, score);
}

bool SortedSet::Editor::erase(std::string_view member) {
  return writer_.try_change([&] {
    if (writer_.entry().is_large()) return writer_.large_value<RankedMembers>().erase(member);
    return PackedPairs::erase(writer_, member);
  });
}

void SortedSet::Editor::erase(RankRange range) {
  if (writer_.entry().is_large()) return writer_.large_value<RankedMembers>().erase(range);
  if (range.size() == 0) return;
  const PackedPairs packed{writer_.entry()};
  PackedPairs::erase(writer_, packed.at(range.first)->at, packed.at(range.end)->at, range.size());
}

void SortedSet::Editor::unpack() {
  if (writer_.entry().is_large()) return;
  auto large_value = std::make_unique<RankedMembers>(rules_.hash_seed);
  view().for_each([&](const Element& each) { large_value->set(each.name, each.score); });
  writer_.set_large_value(std::move(large_value));
}

}  // namespace mayfly
