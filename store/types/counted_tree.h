// A B+tree of chunks that counts its items, so that it finds one by rank or by order in O(log n).
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "store/types/chunk.h"
#include "store/types/tree_cut.h"

namespace mayfly {

// The tree never looks inside a leaf. `Leaves` has:
//   Key, and static Key first(const Chunk&): what searches need to know of a leaf's first item;
//   static bool should_merge(const Chunk&, const Chunk&).
// A `change` edits a leaf, and returns the items, if any, that are to follow it as a new leaf.
template <typename Leaves>
class CountedTree {
  struct Node;

 public:
  using Cut = TreeCut<Node>;
  using Key = typename Leaves::Key;

  struct Place {
    const Chunk& leaf;
    std::size_t first_rank;  // Of the leaf's first item.
  };

  CountedTree() = default;
  CountedTree(const CountedTree& other) : root_{other.root_}, memory_{measure(root_)} {}
  CountedTree& operator=(const CountedTree&) = delete;

  std::size_t size() const { return root_.count; }
  // What it has allocated, without itself.
  std::size_t memory() const { return memory_; }

  // The leaf with the item of this rank; the last leaf, if the rank is `size()`.
  Place leaf_at(std::size_t rank) const {
    const Node* node = &root_;
    std::size_t within = rank;
    while (!node->is_leaf()) node = &node->children[child_at(*node, within)];
    return {node->leaf, rank - within};
  }

  // The last leaf whose first key is `before`, or else the first leaf.
  template <typename Before>
  Place leaf_where(const Before& before) const {
    const Node* node = &root_;
    std::size_t rank = 0;
    while (!node->is_leaf()) {
      const std::size_t child = child_where(*node, before);
      for (std::size_t i = 0; i < child; ++i) rank += node->children[i].count;
      node = &node->children[child];
    }
    return {node->leaf, rank};
  }

  // A cut stays true as long as every edit is given it.
  Cut cut() const { return Cut{root_}; }

  // Calls `change(leaf, index)`, with the index that the rank has in its leaf.
  template <typename Change>
  void edit_at(std::size_t rank, const Change& change, Cut* cut = nullptr) {
    edit_root([&](const Node& node) { return child_at(node, rank); },
              [&](Chunk& leaf) { return change(leaf, rank); }, cut);
  }

  // Calls `change(leaf)`.
  template <typename Before, typename Change>
  void edit_where(const Before& before, const Change& change) {
    edit_root([&](const Node& node) { return child_where(node, before); }, change, nullptr);
  }

 private:
  static constexpr std::size_t kFanOut = 32;

  struct Node {
    std::size_t count = 0;
    [[no_unique_address]] Key first{};
    Chunk leaf;
    std::vector<Node> children;

    bool is_leaf() const { return children.empty(); }
  };

  static std::size_t measure(const Node& node) {
    std::size_t memory = node.leaf.memory() + capacity_memory(node.children);
    for (const Node& child : node.children) memory += measure(child);
    return memory;
  }

  // Makes `rank` relative to the child. It counts from the nearer end, as lists are used there.
  static std::size_t child_at(const Node& node, std::size_t& rank) {
    if (rank < node.count / 2) {
      std::size_t i = 0;
      while (rank >= node.children[i].count) rank -= node.children[i++].count;
      return i;
    }
    std::size_t i = node.children.size() - 1;
    std::size_t start = node.count - node.children[i].count;
    while (rank < start) start -= node.children[--i].count;
    rank -= start;
    return i;
  }

  template <typename Before>
  static std::size_t child_where(const Node& node, const Before& before) {
    const auto second = node.children.begin() + 1;
    const auto is_before = [&](const Node& child) { return before(child.first); };
    return static_cast<std::size_t>(std::partition_point(second, node.children.end(), is_before) -
                                    second);
  }

  static void summarize(Node& node) {
    node.count = node.leaf.count();
    for (const Node& child : node.children) node.count += child.count;
    if (node.count > 0) {
      node.first = node.is_leaf() ? Leaves::first(node.leaf) : node.children.front().first;
    }
  }

  template <typename Choose, typename Change>
  void edit_root(const Choose& choose, const Change& change, Cut* cut) {
    if (auto sibling = edit(root_, choose, change, cut)) {
      Node top;
      adopt(top, 0, std::move(root_));
      adopt(top, 1, std::move(*sibling));
      summarize(top);
      root_ = std::move(top);
    }
    while (root_.children.size() == 1) {
      memory_ -= capacity_memory(root_.children);
      Node only = std::move(root_.children.front());
      root_ = std::move(only);
    }
  }

  // Returns the node that is to follow `node`, if it split.
  template <typename Choose, typename Change>
  std::optional<Node> edit(Node& node, const Choose& choose, const Change& change, Cut* cut) {
    if (cut != nullptr) cut->before_change(node);
    if (node.is_leaf()) return edit_leaf(node, change);
    const std::size_t i = choose(node);
    const std::size_t count_before = node.children[i].count;
    auto sibling = edit(node.children[i], choose, change, cut);
    node.count += node.children[i].count - count_before;
    if (sibling) {
      node.count += sibling->count;
      adopt(node, i + 1, std::move(*sibling));
    } else if (node.children[i].count < count_before) {
      tidy(node, i, cut);
    }
    if (node.count > 0) node.first = node.children.front().first;
    if (node.children.size() < kFanOut) return std::nullopt;
    return split(node);
  }

  template <typename Change>
  std::optional<Node> edit_leaf(Node& node, const Change& change) {
    memory_ -= node.leaf.memory();
    Chunk next = change(node.leaf);
    memory_ += node.leaf.memory() + next.memory();
    summarize(node);
    if (next.count() == 0) return std::nullopt;
    Node sibling{.leaf = std::move(next)};
    summarize(sibling);
    return sibling;
  }

  void adopt(Node& parent, std::size_t i, Node child) {
    memory_ -= capacity_memory(parent.children);
    parent.children.insert(parent.children.begin() + static_cast<std::ptrdiff_t>(i),
                           std::move(child));
    memory_ += capacity_memory(parent.children);
  }

  void drop(Node& parent, std::size_t i) {
    memory_ -= parent.children[i].leaf.memory() + capacity_memory(parent.children[i].children);
    parent.children.erase(parent.children.begin() + static_cast<std::ptrdiff_t>(i));
  }

  Node split(Node& node) {
    Node sibling;
    const auto middle = node.children.begin() + kFanOut / 2;
    sibling.children.assign(std::move_iterator{middle}, std::move_iterator{node.children.end()});
    node.children.erase(middle, node.children.end());
    memory_ += capacity_memory(sibling.children);
    summarize(node);
    summarize(sibling);
    return sibling;
  }

  // Drops or merges child `i`, if it has lost enough items for that.
  void tidy(Node& parent, std::size_t i, Cut* cut) {
    if (parent.children[i].count == 0) return drop(parent, i);
    if (i + 1 < parent.children.size()) merge_if_small(parent, i, cut);
    if (i > 0) merge_if_small(parent, i - 1, cut);
  }

  // Merges child `i` with the next, if the two are small enough.
  void merge_if_small(Node& parent, std::size_t i, Cut* cut) {
    Node& left = parent.children[i];
    Node& right = parent.children[i + 1];
    const bool small = left.is_leaf() ? Leaves::should_merge(left.leaf, right.leaf)
                                      : left.children.size() + right.children.size() <= kFanOut / 2;
    if (!small) return;
    if (cut != nullptr) {
      cut->before_change(left);
      cut->before_change(right);
    }
    if (left.is_leaf()) {
      memory_ -= left.leaf.memory();
      left.leaf.append(right.leaf.view(), right.count);
      memory_ += left.leaf.memory();
    } else {
      for (Node& child : right.children) adopt(left, left.children.size(), std::move(child));
    }
    left.count += right.count;
    drop(parent, i + 1);
  }

  Node root_;
  std::size_t memory_ = 0;
};

}  // namespace mayfly
