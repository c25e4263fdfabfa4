// Runs a procedure for each row of a CALL. Its body is bound here, once the arguments are known.

#include "gql/procedure/run.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "gql/literal.h"
#include "gql/procedure/bind.h"
#include "gql/procedure/catalog.h"
#include "procedure/interpreter.h"
#include "vector/conform.h"

namespace sheaf::gql {
namespace {

constexpr unsigned deepest_call = 32;

/// An error that already tells where in a procedure it arose.
struct TracedError final : Error {
  explicit TracedError(Error error) : Error(std::move(error)) {}
};

Value fitted(const Value& value, const Type& type, std::string_view what) {
  std::optional<Value> assigned = value.is_null() ? std::optional(value) : assign_value(value, type);
  if (assigned && !(value.is_null() && type.limits().not_null)) return *std::move(assigned);
  throw Error(value.is_null() ? status::null_not_allowed : status::invalid_value_type,
              fmt::format("{} must be {}, not {}", what, type.to_string(), value.type().to_string()));
}

Record options_in(const Value& given, const std::string& name) {
  if (given.is_null()) return {};
  if (given.type_id() == TypeId::Record) return given.as<Record>();
  if (given.type_id() != TypeId::Map) {
    throw Error(status::invalid_value_type,
                fmt::format("'{}' must be a record, not {}", name, given.type().to_string()));
  }
  Record options;
  for (const auto& [key, value] : given.as<Map>()) options.emplace_back(key.to_string(), value);
  return options;
}

Value with_defaults(const Value& given, const ast::ProcedureParameter& parameter) {
  const std::span<const Field> keys = parameter.type.fields();
  Record options = parameter.otherwise->as<Record>();
  for (const auto& [name, value] : options_in(given, parameter.name.text)) {
    const auto key = std::ranges::find(keys, lower_case(name), [](const Field& each) { return lower_case(each.name); });
    if (key == keys.end()) {
      std::vector<std::string> known;
      for (const Field& each : keys) known.push_back(each.name);
      const std::string nearest = suggest_nearest(name, known);
      throw Error(status::semantic_error, fmt::format("unknown option '{}'", name), std::nullopt,
                  nearest.empty() ? fmt::format("the options are {}", fmt::join(known, ", ")) : nearest)
          .about("option", name);
    }
    if (!value.is_null()) options[key - keys.begin()].second = value;
  }
  for (std::size_t i = 0; i < keys.size(); ++i) {
    options[i].second = fitted(options[i].second, keys[i].type, fmt::format("the option '{}'", keys[i].name));
  }
  return options;
}

/// Unlike `==`, it tells 1 from 1.0.
bool is_same(const Value& left, const Value& right) {
  return left == right && (left.type_id() == TypeId::String || left.to_string() == right.to_string());
}

class Run final : public ProcedureRun {
 public:
  Run(const Procedure& declaration, const Callee& callee, Execution& execution)
      : declaration_(declaration),
        callee_(callee),
        execution_(execution),
        setting_{.settings = callee.catalog->setting().settings,
                 .spill_directory = callee.catalog->setting().spill_directory,
                 .log = [this](std::string_view level, std::string_view message) {
                   callee_.catalog->log(execution_.work.cancellation, level, message);
                 }} {}

  void start(std::vector<VectorPtr> arguments, Selection rows) override {
    arguments_ = std::move(arguments);
    rows_ = std::move(rows);
    called_ = 0;
    results_.clear();
    loaded_ = 0;
    chunk_ = {};
    sent_ = 0;
  }

  std::optional<ProcedureRows> next() override {
    while (sent_ == chunk_.size) {
      if (loaded_ < results_.size()) {
        chunk_ = std::exchange(results_[loaded_++], {}).load();
        sent_ = 0;
      } else if (called_ < rows_.size()) {
        execution_.work.cancellation.check();
        results_ = call(rows_[called_]);
        loaded_ = 0;
        ++called_;
      } else {
        return std::nullopt;
      }
    }
    const Row size = std::min(chunk_.size - sent_, execution_.batch_size);
    ProcedureRows batch{.size = size, .parents = Buffer::of<Row>(size)};
    std::fill_n(batch.parents.as<Row>(), size, rows_[called_ - 1]);
    for (const VectorPtr& column : chunk_.columns) {
      batch.columns.push_back(size == chunk_.size ? column : make_slice(column, sent_, size));
    }
    sent_ += size;
    return batch;
  }

 private:
  StoredChunks call(Row row) {
    try {
      StoredChunks rows = callee_.block ? run_program(*callee_.block, {}, execution_, setting_) : call_named(row);
      if (declaration_.results.empty()) rows = {StoredChunk(Chunk{.size = 1})};
      return rows;
    } catch (const TracedError& error) {
      if (callee_.block) throw;
      throw TracedError(at_call(error, error.hint()));
    } catch (const Error& error) {
      if (callee_.block || error.ends_statement()) throw;
      if (callee_.is_built_in || !error.span()) throw at_call(error, error.hint());
      throw TracedError(at_call(error, fmt::format("{}{}in {}(), {}", error.hint(), error.hint().empty() ? "" : "; ",
                                                   declaration_.name, describe_place(*definition_, *error.span()))));
    }
  }

  StoredChunks call_named(Row row) {
    if (callee_.depth >= deepest_call) {
      throw Error(status::limit_exceeded, fmt::format("procedures can call each other only {} deep", deepest_call));
    }
    std::vector<Value> given;
    for (const VectorPtr& argument : arguments_) given.push_back(value_at(*argument, row));
    Instance instance = callee_.instantiate(std::move(given), execution_.graph);
    if (!instance.definition) return {};
    const std::vector<ast::ProcedureParameter>& parameters = instance.definition->parameters;
    std::vector<Value>& arguments = instance.arguments;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (i == arguments.size()) arguments.push_back(parameters[i].otherwise.value_or(Value()));
      arguments[i] = parameters[i].is_options ? with_defaults(arguments[i], parameters[i])
                                              : fitted(arguments[i], parameters[i].type, parameters[i].name.text);
    }
    if (!suits(instance)) {
      program_.reset();
      definition_ = instance.definition;
      bound_for_ = arguments;
      program_ = bind_program(*definition_, {.catalog = *callee_.catalog,
                                             .schema = execution_.graph.schema(),
                                             .depth = callee_.depth,
                                             .arguments = arguments});
    }
    return run_program(*program_, arguments, execution_, setting_);
  }

  [[nodiscard]] bool suits(const Instance& instance) const {
    if (!program_ || instance.definition != definition_) return false;
    for (std::size_t i = 0; i < bound_for_.size(); ++i) {
      if (program_->is_written_in[i] && !is_same(bound_for_[i], instance.arguments[i])) return false;
    }
    return true;
  }

  [[nodiscard]] Error at_call(const Error& error, std::string hint) const {
    return Error(error.gqlstatus(), error.message(), callee_.span, std::move(hint))
        .about(error.subject_kind(), error.subject());
  }

  const Procedure& declaration_;
  const Callee& callee_;
  Execution& execution_;
  procedure::RunSetting setting_;

  // Of the latest call.
  std::shared_ptr<const ast::ProcedureDefinition> definition_;
  std::optional<procedure::Program> program_;
  std::vector<Value> bound_for_;

  std::vector<VectorPtr> arguments_;
  Selection rows_;
  Row called_ = 0;
  StoredChunks results_;
  std::size_t loaded_ = 0;
  Chunk chunk_;
  Row sent_ = 0;
};

}  // namespace

Procedure make_runnable(Procedure declaration, Callee callee) {
  declaration.open = [callee = std::move(callee)](const Procedure& declared, Execution& execution) {
    return std::make_unique<Run>(declared, callee, execution);
  };
  return declaration;
}

std::string describe_place(const ast::ProcedureDefinition& definition, Span span) {
  constexpr std::size_t longest = 100;
  const std::string_view source = definition.source;
  const std::size_t begin = std::min(span.begin - definition.offset, source.size());
  std::string_view text = source.substr(begin, span.end - span.begin);
  std::size_t length = std::min({text.find_first_of("\r\n"), text.size(), longest});
  while (length < text.size() && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U) --length;
  return fmt::format("line {}: {}", std::ranges::count(source.substr(0, begin), '\n') + 1, text.substr(0, length));
}

}  // namespace sheaf::gql
