#include "gql/parser.h"

#include <utility>

#include "gql/parse_catalog.h"
#include "gql/procedure/parse.h"

namespace sheaf::gql {
namespace {

using Joint = ast::Statement::Joint;

/// Parses what stands between two semicolons.
class ProgramParser {
 public:
  ProgramParser(Cursor& in, std::vector<ast::Statement>& statements) : in_(in), statements_(statements) {}

  void parse() {
    static constexpr Refusal foreign[] = {{"BEGIN", "write START TRANSACTION"}};
    in_.refuse_foreign(foreign);
    if (in_.at("SESSION")) {
      while (in_.at("SESSION") && !in_.at("SESSION CLOSE")) add([&] { return parse_session_command(in_); });
    } else {
      if (in_.at("START")) add([&] { return parse_start_transaction(in_); });
      if (!in_.at_end() && !in_.at_any({"COMMIT", "ROLLBACK", "SESSION"})) parse_procedure();
      in_.catalog.values.clear();
      references_of_variables_ = 0;
      if (in_.at_any({"COMMIT", "ROLLBACK"})) {
        add([&] { return ast::EndTransaction{.commit = in_.accept("COMMIT") || !in_.accept("ROLLBACK")}; });
      }
    }
    if (in_.at("SESSION CLOSE")) add([&] { return parse_session_command(in_); });
    if (in_.at_end()) return;
    const bool starts_another =
        at_catalog_statement(in_) || in_.at_any({"SESSION", "START", "MATCH", "INSERT", "USE", "RETURN"});
    in_.fail("the end of the statement", starts_another ? "write ';' to start another statement" : "");
  }

 private:
  template <class Parse>
  void add(Parse parse_body) {
    in_.count_clause();
    const std::size_t begin = in_.offset();
    StatementBody body = parse_body();
    statements_.push_back({.body = std::move(body),
                           .joint = std::exchange(joint_, Joint::Command),
                           .use = std::exchange(use_, {}),
                           .schemas = std::exchange(in_.catalog.schemas, {}),
                           .references = in_.catalog.values,
                           .span = in_.since(begin)});
    // A graph variable may hold references, and serves later statements too.
    in_.catalog.values.resize(references_of_variables_);
  }

  void parse_procedure() {
    const CatalogScope scope(in_);
    while (accept_graph_variable(in_)) in_.count_clause();
    references_of_variables_ = in_.catalog.values.size();
    while (true) {
      if (!lift_catalog_statements()) return;
      if (at_catalog_statement(in_)) {
        add_catalog_statements();
      } else {
        add([&] { return parse_statement(); });
        const auto* query = std::get_if<ast::Query>(&statements_.back().body);
        if (query == nullptr || query->mode != ast::QueryMode::Run) return;
      }
      if (!in_.accept("NEXT")) return;
      joint_ = Joint::Next;
    }
  }

  void add_catalog_statements() {
    while (true) {
      add([&] { return parse_catalog_statement(in_); });
      if (!at_catalog_statement(in_)) return;
      joint_ = Joint::Direct;
    }
  }

  /// A procedure that a statement starts by calling runs just once, so the catalog statements that it starts with can
  /// run before that statement. Returns whether any of the statement is left.
  bool lift_catalog_statements() {
    const std::size_t start = in_.position();
    if (!in_.accept_any({"CALL {", "CALL ( ) {", "{"})) return true;
    const std::size_t body = in_.position();
    bool ended = false;
    while (!ended && at_catalog_statement(in_)) {
      add_catalog_statements();
      ended = in_.accept("}");
      if (!ended && !in_.accept("NEXT")) in_.fail("NEXT or '}'");
      joint_ = Joint::Next;
    }
    in_.cut(ended ? start : body);
    in_.rewind(start);
    if (!ended || in_.accept("NEXT") || !at_end_of_query(in_)) return true;
    joint_ = Joint::Command;
    return false;
  }

  /// A USE that comes after graph variables is left to the query, as they may stand for the graph before it.
  void parse_use() {
    if (use_ || !in_.catalog.scope.graph_variables.empty() || !in_.accept("USE")) return;
    use_ = parse_graph_expression(in_);
    if (in_.at_end()) in_.fail("a query", "USE applies to one statement; to change graphs, write SESSION SET GRAPH g");
  }

  ast::CopyTo parse_copy_to() {
    ast::CopyTo copy;
    parse_use();
    copy.query.clauses = parse_query_or_block(in_);
    in_.expect(")");
    in_.expect("TO");
    copy.path = parse_expression(in_);
    if (in_.accept("WITH")) copy.options = parse_expression(in_);
    return copy;
  }

  StatementBody parse_statement() {
    parse_use();
    if (in_.at_any({"EXPLAIN", "PROFILE"})) {
      const auto mode = in_.at("EXPLAIN") ? ast::QueryMode::Explain : ast::QueryMode::Profile;
      in_.next();
      parse_use();
      in_.refuse_unbuilt("COPY", "EXPLAIN and PROFILE of COPY");
      if (in_.at("ANALYZE")) in_.fail("a query", "write PROFILE instead of EXPLAIN ANALYZE");
      return ast::Query{.clauses = parse_query_or_block(in_), .mode = mode};
    }
    if (at_catalog_statement(in_)) return parse_catalog_statement(in_);
    if (in_.accept("COPY (")) return parse_copy_to();
    if (in_.accept("COPY GRAPH")) return parse_copy_graph(in_);
    if (in_.accept("COPY")) return parse_copy_from(in_);
    if (in_.accept("CHECKPOINT")) return ast::Checkpoint{};
    if (in_.accept("EXPORT DATABASE")) return ast::TransferDatabase{.imports = false, .folder = parse_expression(in_)};
    if (in_.accept("IMPORT DATABASE")) return ast::TransferDatabase{.imports = true, .folder = parse_expression(in_)};
    if (in_.accept("SHOW")) return parse_show(in_);
    if (in_.accept("DESCRIBE")) return parse_describe(in_);
    return ast::Query{.clauses = parse_query_or_block(in_), .mode = ast::QueryMode::Run};
  }

  Cursor& in_;
  std::vector<ast::Statement>& statements_;
  std::size_t references_of_variables_ = 0;
  // Of the next statement.
  Joint joint_ = Joint::Semicolon;
  std::optional<ast::GraphExpr> use_;
};

}  // namespace

bool accept_graph(Cursor& in) { return in.accept_any({"PROPERTY GRAPH", "GRAPH"}); }
bool accept_graph_type(Cursor& in) { return in.accept_any({"PROPERTY GRAPH TYPE", "GRAPH TYPE"}); }
bool accept_current_graph(Cursor& in) { return in.accept_any({"CURRENT_GRAPH", "CURRENT_PROPERTY_GRAPH"}); }

std::vector<ast::Statement> parse(std::string_view text) {
  std::vector<ast::Statement> statements;
  Lexer lexer(text);
  while (true) {
    Cursor in(text, lexer);
    ProgramParser(in, statements).parse();
    if (in.peek().kind == TokenKind::End) return statements;
  }
}

}  // namespace sheaf::gql
