#include "server/sql/statement.h"

#include <arrow/table.h>
#include <arrow/type.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace sheaf::server {
namespace {

bool is_number(const std::string& name) {
  return std::ranges::all_of(name, [](unsigned char letter) { return std::isdigit(letter) != 0; });
}

bool are_unnamed(const std::vector<std::string>& columns) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i] != std::to_string(i)) return false;
  }
  return true;
}

/// For each parameter, the column that has its values.
std::vector<std::size_t> match_columns(const std::vector<std::string>& parameters, const arrow::Schema& schema) {
  std::vector<std::string> columns = schema.field_names();
  for (std::string& name : columns) name.erase(0, name.starts_with('$') ? 1 : 0);
  const auto is_column = [&](const std::string& name) { return std::ranges::contains(columns, name); };
  // Drivers number unnamed columns from 0, so a number alone is no sign that names are meant.
  const bool by_name =
      (std::ranges::all_of(parameters, is_column) && !are_unnamed(columns)) ||
      std::ranges::any_of(parameters, [&](const auto& name) { return !is_number(name) && is_column(name); });
  std::vector<std::size_t> places(parameters.size());
  if (!by_name && columns.size() != parameters.size()) {
    throw Error(status::invalid_reference, fmt::format("{} values are bound to the {} parameters ${}", columns.size(),
                                                       parameters.size(), fmt::join(parameters, ", $")));
  }
  for (std::size_t i = 0; i < places.size(); ++i) {
    places[i] = by_name ? static_cast<std::size_t>(std::ranges::find(columns, parameters[i]) - columns.begin()) : i;
    if (places[i] == columns.size())
      throw Error(status::invalid_reference, fmt::format("no value is bound to ${}", parameters[i]));
  }
  return places;
}

/// Several columns for one parameter that none is named after can only be a table.
bool is_table(const std::vector<std::string>& parameters, const arrow::Schema& schema) {
  return parameters.size() == 1 && schema.num_fields() > 1 && schema.GetAllFieldIndices(parameters[0]).empty();
}

std::shared_ptr<arrow::RecordBatchReader> reader_of(const Binding& binding) {
  return value_of(arrow::RecordBatchReader::Make(binding.batches, binding.schema));
}

void for_each_row(const Binding& binding, const std::vector<std::string>& names,
                  const std::function<void(const Parameters&)>& visit) {
  const std::vector<std::size_t> places = match_columns(names, *binding.schema);
  // Drivers may leave the columns without names, or give them all one.
  std::vector<std::string> distinct;
  while (std::cmp_less(distinct.size(), binding.schema->num_fields()))
    distinct.push_back(fmt::format("parameter {}", distinct.size() + 1));
  Parameters parameters;
  for (const std::string& name : names) parameters.push_back({.name = name, .value = Value()});
  constexpr std::int64_t rows_at_once = 1024;
  for (const Batch& batch : binding.batches) {
    const Batch renamed = value_of(batch->RenameColumns(distinct));
    for (std::int64_t begin = 0; begin < batch->num_rows(); begin += rows_at_once) {
      ExportedStream stream(value_of(arrow::RecordBatchReader::Make({renamed->Slice(begin, rows_at_once)})));
      for (const std::vector<Value>& row : read_arrow(stream.get()).rows()) {
        for (std::size_t i = 0; i < places.size(); ++i) parameters[i].value = row[places[i]];
        visit(parameters);
      }
    }
  }
}

/// The answers for many rows of parameters, as one table.
class Answers {
 public:
  void add(const Result& result) {
    if (result.columns().empty() || (result.row_count() == 0 && last_)) return;
    last_ = value_of(batches_of(result)->ToTable());
    if (result.row_count() == 0) return;
    recent_.push_back(last_);
    // A table of a few rows is mostly overhead.
    if (constexpr std::size_t most_apart = 1024; recent_.size() == most_apart) merge_recent();
  }

  /// Null if there were no columns.
  std::shared_ptr<arrow::Table> finish() {
    merge_recent();
    return merged_.empty() ? last_ : concatenate(merged_);
  }

 private:
  static std::shared_ptr<arrow::Table> concatenate(const std::vector<std::shared_ptr<arrow::Table>>& tables) {
    auto all = arrow::ConcatenateTables(tables);
    if (!all.ok()) all = arrow::ConcatenateTables(tables, {.unify_schemas = true});
    if (all.ok()) return *all;
    throw Error(status::invalid_value_type, "the rows of parameters give columns of different types", std::nullopt,
                "CAST the columns to one type");
  }

  void merge_recent() {
    if (!recent_.empty()) merged_.push_back(value_of(concatenate(std::exchange(recent_, {}))->CombineChunks()));
  }

  std::shared_ptr<arrow::Table> last_;
  std::vector<std::shared_ptr<arrow::Table>> recent_;
  std::vector<std::shared_ptr<arrow::Table>> merged_;
};

std::int64_t changes_of(const Result& result) { return static_cast<std::int64_t>(result.changes().value_or(0)); }

std::int64_t run_once(const Statement& statement, Connection& connection, const Parameters& parameters,
                      const Statement::Sink& take) {
  std::int64_t changes = 0;
  const auto pass_on = [&](const Result& part) {
    changes += changes_of(part);
    if (take && !part.columns().empty()) take(*batches_of(part));
  };
  if (statement.language == Language::Sparql) {
    connection.stream_sparql(statement.text, pass_on);
  } else {
    connection.stream(statement.text, parameters, pass_on);
  }
  return changes;
}

std::int64_t run_for_each_row(const Statement& statement, Connection& connection, const ClientSession& session,
                              const Statement::Sink& take) {
  std::int64_t changes = 0;
  std::shared_ptr<arrow::Table> table;
  const auto work = [&] {
    Answers answers;
    std::size_t rows = 0;
    for_each_row(*statement.binding, statement.description->parameters, [&](const Parameters& parameters) {
      if (constexpr std::size_t check_period = 16; ++rows % check_period == 0) session.check();
      const Result result = connection.execute(statement.text, parameters);
      changes += changes_of(result);
      if (take) answers.add(result);
    });
    table = answers.finish();
  };
  if (statement.description->writes) {
    atomically(connection, TransactionScope::Mode::ReadWrite, work);
  } else if (connection.in_transaction()) {
    work();
  } else {
    atomically(connection, TransactionScope::Mode::ReadOnly, work);
  }
  if (table) {
    arrow::TableBatchReader reader(table);
    take(reader);
  }
  return changes;
}

}  // namespace

void Statement::describe(Connection& connection) {
  if (language == Language::Sparql) {
    sparql_form(text);
    description = std::make_shared<Description>();
    return;
  }
  const Description found = connection.describe(text);
  std::vector<std::size_t> order(found.parameters.size());
  std::ranges::iota(order, 0U);
  if (std::ranges::all_of(found.parameters, is_number)) {
    std::ranges::sort(order, {},
                      [&](std::size_t i) { return std::pair(found.parameters[i].size(), found.parameters[i]); });
  }
  Description sorted = found;
  for (std::size_t i = 0; i < order.size(); ++i) {
    sorted.parameters[i] = found.parameters[order[i]];
    sorted.parameter_types[i] = found.parameter_types[order[i]];
  }
  description = std::make_shared<Description>(std::move(sorted));
}

SchemaPtr Statement::parameter_schema() const {
  std::vector<Field> fields;
  for (const std::string& name : description->parameters) {
    const Type& guess = description->parameter_types[fields.size()];
    fields.push_back({name, guess.id() == TypeId::Null || guess.id() == TypeId::Any ? TypeId::String : guess});
  }
  return schema_of(fields);
}

std::int64_t Statement::run(Connection& connection, const ClientSession& session, const Sink& take) const {
  if (!binding || binding->schema->num_fields() == 0) return run_once(*this, connection, {}, take);
  const std::vector<std::string>& names = description->parameters;
  if (names.empty()) {
    throw Error(status::invalid_reference, language == Language::Sparql
                                               ? "a SPARQL query takes no parameters"
                                               : "values are bound to a statement that has no parameters");
  }
  if (is_table(names, *binding->schema)) {
    ExportedStream table(reader_of(*binding));
    return run_once(*this, connection, {{.name = names[0], .value = table.get()}}, take);
  }
  const std::int64_t rows = std::ranges::fold_left(
      binding->batches, std::int64_t{0}, [](std::int64_t sum, const Batch& batch) { return sum + batch->num_rows(); });
  if (rows == 0) return 0;
  if (rows > 1) return run_for_each_row(*this, connection, session, take);
  std::int64_t changes = 0;
  for_each_row(*binding, names, [&](const Parameters& row) { changes = run_once(*this, connection, row, take); });
  return changes;
}

void atomically(Connection& connection, TransactionScope::Mode mode, const std::function<void()>& work) {
  if (!connection.in_transaction()) {
    TransactionScope transaction(connection, mode);
    work();
    return transaction.commit();
  }
  try {
    work();
  } catch (const Error& error) {
    if (connection.in_transaction()) connection.execute("ROLLBACK");
    throw Error(error.gqlstatus(), error.message(), std::nullopt, "the whole transaction has been rolled back");
  }
}

}  // namespace sheaf::server
