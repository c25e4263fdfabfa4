#include <arrow/util/config.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "server/sql/catalog.h"
#include "server/sql/sql_server.h"

namespace sheaf::server {
namespace {

using sql::SqlSchema;

/// A listing's command is its ticket too.
SqlServer::Info info_of(const SchemaPtr& schema, const flight::FlightDescriptor& descriptor, bool has_rows = true) {
  std::vector<flight::FlightEndpoint> endpoints(has_rows ? 1 : 0);
  if (has_rows) endpoints[0].ticket.ticket = descriptor.cmd;
  ARROW_ASSIGN_OR_RAISE(auto info, flight::FlightInfo::Make(*schema, descriptor, endpoints, -1, -1));
  return std::make_unique<flight::FlightInfo>(std::move(info));
}

const SchemaPtr& tables_schema(const sql::GetTables& command) {
  return command.include_schema ? SqlSchema::GetTablesSchemaWithIncludedSchema() : SqlSchema::GetTablesSchema();
}

bool is_digit(unsigned char letter) { return std::isdigit(letter) != 0; }

const std::string& text_of(const flight::SessionOptionValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  throw Error(status::invalid_value_type, "the option needs a string");
}

/// Many drivers can send only text.
std::string literal_of(const flight::SessionOptionValue& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "TRUE" : "FALSE";
  if (const auto* number = std::get_if<std::int64_t>(&value)) return std::to_string(*number);
  const std::string& text = text_of(value);
  const bool is_literal = text == "true" || text == "false" || (!text.empty() && std::ranges::all_of(text, is_digit));
  return is_literal ? text : quote_text(text, '\'');
}

void set_option(SqlSession& session, const std::string& name, const flight::SessionOptionValue& value,
                const Caller& caller) {
  const bool erases = std::holds_alternative<std::monostate>(value);
  if (name == "language") {
    session.language = erases ? Language::Detect : parse_language(text_of(value));
  } else if (name == "catalog") {
    if (!erases && text_of(value) != catalog_name) throw Error(status::invalid_value_type, "there is no such catalog");
  } else if (name == "graph" || name == "schema") {
    session.set_option("graph", erases ? "SESSION RESET GRAPH" : "SESSION SET GRAPH " + graph_reference(text_of(value)),
                       caller);
  } else if (name == "time_zone") {
    session.set_option(
        name, erases ? "SESSION RESET TIME ZONE" : "SESSION SET TIME ZONE " + quote_text(text_of(value), '\''), caller);
  } else {
    try {
      if (std::ranges::any_of(name, [](unsigned char letter) { return std::isupper(letter) != 0; })) {
        throw Error(status::invalid_reference, "options are named in lower case");
      }
      session.set_option(name, fmt::format("SESSION SET OPTION {} = {}", quote_text(name), literal_of(value)), caller);
    } catch (const Error& error) {
      throw Error(error).about(error.gqlstatus() == status::invalid_reference ? "option" : "", name);
    }
  }
}

flight::SessionOptionValue option_value(const std::string& text) {
  if (text == "TRUE" || text == "FALSE" || text == "true" || text == "false") return text.size() == 4;
  if (!text.empty() && std::ranges::all_of(text, is_digit)) return std::int64_t{std::stoll(text)};
  return text;
}

}  // namespace

void SqlServer::register_info() {
  using Id = sql::SqlInfoOptions;
  const Config& config = service_.config();
  const auto number = [](auto value) { return static_cast<std::int32_t>(value); };
  const std::vector<std::pair<Id::SqlInfo, sql::SqlInfoResult>> facts{
      {Id::FLIGHT_SQL_SERVER_NAME, std::string("Sheaf")},
      {Id::FLIGHT_SQL_SERVER_VERSION, std::string(version())},
      {Id::FLIGHT_SQL_SERVER_ARROW_VERSION, std::string(ARROW_VERSION_STRING)},
      {Id::FLIGHT_SQL_SERVER_READ_ONLY, config.options.read_only},
      {Id::FLIGHT_SQL_SERVER_SQL, true},  // It means that statements are text.
      {Id::FLIGHT_SQL_SERVER_SUBSTRAIT, false},
      {Id::FLIGHT_SQL_SERVER_TRANSACTION, number(Id::SQL_SUPPORTED_TRANSACTION_TRANSACTION)},
      {Id::FLIGHT_SQL_SERVER_CANCEL, true},
      {Id::FLIGHT_SQL_SERVER_BULK_INGESTION, true},
      {Id::FLIGHT_SQL_SERVER_INGEST_TRANSACTIONS_SUPPORTED, true},
      {Id::FLIGHT_SQL_SERVER_STATEMENT_TIMEOUT,
       number(config.limits.session_time.count())},  // Of a prepared one's handle.
      {Id::FLIGHT_SQL_SERVER_TRANSACTION_TIMEOUT, number(config.limits.abandon_time.count())},
      {Id::SQL_DDL_CATALOG, false},
      {Id::SQL_DDL_SCHEMA, false},
      {Id::SQL_DDL_TABLE, false},
      {Id::SQL_IDENTIFIER_QUOTE_CHAR, std::string("`")},
      {Id::SQL_SEARCH_STRING_ESCAPE, std::string("\\")},
      {Id::SQL_EXTRA_NAME_CHARACTERS, std::string()},
      {Id::SQL_KEYWORDS, std::vector<std::string>{"FILTER", "FINISH", "LET", "NEXT", "OPTIONAL", "RETURN", "YIELD"}},
      {Id::SQL_SUPPORTS_COLUMN_ALIASING, true},
      {Id::SQL_NULL_PLUS_NULL_IS_NULL, true},
      {Id::SQL_CATALOG_TERM, std::string("database")},
      {Id::SQL_SCHEMA_TERM, std::string("graph")},
      {Id::SQL_PROCEDURE_TERM, std::string("procedure")},
      {Id::SQL_MAX_CONNECTIONS, static_cast<std::int64_t>(config.limits.sessions)},
      {Id::SQL_MAX_STATEMENT_LENGTH, static_cast<std::int64_t>(config.limits.request_bytes)},
      {Id::SQL_MAX_STATEMENTS, static_cast<std::int64_t>(config.limits.handles)},
      {Id::SQL_TRANSACTIONS_SUPPORTED, true},
      {Id::SQL_DATA_DEFINITION_CAUSES_TRANSACTION_COMMIT, false},
      {Id::SQL_BATCH_UPDATES_SUPPORTED, true},
      {Id::SQL_SAVEPOINTS_SUPPORTED, false},
      {Id::SQL_NAMED_PARAMETERS_SUPPORTED, true},
  };
  for (const auto& [id, value] : facts) {
    RegisterSqlInfo(id, value);
    known_info_.push_back(id);
  }
}

SqlServer::Stream SqlServer::DoGetSqlInfo(const Context& context, const sql::GetSqlInfo& command) {
  // The base class fails the whole request for one fact that it does not have.
  sql::GetSqlInfo known = command;
  std::erase_if(known.info, [&](std::int32_t id) { return !std::ranges::contains(known_info_, id); });
  if (command.info.empty() || !known.info.empty()) return FlightSqlServerBase::DoGetSqlInfo(context, known);
  ARROW_ASSIGN_OR_RAISE(auto none, arrow::RecordBatchReader::Make({}, SqlSchema::GetSqlInfoSchema()));
  return std::make_unique<flight::RecordBatchStream>(none);
}

arrow::Result<flight::SetSessionOptionsResult> SqlServer::SetSessionOptions(
    const Context& context, const flight::SetSessionOptionsRequest& request) {
  return guarded<arrow::Result<flight::SetSessionOptionsResult>>(context, [&](FlightCall& call) {
    using Fault = flight::SetSessionOptionErrorValue;
    const auto session = sessions_.session_of(call);
    flight::SetSessionOptionsResult result;
    for (const auto& [name, value] : request.session_options) {
      try {
        set_option(*session, name, value, call.caller);
      } catch (const Error& error) {
        if (error.ends_statement()) throw;
        result.errors[name] = {error.subject_kind() == "option" ? Fault::kInvalidName : Fault::kInvalidValue};
      }
    }
    return result;
  });
}

arrow::Result<flight::GetSessionOptionsResult> SqlServer::GetSessionOptions(
    const Context& context, const flight::GetSessionOptionsRequest& /*request*/) {
  return guarded<arrow::Result<flight::GetSessionOptionsResult>>(context, [&](FlightCall& call) {
    const auto session = session_for(call, {});
    flight::GetSessionOptionsResult result;
    auto& options = result.session_options;
    options["catalog"] = std::string(catalog_name);
    options["language"] = std::string(name_of(session->language));
    session->lease_current(Lease::Use::Aside).run(call.caller, [&](Connection& connection) {
      options["graph"] = options["schema"] =
          connection.execute("RETURN CURRENT_GRAPH AS graph").rows()[0][0].to_string().substr(1);
      for (const std::vector<Value>& row : connection.execute("SHOW OPTIONS").rows()) {
        options[row[0].as<std::string>()] = option_value(row[1].as<std::string>());
      }
    });
    return result;
  });
}

arrow::Result<flight::CloseSessionResult> SqlServer::CloseSession(const Context& context,
                                                                  const flight::CloseSessionRequest& /*request*/) {
  return guarded<arrow::Result<flight::CloseSessionResult>>(context, [&](FlightCall& call) {
    sessions_.close_session_of(call);
    return flight::CloseSessionResult(flight::CloseSessionStatus::kClosed);
  });
}

SqlServer::Stream SqlServer::list(const Context& context, const std::function<Batch(Connection&)>& make) {
  return guarded<Stream>(context, [&](FlightCall& call) -> std::unique_ptr<flight::FlightDataStream> {
    Batch batch;
    sessions_.session_of(call)->lease_current(Lease::Use::Aside).run(call.caller, [&](Connection& connection) {
      batch = make(connection);
    });
    call.set_waiting_for_client(true);
    return std::make_unique<flight::RecordBatchStream>(value_of(arrow::RecordBatchReader::Make({batch})));
  });
}

SqlServer::Info SqlServer::GetFlightInfoCatalogs(const Context& /*context*/, const Descriptor& descriptor) {
  return info_of(SqlSchema::GetCatalogsSchema(), descriptor);
}

SqlServer::Stream SqlServer::DoGetCatalogs(const Context& context) {
  return list(context, [](Connection& /*connection*/) { return list_catalogs(SqlSchema::GetCatalogsSchema()); });
}

SqlServer::Info SqlServer::GetFlightInfoSchemas(const Context& /*context*/, const sql::GetDbSchemas& /*command*/,
                                                const Descriptor& descriptor) {
  return info_of(SqlSchema::GetDbSchemasSchema(), descriptor);
}

SqlServer::Stream SqlServer::DoGetDbSchemas(const Context& context, const sql::GetDbSchemas& command) {
  return list(context, [&](Connection& connection) {
    return list_schemas(SqlSchema::GetDbSchemasSchema(), connection,
                        {command.catalog, command.db_schema_filter_pattern});
  });
}

SqlServer::Info SqlServer::GetFlightInfoTables(const Context& /*context*/, const sql::GetTables& command,
                                               const Descriptor& descriptor) {
  return info_of(tables_schema(command), descriptor);
}

SqlServer::Stream SqlServer::DoGetTables(const Context& context, const sql::GetTables& command) {
  return list(context, [&](Connection& connection) {
    return list_tables(
        tables_schema(command), connection,
        {command.catalog, command.db_schema_filter_pattern, command.table_name_filter_pattern, command.table_types});
  });
}

SqlServer::Info SqlServer::GetFlightInfoTableTypes(const Context& /*context*/, const Descriptor& descriptor) {
  return info_of(SqlSchema::GetTableTypesSchema(), descriptor);
}

SqlServer::Stream SqlServer::DoGetTableTypes(const Context& context) {
  return list(context, [](Connection& /*connection*/) { return list_table_types(SqlSchema::GetTableTypesSchema()); });
}

SqlServer::Info SqlServer::GetFlightInfoPrimaryKeys(const Context& /*context*/, const sql::GetPrimaryKeys& /*command*/,
                                                    const Descriptor& descriptor) {
  return info_of(SqlSchema::GetPrimaryKeysSchema(), descriptor);
}

SqlServer::Stream SqlServer::DoGetPrimaryKeys(const Context& context, const sql::GetPrimaryKeys& command) {
  return list(context, [&](Connection& connection) {
    const sql::TableRef& table = command.table_ref;
    return list_primary_keys(SqlSchema::GetPrimaryKeysSchema(), connection,
                             {table.catalog, table.db_schema, table.table});
  });
}

// Edges hold nodes and not their keys, so there are no foreign keys.

SqlServer::Info SqlServer::GetFlightInfoImportedKeys(const Context& /*context*/,
                                                     const sql::GetImportedKeys& /*command*/,
                                                     const Descriptor& descriptor) {
  return info_of(SqlSchema::GetImportedKeysSchema(), descriptor, /*has_rows=*/false);
}

SqlServer::Info SqlServer::GetFlightInfoExportedKeys(const Context& /*context*/,
                                                     const sql::GetExportedKeys& /*command*/,
                                                     const Descriptor& descriptor) {
  return info_of(SqlSchema::GetExportedKeysSchema(), descriptor, /*has_rows=*/false);
}

SqlServer::Info SqlServer::GetFlightInfoCrossReference(const Context& /*context*/,
                                                       const sql::GetCrossReference& /*command*/,
                                                       const Descriptor& descriptor) {
  return info_of(SqlSchema::GetCrossReferenceSchema(), descriptor, /*has_rows=*/false);
}

}  // namespace sheaf::server
