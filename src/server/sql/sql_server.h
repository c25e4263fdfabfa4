#pragma once

#include <arrow/flight/sql/server.h>

#include <memory>

#include "server/sql/session_table.h"

namespace arrow::internal {
class ThreadPool;
}

namespace sheaf::server {

namespace sql = flight::sql;

/// The methods of Flight SQL. It listens on no port: FlightServer hands it the calls.
///
/// GetFlightInfo runs a statement, and its ticket fetches that one run's rows once, so no call can repeat a write.
class SqlServer final : public sql::FlightSqlServerBase {
 public:
  using Context = flight::ServerCallContext;
  using Descriptor = flight::FlightDescriptor;
  using Info = arrow::Result<std::unique_ptr<flight::FlightInfo>>;
  using Stream = arrow::Result<std::unique_ptr<flight::FlightDataStream>>;
  using Schema = arrow::Result<std::unique_ptr<flight::SchemaResult>>;
  using Count = arrow::Result<std::int64_t>;

  explicit SqlServer(Service& service);
  ~SqlServer() override;
  SqlServer(const SqlServer&) = delete;
  SqlServer& operator=(const SqlServer&) = delete;

  void set_port(int port) { sessions_.set_port(port); }
  void sweep() { sessions_.sweep(); }

  // Plain Flight.
  Stream get_plain(const Context& context, const std::string& text);
  arrow::Status put_plain(const Context& context, flight::FlightMessageReader& reader,
                          flight::FlightMetadataWriter& writer);

  // sql_statements.cpp
  Info GetFlightInfoStatement(const Context& context, const sql::StatementQuery& command,
                              const Descriptor& descriptor) override;
  Info GetFlightInfoPreparedStatement(const Context& context, const sql::PreparedStatementQuery& command,
                                      const Descriptor& descriptor) override;
  Stream DoGetStatement(const Context& context, const sql::StatementQueryTicket& command) override;
  Schema GetSchemaStatement(const Context& context, const sql::StatementQuery& command,
                            const Descriptor& descriptor) override;
  Schema GetSchemaPreparedStatement(const Context& context, const sql::PreparedStatementQuery& command,
                                    const Descriptor& descriptor) override;
  Count DoPutCommandStatementUpdate(const Context& context, const sql::StatementUpdate& command) override;
  arrow::Result<sql::ActionCreatePreparedStatementResult> CreatePreparedStatement(
      const Context& context, const sql::ActionCreatePreparedStatementRequest& request) override;
  arrow::Status ClosePreparedStatement(const Context& context,
                                       const sql::ActionClosePreparedStatementRequest& request) override;
  arrow::Status DoPutPreparedStatementQuery(const Context& context, const sql::PreparedStatementQuery& command,
                                            flight::FlightMessageReader* reader,
                                            flight::FlightMetadataWriter* writer) override;
  Count DoPutPreparedStatementUpdate(const Context& context, const sql::PreparedStatementUpdate& command,
                                     flight::FlightMessageReader* reader) override;
  Count DoPutCommandStatementIngest(const Context& context, const sql::StatementIngest& command,
                                    flight::FlightMessageReader* reader) override;
  arrow::Result<sql::ActionBeginTransactionResult> BeginTransaction(
      const Context& context, const sql::ActionBeginTransactionRequest& request) override;
  arrow::Status EndTransaction(const Context& context, const sql::ActionEndTransactionRequest& request) override;
  arrow::Result<flight::CancelFlightInfoResult> CancelFlightInfo(
      const Context& context, const flight::CancelFlightInfoRequest& request) override;

  // sql_metadata.cpp
  arrow::Result<flight::SetSessionOptionsResult> SetSessionOptions(
      const Context& context, const flight::SetSessionOptionsRequest& request) override;
  arrow::Result<flight::GetSessionOptionsResult> GetSessionOptions(
      const Context& context, const flight::GetSessionOptionsRequest& request) override;
  arrow::Result<flight::CloseSessionResult> CloseSession(const Context& context,
                                                         const flight::CloseSessionRequest& request) override;
  Stream DoGetSqlInfo(const Context& context, const sql::GetSqlInfo& command) override;
  Info GetFlightInfoCatalogs(const Context& context, const Descriptor& descriptor) override;
  Stream DoGetCatalogs(const Context& context) override;
  Info GetFlightInfoSchemas(const Context& context, const sql::GetDbSchemas& command,
                            const Descriptor& descriptor) override;
  Stream DoGetDbSchemas(const Context& context, const sql::GetDbSchemas& command) override;
  Info GetFlightInfoTables(const Context& context, const sql::GetTables& command,
                           const Descriptor& descriptor) override;
  Stream DoGetTables(const Context& context, const sql::GetTables& command) override;
  Info GetFlightInfoTableTypes(const Context& context, const Descriptor& descriptor) override;
  Stream DoGetTableTypes(const Context& context) override;
  Info GetFlightInfoPrimaryKeys(const Context& context, const sql::GetPrimaryKeys& command,
                                const Descriptor& descriptor) override;
  Stream DoGetPrimaryKeys(const Context& context, const sql::GetPrimaryKeys& command) override;
  Info GetFlightInfoImportedKeys(const Context& context, const sql::GetImportedKeys& command,
                                 const Descriptor& descriptor) override;
  Info GetFlightInfoExportedKeys(const Context& context, const sql::GetExportedKeys& command,
                                 const Descriptor& descriptor) override;
  Info GetFlightInfoCrossReference(const Context& context, const sql::GetCrossReference& command,
                                   const Descriptor& descriptor) override;

 private:
  class Ticketed;

  void register_info();
  /// Applies the call's header `sheaf-graph`.
  std::shared_ptr<SqlSession> session_for(const FlightCall& call, std::string_view handle);
  std::unique_ptr<Ticketed> start(const std::shared_ptr<SqlSession>& session, Statement statement, Lease lease);
  std::unique_ptr<flight::FlightInfo> announce(const FlightCall& call, const std::shared_ptr<SqlSession>& session,
                                               const Statement& statement, Lease lease, const Descriptor& descriptor);
  [[nodiscard]] bool may_write(const Statement& statement) const;
  std::shared_ptr<const Binding> read_binding(FlightCall& call, flight::FlightMessageReader& reader);
  Stream list(const Context& context, const std::function<Batch(Connection&)>& make);

  Service& service_;
  Allowance allowance_;
  std::size_t window_bytes_;
  SessionTable sessions_;
  std::vector<std::int32_t> known_info_;
  std::shared_ptr<arrow::internal::ThreadPool> runners_;
};

}  // namespace sheaf::server
