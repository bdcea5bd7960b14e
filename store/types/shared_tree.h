// An ordered set in a B+tree whose copies share their pages, so that a copy costs O(1). A change
// first copies the shared pages on its path. That is how a snapshot keeps a stream as it was, while
// commands go on changing it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/memory.h"
#include "store/types/chunk.h"

namespace mayfly {

// What std::make_shared allocates for a T.
template <typename T>
std::size_t shared_memory() {
  return allocation_size(sizeof(T) + 2 * sizeof(void*));
}

// What a string that was made at its final size has allocated.
inline std::size_t text_memory(const std::string& text) {
  return text.size() <= std::string{}.capacity() ? 0 : allocation_size(text.size() + 1);
}

// An `Item` has a member `key`, and a function `memory()` if it allocates. A `Probe` is anything
// that compares with the key. Any change invalidates cursors and pointers to items. A copy may be
// destroyed on another thread.
template <typename Item>
class SharedTree {
  struct Page;

 public:
  // A position, which is false once it has left the items at either end.
  class Cursor {
   public:
    explicit operator bool() const { return depth_ > 0; }
    const Item& operator*() const { return path_[depth_ - 1].page->items[path_[depth_ - 1].index]; }
    const Item* operator->() const { return &**this; }

    void next() {
      while (depth_ > 0 && ++path_[depth_ - 1].index >= path_[depth_ - 1].page->size()) --depth_;
      while (const Page* page = below()) path_[depth_++] = {page, 0};
    }
    void previous() {
      while (depth_ > 0 && path_[depth_ - 1].index-- == 0) --depth_;
      while (const Page* page = below()) path_[depth_++] = {page, page->size() - 1};
    }

   private:
    friend class SharedTree;

    struct Step {
      const Page* page;
      std::size_t index;
    };

    const Page* below() const {
      if (depth_ == 0 || path_[depth_ - 1].page->is_leaf()) return nullptr;
      return path_[depth_ - 1].page->children[path_[depth_ - 1].index].page.get();
    }

    // Each level takes sixteen times the insertions of the one before.
    std::array<Step, 12> path_{};
    std::size_t depth_ = 0;
  };

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  // What it and its items have allocated, whether or not a copy shares that.
  std::size_t memory() const { return memory_; }

  // The tree must not be empty.
  const Item& front() const { return *first(); }
  const Item& back() const {
    const Page* page = root_.get();
    while (!page->is_leaf()) page = page->children.back().page.get();
    return page->items.back();
  }

  template <typename Probe>
  const Item* find(const Probe& probe) const {
    if (empty()) return nullptr;
    const Page* page = root_.get();
    while (!page->is_leaf()) page = page->children[page->child_for(probe)].page.get();
    const std::size_t i = page->place_for(probe);
    return page->holds(i, probe) ? &page->items[i] : nullptr;
  }

  Cursor first() const {
    Cursor cursor;
    for (const Page* page = empty() ? nullptr : root_.get(); page; page = cursor.below()) {
      cursor.path_[cursor.depth_++] = {page, 0};
    }
    return cursor;
  }
  template <typename Probe>
  Cursor at_or_after(const Probe& probe) const {
    Cursor cursor = seek(probe);
    if (!cursor) return cursor;
    const auto [leaf, i] = cursor.path_[cursor.depth_ - 1];
    if (i == leaf->size()) cursor.next();
    return cursor;
  }
  template <typename Probe>
  Cursor at_or_before(const Probe& probe) const {
    Cursor cursor = seek(probe);
    if (!cursor) return cursor;
    const auto [leaf, i] = cursor.path_[cursor.depth_ - 1];
    if (!leaf->holds(i, probe)) cursor.previous();
    return cursor;
  }

  // No item may have its key.
  void insert(Item item) {
    if (!root_) root_ = new_page();
    ++size_;
    memory_ += memory_of(item);
    auto sibling = insert_under(root_, item, true);
    if (!sibling) return;
    auto top = new_page();
    resize(*top, [&] {
      top->children.push_back({Key{}, std::move(root_)});
      top->children.push_back(std::move(*sibling));
    });
    root_ = std::move(top);
  }

  // Calls `change(item)`, which must leave the key alone. The item must exist.
  template <typename Probe, typename Change>
  void edit(const Probe& probe, const Change& change) {
    Page* page = &own(root_);
    while (!page->is_leaf()) page = &own(page->children[page->child_for(probe)].page);
    Item& item = page->items[page->place_for(probe)];
    memory_ -= memory_of(item);
    change(item);
    memory_ += memory_of(item);
  }

  // The item must exist, and the probe must not view it.
  template <typename Probe>
  void erase(const Probe& probe) {
    --size_;
    erase_under(root_, probe);
    while (root_->children.size() == 1) {
      memory_ -= root_->memory();
      root_ = std::shared_ptr<Page>{root_->children.front().page};
    }
  }

 private:
  using Key = decltype(Item::key);

  static constexpr std::size_t kPageSize = 32;

  struct Child {
    Key least;  // No key under the page is less. That of a page's first child is not used.
    std::shared_ptr<Page> page;
  };

  // Only the root may be empty.
  struct Page {
    std::vector<Item> items;
    std::vector<Child> children;

    bool is_leaf() const { return children.empty(); }
    std::size_t size() const { return is_leaf() ? items.size() : children.size(); }
    std::size_t memory() const {
      return shared_memory<Page>() + capacity_memory(items) + capacity_memory(children);
    }

    // Streams grow at the end, so both searches try that first.
    template <typename Probe>
    std::size_t child_for(const Probe& probe) const {
      if (!(probe < children.back().least)) return children.size() - 1;
      const auto second = children.begin() + 1;
      const auto is_before = [&](const Child& child) { return !(probe < child.least); };
      return static_cast<std::size_t>(std::partition_point(second, children.end(), is_before) -
                                      second);
    }
    template <typename Probe>
    std::size_t place_for(const Probe& probe) const {
      if (items.empty() || items.back().key < probe) return items.size();
      const auto is_before = [&](const Item& item) { return item.key < probe; };
      return static_cast<std::size_t>(std::ranges::partition_point(items, is_before) -
                                      items.begin());
    }
    template <typename Probe>
    bool holds(std::size_t i, const Probe& probe) const {
      return i < items.size() && items[i].key == probe;
    }
  };

  static std::size_t memory_of([[maybe_unused]] const Item& item) {
    if constexpr (requires { item.memory(); }) {
      return item.memory();
    } else {
      return 0;
    }
  }

  template <typename Element>
  static auto position(std::vector<Element>& elements, std::size_t i) {
    return elements.begin() + static_cast<std::ptrdiff_t>(i);
  }

  // The place in a leaf where the probe is or would go, which may be past the leaf's last item.
  template <typename Probe>
  Cursor seek(const Probe& probe) const {
    Cursor cursor;
    for (const Page* page = empty() ? nullptr : root_.get(); page; page = cursor.below()) {
      const std::size_t i = page->is_leaf() ? page->place_for(probe) : page->child_for(probe);
      cursor.path_[cursor.depth_++] = {page, i};
    }
    return cursor;
  }

  std::shared_ptr<Page> new_page() {
    memory_ += shared_memory<Page>();
    return std::make_shared<Page>();
  }

  // Runs an operation that may change what the page's vectors have allocated.
  template <typename Operation>
  void resize(const Page& page, const Operation& operation) {
    memory_ -= page.memory();
    operation();
    memory_ += page.memory();
  }

  Page& own(std::shared_ptr<Page>& page) {
    if (page.use_count() > 1) {
      memory_ -= page->memory();
      page = std::make_shared<Page>(*page);
      memory_ += page->memory();
    }
    return *page;
  }

  // Returns the page that is to follow this one, if it split.
  std::optional<Child> insert_under(std::shared_ptr<Page>& shared, Item& item, bool is_last) {
    Page& page = own(shared);
    if (page.is_leaf()) {
      const std::size_t place = page.place_for(item.key);
      auto next = put(page, &Page::items, place, item, is_last);
      if (!next) return std::nullopt;
      return Child{next->items.front().key, next};
    }
    const std::size_t i = page.child_for(item.key);
    auto split = insert_under(page.children[i].page, item, is_last && i + 1 == page.size());
    if (!split) return std::nullopt;
    auto next = put(page, &Page::children, i + 1, *split, is_last);
    if (!next) return std::nullopt;
    return Child{next->children.front().least, next};
  }

  // A full page is halved. At the very end of the tree it gains a neighbour instead, so that
  // appends leave full pages behind them.
  template <typename Element>
  std::shared_ptr<Page> put(Page& page, std::vector<Element> Page::* member, std::size_t i,
                            Element& element, bool is_last) {
    std::vector<Element>& left = page.*member;
    const auto insert_into = [&](std::vector<Element>& elements, std::size_t place) {
      elements.insert(position(elements, place), std::move(element));
    };
    if (left.size() < left.capacity()) {
      insert_into(left, i);
      return nullptr;
    }
    if (left.size() < kPageSize) {
      resize(page, [&] { left.reserve(std::min(2 * left.size() + 1, kPageSize)); });
      insert_into(left, i);
      return nullptr;
    }
    auto next = new_page();
    std::vector<Element>& right = (*next).*member;
    resize(*next, [&] { right.reserve(kPageSize); });
    const std::size_t kept = is_last && i == left.size() ? i : left.size() / 2;
    std::move(position(left, kept), left.end(), std::back_inserter(right));
    left.erase(position(left, kept), left.end());
    i < kept ? insert_into(left, i) : insert_into(right, i - kept);
    return next;
  }

  // Pages never merge. One that has lost most of its items gives back their room instead.
  template <typename Probe>
  void erase_under(std::shared_ptr<Page>& shared, const Probe& probe) {
    Page& page = own(shared);
    if (page.is_leaf()) {
      const auto item = position(page.items, page.place_for(probe));
      memory_ -= memory_of(*item);
      page.items.erase(item);
      const bool sparse = page.items.capacity() > 8 && page.size() <= page.items.capacity() / 4;
      if (sparse) resize(page, [&] { page.items.shrink_to_fit(); });
      return;
    }
    const auto child = position(page.children, page.child_for(probe));
    erase_under(child->page, probe);
    if (child->page->size() > 0) return;
    memory_ -= child->page->memory();
    page.children.erase(child);
  }

  std::shared_ptr<Page> root_;
  std::size_t size_ = 0;
  std::size_t memory_ = 0;
};

}  // namespace mayfly
