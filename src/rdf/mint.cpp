#include "rdf/mint.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "function/row_function.h"
#include "rdf/characters.h"
#include "vector/scalar_text.h"

namespace sheaf::rdf {
namespace {

constexpr std::string_view mint_call = "mint";
constexpr std::string_view well_typed_call = "well_typed";

MutableVectorPtr make_strings(Row size, const Selection& missing) {
  MutableVectorPtr result = make_flat(TypeId::String, size);
  missing.for_each([&](std::size_t row) { result->set_null(row); });
  return result;
}

VectorPtr lexical_forms(const VectorPtr& values, const Selection& rows, Row size) {
  const MutableVectorPtr result = make_strings(size, {});
  const Decoded decoded = decode(values, rows);
  StringHeap heap;
  std::string text;
  rows.for_each([&](std::size_t row) {
    text.clear();
    append_lexical(text, value_at(*decoded.base, decoded.index(row)));
    result->data<StringView>()[row] = heap.add(text);
  });
  result->heap = heap.blocks();
  return result;
}

class MintKernel final : public Kernel {
 public:
  MintKernel(const std::vector<std::string>& pieces, bool escapes, MintCounter minted)
      : escapes_(escapes), minted_(std::move(minted)) {
    for (const std::string& text : pieces) {
      pieces_.push_back({.padded = text + std::string(stride, '\0'), .size = text.size()});
      fixed_ += text.size();
      ascii_ &= is_ascii(text);
    }
  }

  [[nodiscard]] KernelTraits traits() const override { return {}; }

  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    Selection rows = call.rows;
    for (const VectorPtr& argument : call.arguments) {
      if (!rows.empty()) rows = not_null(argument, rows);
    }
    if (rows.empty()) return make_constant(TypeId::String, {}, call.size);
    if (minted_) minted_->fetch_add(rows.size(), std::memory_order_relaxed);
    const MutableVectorPtr result =
        make_strings(call.size, rows.size() == call.rows.size() ? Selection() : call.rows.without(rows));
    result->ascii = ascii_;

    std::vector<Operand> operands;
    std::size_t expected = rows.size() * fixed_;
    for (const VectorPtr& argument : call.arguments) {
      const TypeId id = argument->type.id();
      const bool is_raw = id == TypeId::Int64 || id == TypeId::String;
      const Operand& operand = operands.emplace_back(
          decode(is_raw ? argument : lexical_forms(argument, rows, call.size), rows), id == TypeId::Int64);
      result->ascii &= operand.is_integer || operand.values.base->ascii;
      expected += operand.measure(rows);
    }
    fill(*result, operands, rows, expected);
    return result;
  }

 private:
  /// Pieces are copied this many bytes at a time, past their ends.
  static constexpr std::size_t stride = 32;
  static constexpr std::size_t longest_integer = 20;

  struct Piece {
    std::string padded;
    std::size_t size = 0;

    char* write(char* out) const {
      for (std::size_t at = 0; at < size; at += stride) std::memcpy(out + at, padded.data() + at, stride);
      return out + size;
    }
  };

  struct Operand {
    Decoded values;
    bool is_integer = false;

    /// About how many bytes the rows need.
    [[nodiscard]] std::size_t measure(const Selection& rows) const {
      if (is_integer) return rows.size() * (fmt::format_int(values.at<std::int64_t>(rows.end_row() - 1)).size() + 1);
      std::size_t bytes = 0;
      rows.for_each([&](std::size_t row) { bytes += values.at<StringView>(row).size(); });
      return bytes;
    }
  };

  void fill(Vector& result, std::span<const Operand> operands, const Selection& rows, std::size_t expected) const {
    auto* views = result.data<StringView>();
    char* next = nullptr;
    std::size_t left = 0;
    for (Row i = 0; i < rows.size(); ++i) {
      const Row row = rows[i];
      std::size_t most = fixed_ + stride;
      for (const Operand& operand : operands) {
        most += operand.is_integer ? longest_integer
                                   : std::size_t{operand.values.at<StringView>(row).size()} * (escapes_ ? 3 : 1);
      }
      if (most > left) {
        require_text_room(most);
        left = most + ((expected / rows.size() + 1) * (rows.size() - i));
        next = result.heap.emplace_back(Buffer::of<char>(left)).as<char>();
      }
      char* out = pieces_[0].write(next);
      for (std::size_t k = 0; k < operands.size(); ++k) out = pieces_[k + 1].write(write(out, operands[k], row));
      const auto size = static_cast<std::size_t>(out - next);
      views[row] = StringView({next, size});
      next = out;
      left -= size;
    }
  }

  char* write(char* out, const Operand& operand, Row row) const {
    if (operand.is_integer) return std::to_chars(out, out + longest_integer, operand.values.at<std::int64_t>(row)).ptr;
    const std::string_view text = operand.values.at<StringView>(row).view();
    return escapes_ ? write_iri_safe(out, text) : std::ranges::copy(text, out).out;
  }

  std::vector<Piece> pieces_;
  std::size_t fixed_ = 0;
  bool escapes_;
  bool ascii_ = true;
  MintCounter minted_;
};

ExprPtr make_text_call(std::string_view name, Fails fails, std::vector<ExprPtr> arguments, RowBody body) {
  return make_kernel_call(ExprKind::Call, std::string(name), TypeId::String,
                          make_row_kernel(TypeId::String, fails, std::move(body)), std::move(arguments));
}

std::string quoted(std::string_view text) {
  std::string out;
  append_quoted(out, text, '\'');
  return out;
}

}  // namespace

ExprPtr make_mint(std::vector<std::string> pieces, std::vector<ExprPtr> values, bool escapes, MintCounter minted) {
  if (values.empty()) return make_literal(std::move(pieces[0]));
  const bool is_bare = values.size() == 1 && pieces[0].empty() && pieces[1].empty();
  if (is_bare && !escapes && values[0]->type == TypeId::String) return values[0];
  std::string name = fmt::format("{}{}[", mint_call, escapes ? "_iri" : "");
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (i != 0) name += "{}";
    for (const char c : pieces[i]) {
      if (c == '{' || c == '\\') name += '\\';
      name += c;
    }
  }
  return make_kernel_call(ExprKind::Call, name + "]", TypeId::String,
                          std::make_shared<MintKernel>(pieces, escapes, std::move(minted)), std::move(values));
}

ExprPtr make_mintable(ExprPtr value) {
  const Type& type = value->type;
  if (type.id() == TypeId::Null) return make_null(TypeId::String);
  if (type.is_nested()) return make_mint({"", ""}, {std::move(value)}, false, nullptr);
  if (type.id() != TypeId::Float64 || type.limits().bits == 0 || type.limits().bits == 64) return value;
  return make_text_call("float_text", Fails::Never, {std::move(value)}, [text = std::string()](RowCall& call) mutable {
    text.clear();
    append_float(text, static_cast<float>(call.real(0)));
    call.give_text(text);
  });
}

ExprPtr make_term_text(ExprPtr encoded) {
  return make_text_call("term_text", Fails::Never, {std::move(encoded)},
                        [](RowCall& call) { call.give_text(TermView(call.text(0)).text()); });
}

ExprPtr make_absolute_iri(ExprPtr text, const std::string& base) {
  return make_text_call(absolute_iri_call, Fails::Sometimes, {std::move(text), make_literal(base)}, [](RowCall& call) {
    const std::string_view given = call.text(0);
    if (!has_iri_characters(given)) {
      throw Error(status::data_exception, fmt::format("the mapping makes {}, which is not a valid IRI", quoted(given)),
                  std::nullopt, "rr:template percent-encodes a column's value, and rr:column does not");
    }
    if (has_scheme(given)) return call.give_text(given);
    if (call.text(1).empty()) {
      throw Error(status::data_exception,
                  fmt::format("the mapping makes the relative IRI {}, and there is no base IRI", quoted(given)),
                  std::nullopt, "declare @base in the mapping, or give the option `base`");
    }
    call.give_text(std::string(call.text(1)).append(given));
  });
}

ExprPtr make_well_typed(ExprPtr text, const Term& header) {
  return make_text_call(well_typed_call, Fails::Sometimes, {std::move(text), make_literal(header)}, [](RowCall& call) {
    const Term literal = Term(call.text(1)).append(call.text(0));
    if (!is_well_typed(TermView(literal))) {
      throw Error(status::data_exception, fmt::format("the mapping makes {}, which is not a valid xsd:{}",
                                                      quoted(call.text(0)), TermView(literal).xsd_type()));
    }
    call.give_text(call.text(0));
  });
}

void add_null_sources(const ExprPtr& value, std::vector<ExprPtr>& sources) {
  if (value->kind == ExprKind::Constant && !value->value.is_null()) return;
  const std::string& name = value->name;
  if (value->kind == ExprKind::Call &&
      (name.starts_with(mint_call) || name == absolute_iri_call || name == well_typed_call || name == "float_text")) {
    for (const ExprPtr& argument : value->arguments) add_null_sources(argument, sources);
  } else {
    sources.push_back(value);
  }
}

}  // namespace sheaf::rdf
