#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <functional>

#include "function/comparison.h"
#include "function/dynamic.h"
#include "function/library.h"
#include "function/list_rows.h"
#include "function/logic.h"
#include "vector/decimal.h"
#include "vector/exact_value.h"
#include "vector/typed_order.h"

// `value IN list` is the OR of `value = element` over the elements.

namespace sheaf {
namespace {

constexpr KernelTraits membership_traits{.propagates_null = false};

/// The answer for a value that equals no element.
std::optional<bool> miss(bool met_null) { return met_null ? std::nullopt : std::optional(false); }

const StringView& key_of(const StringView& text) { return text; }
std::int64_t key_of(auto number) { return ordinal(number); }

struct KeyHash {
  using is_avalanching = std::true_type;
  std::uint64_t operator()(std::int64_t key) const { return hash_integer(static_cast<std::uint64_t>(key)); }
  std::uint64_t operator()(const StringView& key) const {
    return key.is_inline() ? hash_integer(hash_integer(key.head()) ^ key.tail()) : hash_bytes(key.view());
  }
};

/// Calls `body(flat, row)` for each element of a constant list, looking through ANY.
template <class Body>
void for_each_element(const Vector& list, Body body) {
  const Vector& elements = *list.children[0];
  const ListRef ref = list.data<ListRef>()[0];
  for (Row row = ref.offset; row < ref.offset + ref.size; ++row) {
    if (elements.type.id() != TypeId::Any || elements.is_null(row)) {
      body(elements, row);
    } else {
      body(*elements.children[elements.data<AnyRef>()[row].child], elements.data<AnyRef>()[row].row);
    }
  }
}

/// Looks values of one primitive type up in a constant list that is not empty.
template <class T>
class InSet final : public Kernel {
 public:
  InSet(TypeId id, VectorPtr list) : list_(std::move(list)) {
    for_each_element(*list_, [&](const Vector& flat, Row row) {
      if (flat.is_null(row)) {
        has_null_ = true;
      } else if (flat.type.id() == id) {
        keys_.insert(key_of(flat.data<T>()[row]));
      } else if (Type(id).is_numeric() && flat.type.is_numeric()) {
        add_number(id, value_at(flat, row));
      }
    });
  }

  [[nodiscard]] KernelTraits traits() const override { return membership_traits; }

  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    const Decoded values = decode(call.arguments[0], call.rows);
    return tabulate_truth(call, [&](std::size_t row) -> std::optional<bool> {
      if (values.is_null(row)) return std::nullopt;
      return keys_.contains(key_of(values.at<T>(row))) ? true : miss(has_null_);
    });
  }

  [[nodiscard]] Selection select(const KernelCall& call, bool wanted) const override {
    if (!wanted && has_null_) return {};
    const Decoded values = decode(call.arguments[0], call.rows);
    return not_null(call.arguments[0], call.rows).filter([&](std::size_t row) {
      return keys_.contains(key_of(values.at<T>(row))) == wanted;
    });
  }

 private:
  using Key = std::conditional_t<std::same_as<T, StringView>, StringView, std::int64_t>;

  void add_number(TypeId id, const Value& number) {
    const std::optional<Value> same = convert_value(number, id);
    if (!same) return;
    if constexpr (std::same_as<T, StringView>) {
      keys_.insert(packed_.add(pack_decimal(same->as<Decimal>())));
    } else {
      keys_.insert(id == TypeId::Float64 ? key_of(same->as<double>()) : word_of(*same));
    }
  }

  StringHeap packed_;
  VectorPtr list_;  // Holds the text of the keys.
  boost::unordered_flat_set<Key, KeyHash, std::equal_to<>, BudgetAllocator<Key>> keys_;
  bool has_null_ = false;
};

template <class T>
VectorPtr search_primitives(const KernelCall& call, const Decoded& lists) {
  const Decoded values = decode(call.arguments[0], call.rows);
  const Vector& elements = *lists.base->children[0];
  return tabulate_truth(call, [&](std::size_t row) -> std::optional<bool> {
    if (lists.is_null(row)) return std::nullopt;
    const ListRef list = lists.at<ListRef>(row);
    if (values.is_null(row)) return miss(list.size != 0);
    bool met_null = false;
    for (Row at = list.offset; at < list.offset + list.size; ++at) {
      met_null = met_null || elements.is_null(at);
      if (!elements.is_null(at) && key_of(elements.data<T>()[at]) == key_of(values.at<T>(row))) return true;
    }
    return miss(met_null);
  });
}

VectorPtr search_values(const KernelCall& call, const Decoded& lists) {
  return tabulate_truth(call, [&](std::size_t row) -> std::optional<bool> {
    if (lists.is_null(row)) return std::nullopt;
    const ListRef list = lists.at<ListRef>(row);
    const Value value = value_at(*call.arguments[0], static_cast<Row>(row));
    bool met_null = false;
    for (Row at = list.offset; at < list.offset + list.size; ++at) {
      const std::optional<bool> equal = values_equal(value, value_at(*lists.base->children[0], at));
      if (equal == true) return true;
      met_null = met_null || !equal;
    }
    return miss(met_null);
  });
}

VectorPtr search_lists(const KernelCall& call) {
  const Decoded lists = decode(call.arguments[1], call.rows);
  const Type& type = call.arguments[0]->type;
  if (!is_primitive(type) || type.id() != lists.base->type.element().id()) {
    return search_values(call, lists);
  }
  return dispatch_primitive(type.id(), [&]<class T>(T /*tag*/) { return search_primitives<T>(call, lists); });
}

KernelPtr make_set(const Type& type, const VectorPtr& list) {
  bool can_hash = is_primitive(type);
  for_each_element(
      *list, [&](const Vector& flat, Row /*row*/) { can_hash &= !is_date_and_datetime(type.id(), flat.type.id()); });
  if (!can_hash) return make_kernel(membership_traits, &search_lists);
  return dispatch_primitive(
      type.id(), [&]<class T>(T /*tag*/) -> KernelPtr { return std::make_shared<InSet<T>>(type.id(), list); });
}

/// For a list that the query computes. It hashes a long one that is the same for a whole batch, and keeps the set for
/// the next batch. One evaluator owns it, so no two threads call it.
class InRepeatedList final : public Kernel {
 public:
  explicit InRepeatedList(const Kernel& general) : general_(general) {}

  [[nodiscard]] KernelTraits traits() const override { return membership_traits; }

  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    constexpr Row worth_hashing = 16;
    const Decoded lists = decode(call.arguments[1], call.rows);
    const Row row = lists.index(call.rows[0]);
    bool same = true;
    call.rows.for_each([&](std::size_t other) { same &= lists.index(other) == row; });
    if (!same || lists.base->is_null(row)) return search_lists(call);

    const ListRef list = lists.base->data<ListRef>()[row];
    if (elements_ != lists.base->children[0] || list.offset != list_.offset || list.size != list_.size) {
      if (list.size < worth_hashing || call.rows.size() < worth_hashing) return search_lists(call);
      set_ = general_.specialize(std::array<VectorPtr, 2>{nullptr, make_constant(gather(lists.base, {&row, 1}), 1)});
      elements_ = lists.base->children[0];
      list_ = list;
    }
    return set_->apply(call);
  }

 private:
  const Kernel& general_;
  mutable VectorPtr elements_;
  mutable ListRef list_{};
  mutable KernelPtr set_;
};

class In final : public Kernel {
 public:
  explicit In(Type value_type) : value_type_(std::move(value_type)) {}

  [[nodiscard]] KernelTraits traits() const override { return membership_traits; }
  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override { return search_lists(call); }

  [[nodiscard]] KernelPtr specialize(std::span<const VectorPtr> constants) const override {
    if (constants[0]) return nullptr;
    if (!constants[1]) return std::make_shared<InRepeatedList>(*this);
    const VectorPtr& list = constants[1]->children[0];
    if (list->is_null(0) || list->data<ListRef>()[0].size == 0) return nullptr;
    if (value_type_.id() != TypeId::Any) return make_set(value_type_, list);

    std::array<KernelPtr, static_cast<std::size_t>(TypeId::Path) + 1> sets;
    for (std::size_t id = 0; id < sets.size(); ++id) {
      const Type type(static_cast<TypeId>(id));
      sets[id] = type.id() == TypeId::Null ? make_constant_kernel(TypeId::Bool, {}) : make_set(type, list);
    }
    return make_dynamic_kernel(TypeId::Bool, membership_traits, [sets](std::span<const Type> types) {
      return sets[static_cast<std::size_t>(types[0].id())];
    });
  }

 private:
  Type value_type_;
};

BoundFunction bind_in(std::span<const Type> types) {
  return {with_date_errors(std::make_shared<In>(types[0]), types[0],
                           types[1].id() == TypeId::List ? types[1].element() : types[1]),
          TypeId::Bool};
}

}  // namespace

void add_membership(Library& library) {
  library.add("in", {}, {{.parameters = {TypeId::Any, TypeId::List}, .result = TypeId::Bool, .bind = bind_in}});
}

}  // namespace sheaf
