#include "sparql/functions.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/hash2/md5.hpp>
#include <boost/hash2/sha1.hpp>
#include <boost/hash2/sha2.hpp>
#include <cmath>

#include "sparql/kernels.h"
#include "sparql/literal.h"
#include "sparql/operators.h"
#include "sparql/regex.h"
#include "vector/calendar.h"
#include "vector/decimal.h"

namespace sheaf::sparql {
namespace {

using rdf::Shape;
using rdf::TermView;
using Text = std::string_view;

struct Call {
  std::string name;
  std::span<const Binding> arguments;
  const Surroundings& surroundings;

  const Binding& operator[](std::size_t index) const { return arguments[index]; }
};

bool is_constant(const ExprPtr& value) { return value->kind == ExprKind::Constant && !value->value.is_null(); }
TermView term_at(const RowCall& row, std::size_t index) { return TermView(row.text(index)); }
void give(RowCall& row, const std::optional<std::string>& text) { text ? row.give_text(*text) : row.give_null(); }

// A term is taken apart into its header and its text. Where the shape tells the header, the tests of it cost nothing.

/// Null where there is no term only if the shape is dynamic.
ExprPtr header(const Binding& term) {
  if (!term.shape.is_dynamic()) return make_literal(term.shape.header);
  return make_row_call("header", TypeId::String, term.shape.values,
                       [](RowCall& row) { row.give_text(term_at(row, 0).header()); });
}

Binding compose(const ExprPtr& header, ExprPtr text) {
  if (!is_constant(header)) return term_binding(make_quiet_call("||", {header, std::move(text)}));
  const auto& known = header->value.as<std::string>();
  if (is_constant(text)) return constant_binding(known + text->value.as<std::string>());
  return {Shape::of(known, std::move(text)), true};
}

Binding compose(const rdf::Term& header, ExprPtr text) { return compose(make_literal(header), std::move(text)); }

ExprPtr text_if(const Binding& term, const char* name, bool (*suits)(TermView)) {
  if (!term.shape.is_dynamic()) return suits(term.shape.type()) ? term.shape.text() : make_null(TypeId::String);
  return make_row_call(name, TypeId::String, term.shape.values, [suits](RowCall& row) {
    suits(term_at(row, 0)) ? row.give_text(term_at(row, 0).text()) : row.give_null();
  });
}

ExprPtr simple_text(const Binding& term) {
  return text_if(term, "simple_text", [](TermView type) { return type.is_string(); });
}

ExprPtr string_text(const Binding& term) {
  return text_if(term, "string_text", [](TermView type) { return type.is_string() || type.has_language(); });
}

/// Of the second argument, if it can be looked for in the first.
ExprPtr sought_text(const Call& call) {
  const ExprPtr own = header(call[1]);
  const ExprPtr is_simple = make_call("=", {own, make_literal(rdf::string_literal())});
  return only_if(make_form(ExprKind::Or, {is_simple, make_call("=", {own, header(call[0])})}), string_text(call[1]));
}

ExprPtr of_header(const Call& call, const Type& type, RowBody body) {
  ExprPtr value = make_row_call(call.name, type, {header(call[0])}, std::move(body));
  return call[0].shape.is_dynamic() ? value : only_if(bound_test(call[0]), std::move(value));
}

ExprPtr of_term(const Call& call, const Type& type, RowBody body) {
  return make_row_call(call.name, type, {call[0].shape.term()}, std::move(body));
}

// Terms

Binding test_kind(const Call& call, rdf::TermKind kind) {
  return value_binding(
      of_header(call, TypeId::Bool, [kind](RowCall& row) { row.give_bool(term_at(row, 0).kind() == kind); }));
}

Binding is_numeric(const Call& call) {
  if (const ExprPtr value = native_of(call[0].shape)) {
    return value_binding(only_if(bound_test(call[0]), make_literal(value->type.is_numeric())));
  }
  return value_binding(
      of_term(call, TypeId::Bool, [](RowCall& row) { row.give_bool(number_of(term_at(row, 0)).has_value()); }));
}

Binding to_text(const Call& call) {
  return compose(rdf::string_literal(), text_if(call[0], "STR", [](TermView type) { return !type.is_blank(); }));
}

Binding language(const Call& call) {
  return compose(rdf::string_literal(), of_header(call, TypeId::String, [](RowCall& row) {
                   term_at(row, 0).is_literal() ? row.give_text(term_at(row, 0).language()) : row.give_null();
                 }));
}

Binding datatype(const Call& call) {
  return compose(rdf::iri(), of_header(call, TypeId::String, [](RowCall& row) {
                   term_at(row, 0).is_literal() ? row.give_text(term_at(row, 0).datatype()) : row.give_null();
                 }));
}

Binding to_iri(const Call& call) {
  if (call[0].shape.header == rdf::iri()) return {call[0].shape, call[0].nullable};
  const ExprPtr text = text_if(call[0], "iri_text", [](TermView type) { return type.is_iri() || type.is_string(); });
  return compose(rdf::iri(),
                 make_row_call("IRI", TypeId::String, {text, make_literal(call.surroundings.base)}, [](RowCall& row) {
                   const std::string iri = rdf::resolve_iri(row.text(1), row.text(0));
                   rdf::has_scheme(iri) && rdf::has_iri_characters(iri) ? row.give_text(iri) : row.give_null();
                 }));
}

Binding blank_node(const Call& call) {
  if (call.arguments.empty()) return compose(rdf::blank(), make_uuid());
  return compose(rdf::blank(), make_quiet_call("||", {call.surroundings.solution_label(), simple_text(call[0])}));
}

Binding typed_literal(const Call& call) {
  const ExprPtr type = make_row_call(call.name, TypeId::String, {call[1].shape.term()}, [](RowCall& row) {
    const TermView iri = term_at(row, 0);
    const bool suits = iri.is_iri() && iri.text() != rdf::rdf_lang_string && !iri.text().contains(' ');
    suits ? row.give_text(rdf::typed_literal(iri.text())) : row.give_null();
  });
  return compose(type, simple_text(call[0]));
}

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// By the grammar of queries.
bool is_tag(Text tag) {
  return !tag.empty() && is_letter(tag[0]) && !tag.ends_with('-') && !tag.contains("--") &&
         std::ranges::all_of(tag, [](char c) { return is_letter(c) || c == '-' || (c >= '0' && c <= '9'); });
}

Binding tagged_literal(const Call& call) {
  const ExprPtr type = make_row_call(call.name, TypeId::String, {simple_text(call[1])}, [](RowCall& row) {
    is_tag(row.text(0)) ? row.give_text(rdf::language_literal(row.text(0))) : row.give_null();
  });
  return compose(type, simple_text(call[0]));
}

// Strings

Binding language_matches(const Call& call) {
  const auto lower = [&](std::size_t index) { return make_quiet_call("lower", {simple_text(call[index])}); };
  return value_binding(make_row_call(call.name, TypeId::Bool, {lower(0), lower(1)}, [](RowCall& row) {
    const Text tag = row.text(0);
    const Text range = row.text(1);
    row.give_bool(range == "*" ? !tag.empty()
                               : tag.starts_with(range) && (tag.size() == range.size() || tag[range.size()] == '-'));
  }));
}

Binding map_case(const Call& call, Text function) {
  return compose(header(call[0]), make_quiet_call(function, {string_text(call[0])}));
}

Binding search(const Call& call, Text function) {
  return value_binding(make_quiet_call(function, {string_text(call[0]), sought_text(call)}));
}

double round_half_up(double value) {
  const double below = std::floor(value);
  return std::copysign(value - below >= 0.5 ? below + 1 : below, value);
}

ExprPtr position(const Binding& number) {
  if (ExprPtr value = native_of(number.shape); value && value->type == TypeId::Int64) return value;
  return make_row_call("position", TypeId::Int64, {number.shape.term()}, [](RowCall& row) {
    const std::optional<Number> given = number_of(term_at(row, 0));
    const double real = given ? given->promoted(NumberKind::Double).real : std::nan("");
    std::isnan(real) ? row.give_null()
                     : row.give_integer(static_cast<std::int64_t>(std::clamp(round_half_up(real), -0x1p60, 0x1p60)));
  });
}

Binding substring(const Call& call) {
  std::vector<ExprPtr> arguments{string_text(call[0]), position(call[1])};
  if (call.arguments.size() == 3) {
    const ExprPtr length = position(call[2]);
    const ExprPtr zero = make_literal(0);
    arguments.push_back(make_form(ExprKind::Case, {make_call("<", {length, zero}), zero, length}));
  }
  return compose(header(call[0]), make_quiet_call("substring", std::move(arguments)));
}

Binding split_at(const Call& call, bool before) {
  const std::vector<ExprPtr> texts{string_text(call[0]), sought_text(call)};
  const ExprPtr part = make_row_call(call.name, TypeId::String, texts, [before](RowCall& row) {
    const std::size_t place = row.text(0).find(row.text(1));
    if (place == Text::npos) return row.give_text("");
    row.give_text(before ? row.text(0).substr(0, place) : row.text(0).substr(place + row.text(1).size()));
  });
  if (call[0].shape.header == rdf::string_literal()) return compose(rdf::string_literal(), part);
  return compose(make_form(ExprKind::Case,
                           {make_quiet_call("contains", texts), header(call[0]), make_literal(rdf::string_literal())}),
                 part);
}

ExprPtr joined_text(std::span<const Binding> parts) {
  if (parts.size() <= 1) return parts.empty() ? make_literal("") : string_text(parts[0]);
  const std::size_t half = parts.size() / 2;
  return make_quiet_call("||", {joined_text(parts.first(half)), joined_text(parts.subspan(half))});
}

Binding concatenate(const Call& call) {
  const auto is_simple = [](const Binding& part) { return part.shape.header == rdf::string_literal(); };
  if (call.arguments.empty() || std::ranges::any_of(call.arguments, is_simple)) {
    return compose(rdf::string_literal(), joined_text(call.arguments));
  }
  std::vector<ExprPtr> headers;
  for (const Binding& part : call.arguments) headers.push_back(header(part));
  const ExprPtr shared = make_row_call("shared_header", TypeId::String, std::move(headers), [](RowCall& row) {
    for (std::size_t i = 1; i < row.count(); ++i) {
      if (row.text(i) != row.text(0)) return row.give_text(rdf::string_literal());
    }
    row.give_text(row.text(0));
  });
  return compose(shared, joined_text(call.arguments));
}

Binding encode_for_uri(const Call& call) {
  return value_binding(make_row_call(call.name, TypeId::String, {string_text(call[0])}, [](RowCall& row) {
    std::string out;
    for (const char c : row.text(0)) {
      const bool is_unreserved = is_letter(c) || (c >= '0' && c <= '9') || Text("-_.~").contains(c);
      out += is_unreserved ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
    row.give_text(out);
  }));
}

/// The arguments of the kernel are the text, the pattern, the flags, and for REPLACE the replacement.
ExprPtr call_regex(const Call& call, bool replaces) {
  const std::size_t flags = replaces ? 3 : 2;
  std::vector<ExprPtr> texts{string_text(call[0]), simple_text(call[1]),
                             call.arguments.size() > flags ? simple_text(call[flags]) : make_literal("")};
  if (replaces) texts.push_back(simple_text(call[2]));
  Regex regex;
  const bool is_known = is_constant(texts[1]) && is_constant(texts[2]);
  if (is_known) regex.use(texts[1]->value.as<std::string>(), texts[2]->value.as<std::string>());
  auto body = [regex, replaces](RowCall& row) mutable {
    if (!regex.use(row.text(1), row.text(2))) return row.give_null();
    replaces ? give(row, regex.replace(row.text(0), row.text(3))) : row.give_bool(regex.matches(row.text(0)));
  };
  return make_row_call(call.name, replaces ? TypeId::String : TypeId::Bool, std::move(texts), std::move(body),
                       is_known ? Fails::Never : Fails::Sometimes);
}

template <class Hash>
Binding digest(const Call& call) {
  return value_binding(make_row_call(call.name, TypeId::String, {simple_text(call[0])}, [](RowCall& row) {
    Hash hash;
    hash.update(row.text(0).data(), row.text(0).size());
    row.give_text(to_string(hash.result()));
  }));
}

// Numbers

Number apply_to_number(Text name, Number number) {
  if (name == "ABS") {
    if (sign_of(number.exact) < 0) number.exact = negate(number.exact);
    number.real = std::abs(number.real);
  } else if (name == "ROUND") {
    number.exact = rescale(add(number.exact, Decimal{"0.5"}), 0, Rounding::Down);
    number.real = round_half_up(number.real);
  } else {
    number.exact = rescale(number.exact, 0, name == "CEIL" ? Rounding::Up : Rounding::Down);
    number.real = name == "CEIL" ? std::ceil(number.real) : std::floor(number.real);
  }
  return number;
}

Binding numeric(const Call& call) {
  const ExprPtr value = native_of(call[0].shape);
  if (!value || !value->type.is_numeric()) {
    return term_binding(of_term(call, TypeId::String, [name = call.name](RowCall& row) {
      const std::optional<Number> number = number_of(term_at(row, 0));
      number ? row.give_text(apply_to_number(name, *number).term()) : row.give_null();
    }));
  }
  ExprPtr result;
  if (call.name != "ROUND") {
    result = make_quiet_call(call.name == "ABS" ? "abs" : call.name == "CEIL" ? "ceil" : "floor", {value});
  } else if (value->type == TypeId::Float64) {
    result = make_row_call(call.name, TypeId::Float64, {value},
                           [](RowCall& row) { row.give_real(round_half_up(row.real(0))); });
  } else if (value->type.limits().scale == 0) {
    result = value;
  } else {
    result = make_quiet_call("floor", {make_quiet_call("+", {value, make_literal(Decimal{"0.5"})})});
  }
  return {Shape::of(header_of(*number_kind(call[0].shape.type())), result), true};
}

// Dates and times

/// `lacking` is the kind of moment that has no such part.
Binding moment_part(const Call& call, Text function, Moment::Kind lacking, std::int64_t (*part)(const Moment&)) {
  if (const ExprPtr value = native_of(call[0].shape);
      value &&
      (value->type == TypeId::LocalDateTime || (value->type == TypeId::Date && lacking == Moment::Kind::Time))) {
    return value_binding(make_quiet_call(function, {value}));
  }
  return value_binding(of_term(call, TypeId::Int64, [lacking, part](RowCall& row) {
    const std::optional<Moment> moment = moment_of(term_at(row, 0));
    moment && moment->kind != lacking ? row.give_integer(part(*moment)) : row.give_null();
  }));
}

ExprPtr moment_text(const Call& call, std::optional<std::string> (*part)(const Moment&)) {
  return of_term(call, TypeId::String, [part](RowCall& row) {
    const std::optional<Moment> moment = moment_of(term_at(row, 0));
    give(row, moment ? part(*moment) : std::nullopt);
  });
}

std::int64_t year_of(const Moment& moment) { return civil_date(moment.days).year; }
std::int64_t month_of(const Moment& moment) { return civil_date(moment.days).month; }
std::int64_t day_in_month(const Moment& moment) { return civil_date(moment.days).day; }
std::int64_t hour_of(const Moment& moment) { return moment.seconds / 3600; }
std::int64_t minute_of(const Moment& moment) { return moment.seconds / 60 % 60; }

std::optional<std::string> second_of(const Moment& moment) {
  if (moment.kind == Moment::Kind::Date) return std::nullopt;
  const Decimal seconds{fmt::format("{}.{}0", moment.seconds % 60, moment.fraction)};
  return Number{NumberKind::Decimal, seconds}.term();
}

std::optional<std::string> offset_of(const Moment& moment) {
  if (moment.zone.empty()) return std::nullopt;
  if (moment.offset == 0) return "PT0S";
  const int minutes = std::abs(moment.offset) / 60;
  return fmt::format("{}PT{}{}", moment.offset < 0 ? "-" : "", minutes >= 60 ? fmt::format("{}H", minutes / 60) : "",
                     minutes % 60 != 0 ? fmt::format("{}M", minutes % 60) : "");
}

std::optional<std::string> zone_of(const Moment& moment) { return std::string(moment.zone); }

struct Function {
  Text name;
  Arity arity;
  Binding (*make)(const Call&) = nullptr;
};

constexpr Arity one{1, 1};
constexpr Arity two{2, 2};
constexpr Arity any{0, ~std::size_t{0}};
using enum Moment::Kind;

constexpr Function functions[] = {
    {"BOUND", one},
    {"IF", {3, 3}},
    {"SAMETERM", two},
    {"COALESCE", any, [](const Call& call) { return first_bound({call.arguments.begin(), call.arguments.end()}); }},
    {"ISIRI", one, [](const Call& call) { return test_kind(call, rdf::TermKind::Iri); }},
    {"ISURI", one, [](const Call& call) { return test_kind(call, rdf::TermKind::Iri); }},
    {"ISBLANK", one, [](const Call& call) { return test_kind(call, rdf::TermKind::Blank); }},
    {"ISLITERAL", one, [](const Call& call) { return test_kind(call, rdf::TermKind::Literal); }},
    {"ISNUMERIC", one, is_numeric},
    {"STR", one, to_text},
    {"LANG", one, language},
    {"DATATYPE", one, datatype},
    {"IRI", one, to_iri},
    {"URI", one, to_iri},
    {"BNODE", {0, 1}, blank_node},
    {"STRDT", two, typed_literal},
    {"STRLANG", two, tagged_literal},
    {"UUID",
     {},
     [](const Call&) { return compose(rdf::iri(), make_call("||", {make_literal("urn:uuid:"), make_uuid()})); }},
    {"STRUUID", {}, [](const Call&) { return value_binding(make_uuid()); }},
    {"STRLEN", one, [](const Call& call) { return value_binding(make_call("char_length", {string_text(call[0])})); }},
    {"SUBSTR", {2, 3}, substring},
    {"UCASE", one, [](const Call& call) { return map_case(call, "upper"); }},
    {"LCASE", one, [](const Call& call) { return map_case(call, "lower"); }},
    {"STRSTARTS", two, [](const Call& call) { return search(call, "starts_with"); }},
    {"STRENDS", two, [](const Call& call) { return search(call, "ends_with"); }},
    {"CONTAINS", two, [](const Call& call) { return search(call, "contains"); }},
    {"STRBEFORE", two, [](const Call& call) { return split_at(call, true); }},
    {"STRAFTER", two, [](const Call& call) { return split_at(call, false); }},
    {"ENCODE_FOR_URI", one, encode_for_uri},
    {"CONCAT", any, concatenate},
    {"LANGMATCHES", two, language_matches},
    {"REGEX", {2, 3}, [](const Call& call) { return value_binding(call_regex(call, false)); }},
    {"REPLACE", {3, 4}, [](const Call& call) { return compose(header(call[0]), call_regex(call, true)); }},
    {"ABS", one, numeric},
    {"ROUND", one, numeric},
    {"CEIL", one, numeric},
    {"FLOOR", one, numeric},
    {"RAND", {}, [](const Call&) { return value_binding(make_call("random", {})); }},
    {"NOW", {}, [](const Call& call) { return value_binding(make_literal(call.surroundings.now)); }},
    {"YEAR", one, [](const Call& call) { return moment_part(call, "year", Time, year_of); }},
    {"MONTH", one, [](const Call& call) { return moment_part(call, "month", Time, month_of); }},
    {"DAY", one, [](const Call& call) { return moment_part(call, "day", Time, day_in_month); }},
    {"HOURS", one, [](const Call& call) { return moment_part(call, "hour", Moment::Kind::Date, hour_of); }},
    {"MINUTES", one, [](const Call& call) { return moment_part(call, "minute", Moment::Kind::Date, minute_of); }},
    {"SECONDS", one, [](const Call& call) { return term_binding(moment_text(call, second_of)); }},
    {"TIMEZONE", one,
     [](const Call& call) { return compose(rdf::xsd_literal("dayTimeDuration"), moment_text(call, offset_of)); }},
    {"TZ", one, [](const Call& call) { return value_binding(moment_text(call, zone_of)); }},
    {"MD5", one, digest<boost::hash2::md5_128>},
    {"SHA1", one, digest<boost::hash2::sha1_160>},
    {"SHA256", one, digest<boost::hash2::sha2_256>},
    {"SHA384", one, digest<boost::hash2::sha2_384>},
    {"SHA512", one, digest<boost::hash2::sha2_512>},
};

}  // namespace

std::optional<Arity> arity_of(std::string_view name) {
  const auto* found = std::ranges::find(functions, name, &Function::name);
  return found == std::end(functions) ? std::nullopt : std::optional(found->arity);
}

bool is_cast(std::string_view iri) {
  return iri.starts_with(rdf::xsd_namespace) && is_cast_target(iri.substr(rdf::xsd_namespace.size()));
}

Binding call_function(std::string_view name, std::span<const Binding> arguments, const Surroundings& surroundings) {
  return std::ranges::find(functions, name, &Function::name)->make({std::string(name), arguments, surroundings});
}

Binding call_cast(std::string_view iri, const Binding& argument) {
  const std::string type(iri.substr(rdf::xsd_namespace.size()));
  const rdf::Term target = rdf::xsd_literal(type);
  if (const ExprPtr value = argument.shape.is_constant() ? nullptr : native_of(argument.shape)) {
    const bool is_exact = value->type.is_numeric() && value->type != TypeId::Float64;
    if (argument.shape.header == target || (type == "decimal" && is_exact)) {
      return {Shape::of(target, type == "decimal" && value->type == TypeId::Int64
                                    ? make_cast(value, Type::decimal(whole_digits(value->type), 0))
                                    : value),
              argument.nullable};
    }
    if (type == "double" && is_exact) return {Shape::natural(make_cast(value, TypeId::Float64)), argument.nullable};
  }
  // These results have a type of the engine, so that later steps can be native. An integer must fit 64 bits.
  TypeId native = type == "double" ? TypeId::Float64 : type == "boolean" ? TypeId::Bool : TypeId::String;
  if (type == "integer") native = TypeId::Int64;
  const ExprPtr result = make_row_call("xsd:" + type, native, {argument.shape.term()}, [type, native](RowCall& row) {
    const std::optional<rdf::Term> term = cast(term_at(row, 0), type);
    if (!term) return row.give_null();
    if (native == TypeId::String) return row.give_text(TermView(*term).text());
    const Value value = native_value(TermView(*term));
    if (value.type_id() != native) return row.give_null();
    native == TypeId::Float64 ? row.give_real(value.as<double>())
    : native == TypeId::Bool  ? row.give_bool(value.as<bool>())
                              : row.give_integer(value.as<std::int64_t>());
  });
  return native == TypeId::String ? compose(target, result) : value_binding(result);
}

}  // namespace sheaf::sparql
