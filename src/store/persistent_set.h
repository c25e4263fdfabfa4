#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>

#include "base/memory.h"

namespace sheaf {

/// Entries in the order of their `key()`, as a B+ tree whose copies share nodes. Copying takes constant time, and a
/// change copies only the shared nodes on its path, so copies may be read by other threads meanwhile. Nodes are freed
/// when they become empty, and never merged.
template <class Entry>
class PersistentSet {
  static_assert(std::is_trivially_copyable_v<Entry>);

 public:
  using Key = std::remove_cvref_t<decltype(std::declval<const Entry&>().key())>;

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  /// Null if there is none. Valid until the next change.
  [[nodiscard]] const Entry* find(const Key& key) const {
    const Node* node = root_.node;
    if (node == nullptr) return nullptr;
    while (!node->is_leaf) node = inner(node).children[inner(node).child_for(key)].node;
    const unsigned at = leaf(node).lower_bound(key);
    return leaf(node).has_at(at, key) ? &leaf(node).entries[at] : nullptr;
  }

  /// Calls `visit(entry)` in order, from the first key that is not less than `from`, until it returns false.
  template <class Visit>
  void scan(const Key& from, Visit&& visit) const {
    if (root_.node != nullptr) scan_node(root_.node, &from, visit);
  }

  /// Adds `entry`, or replaces the one with its key.
  void put(const Entry& entry) {
    if (root_.node == nullptr) root_ = make<Leaf>();
    Split split = put_below(root_, entry, true);
    if (split.right.node == nullptr) return;
    Pointer top = make<Inner>();
    inner(top.node).insert(0, split.first, std::move(root_));
    inner(top.node).insert(1, split.first, std::move(split.right));
    root_ = std::move(top);
  }

  /// Returns whether the key was there.
  bool erase(const Key& key) {
    if (find(key) == nullptr) return false;
    erase_below(root_, key);
    if (--size_ == 0) root_ = {};
    return true;
  }

 private:
  static constexpr unsigned leaf_size = 32;
  static constexpr unsigned inner_size = 16;  // Small, as a copy must count a reference to each child.

  struct Node {
    std::atomic<std::uint32_t> references{1};
    std::uint16_t count = 0;
    bool is_leaf = false;
  };

  struct Pointer {
    Node* node = nullptr;

    Pointer() = default;
    Pointer(const Pointer& other) : node(other.node) {
      if (node != nullptr) node->references.fetch_add(1, std::memory_order_relaxed);
    }
    Pointer(Pointer&& other) noexcept : node(std::exchange(other.node, nullptr)) {}
    Pointer& operator=(Pointer other) noexcept {
      std::swap(node, other.node);
      return *this;
    }
    ~Pointer() {
      if (node != nullptr && node->references.fetch_sub(1, std::memory_order_acq_rel) == 1) destroy(node);
    }
  };

  struct Leaf : Node {
    std::array<Entry, leaf_size> entries;

    [[nodiscard]] unsigned lower_bound(const Key& key) const {
      return count_while(this->count, [&](unsigned at) { return entries[at].key() < key; });
    }
    [[nodiscard]] bool has_at(unsigned at, const Key& key) const {
      return at < this->count && !(key < entries[at].key());
    }
    void insert(unsigned at, const Entry& entry) {
      std::copy_backward(entries.begin() + at, entries.begin() + this->count, entries.begin() + this->count + 1);
      entries[at] = entry;
      ++this->count;
    }
  };

  struct Inner : Node {
    std::array<Key, inner_size> firsts;  // No key of child i is less than `firsts[i]`. The first is not used.
    std::array<Pointer, inner_size> children;

    [[nodiscard]] unsigned child_for(const Key& key) const {
      const unsigned found = count_while(this->count - 1U, [&](unsigned at) { return !(key < firsts[at + 1]); });
      // A search would miss the cache for one line of the child after another. This way the misses overlap.
      constexpr std::size_t cache_line = 64;
      for (std::size_t byte = 0; byte < std::max(sizeof(Leaf), sizeof(Inner)); byte += cache_line) {
        __builtin_prefetch(reinterpret_cast<const char*>(children[found].node) + byte);
      }
      return found;
    }
    void insert(unsigned at, const Key& first, Pointer child) {
      for (unsigned i = this->count++; i > at; --i) {
        firsts[i] = firsts[i - 1];
        std::swap(children[i].node, children[i - 1].node);
      }
      firsts[at] = first;
      children[at] = std::move(child);
    }
  };

  struct Split {
    Key first{};
    Pointer right;
  };

  /// A binary search without a branch on the data. `holds` is true for a prefix of the indexes below `size`.
  template <class Predicate>
  static unsigned count_while(unsigned size, Predicate holds) {
    if (size == 0) return 0;
    unsigned base = 0;
    for (; size > 1; size -= size / 2) base += holds(base + (size / 2) - 1) ? size / 2 : 0;
    return base + (holds(base) ? 1 : 0);
  }

  static Leaf& leaf(Node* node) { return *static_cast<Leaf*>(node); }
  static Inner& inner(Node* node) { return *static_cast<Inner*>(node); }
  static const Leaf& leaf(const Node* node) { return *static_cast<const Leaf*>(node); }
  static const Inner& inner(const Node* node) { return *static_cast<const Inner*>(node); }

  template <class Kind>
  static Pointer make() {
    Pointer made;
    made.node = ::new (allocate(sizeof(Kind))) Kind;
    made.node->is_leaf = std::is_same_v<Kind, Leaf>;
    return made;
  }

  static void destroy(Node* node) noexcept {
    if (!node->is_leaf) inner(node).~Inner();
    deallocate(node);
  }

  static Node* unshare(Pointer& pointer) {
    const Node* old = pointer.node;
    if (old->references.load(std::memory_order_acquire) == 1) return pointer.node;
    Pointer copy = old->is_leaf ? make<Leaf>() : make<Inner>();
    copy.node->count = old->count;
    if (old->is_leaf) {
      std::copy_n(leaf(old).entries.begin(), old->count, leaf(copy.node).entries.begin());
    } else {
      for (unsigned at = 0; at < old->count; ++at) __builtin_prefetch(inner(old).children[at].node, 1);
      std::copy_n(inner(old).firsts.begin(), old->count, inner(copy.node).firsts.begin());
      std::copy_n(inner(old).children.begin(), old->count, inner(copy.node).children.begin());
    }
    pointer = std::move(copy);
    return pointer.node;
  }

  template <class Visit>
  static bool scan_node(const Node* node, const Key* from, Visit& visit) {
    if (node->is_leaf) {
      for (unsigned at = from != nullptr ? leaf(node).lower_bound(*from) : 0; at < node->count; ++at) {
        if (!visit(leaf(node).entries[at])) return false;
      }
      return true;
    }
    for (unsigned at = from != nullptr ? inner(node).child_for(*from) : 0; at < node->count; ++at) {
      if (!scan_node(inner(node).children[at].node, std::exchange(from, nullptr), visit)) return false;
    }
    return true;
  }

  /// A node that overflows at the very end of the tree stays full, so that rising keys waste no space.
  Split put_below(Pointer& pointer, const Entry& entry, bool is_last) {
    Node* node = unshare(pointer);
    if (node->is_leaf) return put_in_leaf(leaf(node), entry, is_last);
    Inner& left = inner(node);
    const unsigned at = left.child_for(entry.key()) + 1;
    is_last = is_last && at == left.count;
    Split below = put_below(left.children[at - 1], entry, is_last);
    if (below.right.node == nullptr) return {};
    if (left.count < inner_size) {
      left.insert(at, below.first, std::move(below.right));
      return {};
    }
    Pointer made = make<Inner>();
    Inner& right = inner(made.node);
    const unsigned kept = is_last ? inner_size : inner_size / 2;
    for (unsigned i = kept; i < inner_size; ++i) right.insert(i - kept, left.firsts[i], std::move(left.children[i]));
    left.count = kept;
    (at < kept ? left : right).insert(at < kept ? at : at - kept, below.first, std::move(below.right));
    return {.first = right.firsts[0], .right = std::move(made)};
  }

  Split put_in_leaf(Leaf& left, const Entry& entry, bool is_last) {
    const unsigned at = left.lower_bound(entry.key());
    if (left.has_at(at, entry.key())) {
      left.entries[at] = entry;
      return {};
    }
    ++size_;
    if (left.count < leaf_size) {
      left.insert(at, entry);
      return {};
    }
    Pointer made = make<Leaf>();
    Leaf& right = leaf(made.node);
    const unsigned kept = is_last && at == leaf_size ? leaf_size : leaf_size / 2;
    std::copy(left.entries.begin() + kept, left.entries.end(), right.entries.begin());
    left.count = kept;
    right.count = leaf_size - kept;
    (at < kept ? left : right).insert(at < kept ? at : at - kept, entry);
    return {.first = right.entries[0].key(), .right = std::move(made)};
  }

  static void erase_below(Pointer& pointer, const Key& key) {
    Node* node = unshare(pointer);
    if (node->is_leaf) {
      const auto entries = leaf(node).entries.begin();
      const unsigned at = leaf(node).lower_bound(key);
      std::copy(entries + at + 1, entries + node->count--, entries + at);
      return;
    }
    Inner& parent = inner(node);
    unsigned at = parent.child_for(key);
    erase_below(parent.children[at], key);
    if (parent.children[at].node->count != 0) return;
    parent.children[at] = {};
    for (--parent.count; at < parent.count; ++at) {
      parent.firsts[at] = parent.firsts[at + 1];
      std::swap(parent.children[at].node, parent.children[at + 1].node);
    }
  }

  Pointer root_;
  std::size_t size_ = 0;
};

}  // namespace sheaf
