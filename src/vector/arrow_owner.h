#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <memory_resource>
#include <span>
#include <utility>

#include "base/memory.h"
#include "sheaf/arrow_abi.h"

namespace sheaf {

/// Owns an ArrowSchema, ArrowArray or ArrowArrayStream, and releases it unless it was moved on.
template <class Struct>
class Owned {
 public:
  Owned() = default;
  explicit Owned(Struct* source) : held_(*source) { source->release = nullptr; }
  Owned(Owned&& other) noexcept : Owned(&other.held_) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(held_, other.held_);
    return *this;
  }
  ~Owned() {
    if (held_.release != nullptr) held_.release(&held_);
  }

  Struct* get() { return &held_; }
  Struct* operator->() { return &held_; }
  const Struct* operator->() const { return &held_; }
  Struct& operator*() { return held_; }
  const Struct& operator*() const { return held_; }
  explicit operator bool() const { return held_.release != nullptr; }
  void move_to(Struct* out) { *out = std::exchange(held_, Struct{}); }

 private:
  Struct held_{};
};

/// The memory of one exported tree of schemas or arrays; a small tree takes a single allocation. A consumer may move
/// nodes out and release them in any order, so each node counts as a reference, as does the builder's `Handle`.
class ExportArena {
 public:
  struct Unreference {
    void operator()(ExportArena* arena) const {
      if (arena->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete arena;
    }
  };
  using Handle = std::unique_ptr<ExportArena, Unreference>;
  static Handle create() { return Handle(new ExportArena); }

  /// Uninitialized, and padded like a Buffer.
  template <class T>
  T* buffer(std::size_t count) {
    constexpr std::size_t small = 256;
    const std::size_t bytes = count * sizeof(T);
    if (bytes <= small) return static_cast<T*>(memory_.allocate(bytes + Buffer::padding, alignof(std::max_align_t)));
    const Buffer owned = Buffer::of_bytes(bytes);
    keep(owned.owner());
    return owned.as<T>();
  }
  template <class T>
  T* zeroed(std::size_t count) {
    T* items = std::pmr::polymorphic_allocator<T>(&memory_).allocate(count);
    std::uninitialized_value_construct_n(items, count);
    return items;
  }
  void keep(std::shared_ptr<const void> owner) { kept_.push_back(std::move(owner)); }

  /// Makes `node` a live member of the tree, with children that are still to be attached.
  template <class Node>
  void attach(Node& node, std::size_t child_count) {
    node.children = zeroed<Node*>(child_count);
    Node* children = zeroed<Node>(child_count);
    for (std::size_t i = 0; i < child_count; ++i) node.children[i] = &children[i];
    node.n_children = static_cast<std::int64_t>(child_count);
    node.private_data = this;
    node.release = release<Node>;
    references_.fetch_add(1, std::memory_order_relaxed);
  }

 private:
  template <class Node>
  static void release(Node* node) {
    for (Node* child : std::span(node->children, static_cast<std::size_t>(node->n_children))) {
      if (child->release != nullptr) child->release(child);
    }
    node->release = nullptr;
    Unreference()(static_cast<ExportArena*>(node->private_data));
  }

  std::atomic<std::size_t> references_{1};
  std::array<std::byte, 3072> first_block_;
  std::pmr::monotonic_buffer_resource memory_{first_block_.data(), first_block_.size()};
  std::pmr::vector<std::shared_ptr<const void>> kept_{&memory_};
};

}  // namespace sheaf
