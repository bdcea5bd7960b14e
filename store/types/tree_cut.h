// The leaves of a counted tree as they were at one instant, while the tree goes on changing.
#pragma once

#include <cstddef>
#include <list>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "store/types/chunk.h"

namespace mayfly {

// What is left to give is a list of parts, in order: subtrees and leaves that have not changed, and
// copies of leaves that have. It begins as the root alone. Before a node changes, its part is
// replaced with one for each child, or with a copy if it is a leaf, so a change costs O(log n).
//
// A part points to a node's children or bytes, which stay in place when the node itself is moved.
template <typename Node>
class TreeCut {
 public:
  explicit TreeCut(const Node& root) {
    if (root.count > 0) add(parts_.end(), root);
  }

  bool empty() const { return parts_.empty(); }
  std::size_t memory() const { return copied_ + parts_.size() * kPartMemory; }

  // The tree calls it for a node's parent first, and then for the node.
  void before_change(const Node& node) {
    const auto found = unchanged_.find(address_of(node));
    if (found == unchanged_.end()) return;
    const auto part = found->second;
    if (!node.is_leaf()) return open(part);
    unchanged_.erase(found);
    part->copy.append(part->items, part->count);
    part->items = part->copy.view();
    copied_ += part->copy.memory();
  }

  // Calls `visit(items, count)` for the first leaf that is left, and drops it.
  template <typename Visit>
  void take_leaf(const Visit& visit) {
    while (!parts_.front().children.empty()) open(parts_.begin());
    const Part& leaf = parts_.front();
    visit(leaf.items, leaf.count);
    unchanged_.erase(leaf.items.data());
    copied_ -= leaf.copy.memory();
    parts_.pop_front();
  }

 private:
  struct Part {
    std::span<const Node> children;
    std::string_view items;
    std::size_t count;
    Chunk copy;
  };
  using Place = typename std::list<Part>::iterator;

  // With its links in the list and the map.
  static constexpr std::size_t kPartMemory = sizeof(Part) + 6 * sizeof(void*);

  static const void* address_of(const Node& node) {
    if (node.is_leaf()) return node.leaf.view().data();
    return node.children.data();
  }

  void add(Place before, const Node& node) {
    const auto part = parts_.insert(before, Part{node.children, node.leaf.view(), node.count, {}});
    unchanged_.emplace(address_of(node), part);
  }

  void open(Place part) {
    unchanged_.erase(part->children.data());
    for (const Node& child : part->children) add(part, child);
    parts_.erase(part);
  }

  std::list<Part> parts_;
  std::unordered_map<const void*, Place> unchanged_;
  std::size_t copied_ = 0;
};

}  // namespace mayfly
