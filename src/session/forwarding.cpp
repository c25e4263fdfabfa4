#include "session/forwarding.h"

#include <fmt/format.h>

#include <algorithm>

#include "gql/parser.h"
#include "remote/exchange.h"
#include "remote/remote_transaction.h"
#include "session/client_protocol.h"
#include "session/statement_runner.h"
#include "session/table_parts.h"

namespace sheaf {
namespace {

using gql::ast::Statement;
using remote::Decoder;
using remote::Encoder;
using remote::Message;

/// Each message of the reply starts with one.
enum class Item : std::uint8_t {
  WantTable,  ///< The position of a parameter. Its next bytes, or why there are none, come as a part of the request.
  Outcome,
};

class ForwardedAnswer final : public remote::Answer {
 public:
  explicit ForwardedAnswer(const std::shared_ptr<Resources>& resources) { result_.resources = resources; }

  ResultData take() { return std::move(result_); }

 private:
  void read(Decoder& in) override {
    if (client::get(in, Item::Outcome) == Item::WantTable) return pass_on_wish(in.below(UINT32_MAX));
    result_.changes = in.number();
    result_.fields = std::make_shared<std::vector<Field>>(in.fields());
    result_.chunks.clear();
    for (std::uint32_t left = in.count(); left > 0; --left) {
      Chunk chunk = in.chunk();
      remote::require(std::ranges::equal(chunk.columns, *result_.fields, {}, &Vector::type, &Field::type),
                      "rows do not fit their columns");
      result_.chunks.emplace_back(std::move(chunk));
    }
  }

  ResultData result_;
};

Message fetch_table_part(wire::Call& call, std::size_t position) {
  remote::StreamMemory none;
  Encoder wish(none);
  call.send(client::put(wish, Item::WantTable).number(position).finish());
  std::optional<Message> part = call.receive();
  if (!part) throw Error(status::cancelled, "the statement was cancelled");
  return *std::move(part);
}

/// The text between the semicolons around `place`, so that a long script is not sent and parsed for each statement.
std::string_view program_at(std::string_view text, std::size_t place) {
  const Script script = split_statements(text);
  const auto found = std::ranges::find_if(script.statements, [&](std::string_view program) {
    return program.data() + program.size() > text.data() + place;
  });
  return found != script.statements.end() ? *found : script.unfinished;
}

void refuse_virtual_streams(const Parameters& parameters, std::string_view program, Span span) {
  for (const Parameter& parameter : parameters) {
    if (std::holds_alternative<Value>(parameter.value) || !program.contains(parameter.name)) continue;
    throw Error(status::not_supported,
                fmt::format("a storage service cannot keep the table ${} for a virtual graph", parameter.name), span,
                "load it with COPY, or write it to a file");
  }
}

}  // namespace

bool needs_the_files(const Statement& statement) {
  namespace ast = gql::ast;
  if (const auto* transfer = std::get_if<ast::TransferDatabase>(&statement.body)) return transfer->imports;
  const auto is_any_of = [&]<class... Kinds> { return (std::holds_alternative<Kinds>(statement.body) || ...); };
  return is_any_of.operator()<ast::CopyFrom, ast::CreateSchema, ast::CreateGraph, ast::CreateVirtualGraph,
                              ast::CreateGraphType, ast::CreateProcedure, ast::DropProcedure, ast::Drop, ast::Alter>();
}

Result forward(StatementContext& context, std::string_view text, const Statement& statement) {
  const std::string_view program = program_at(text, statement.span.begin);
  const auto offset = static_cast<std::size_t>(program.data() - text.data());
  if (std::holds_alternative<gql::ast::CreateVirtualGraph>(statement.body)) {
    refuse_virtual_streams(context.parameters, program, statement.span);
  }
  SessionState& session = context.session;
  const auto write = [&](Encoder& out) {
    out.text(program).number(statement.span.begin - offset).number(statement.body.index());
    out.text(session.schema).text(session.graph).text(session.time_zone);
    client::put_parameters(out, context.parameters);
  };
  remote::RemoteTransaction& transaction = *context.start_writing().remote();
  const auto answer = std::make_shared<ForwardedAnswer>(context.resources);
  TableSender tables(context.parameters);
  try {
    transaction.run(
        write, answer,
        {.cancellation = &context.work.cancellation, .grant = std::bind_front(&TableSender::next, &tables)});
  } catch (const Error& error) {
    const std::optional<Span> span = error.span();
    if (!span || span->end > program.size()) throw;
    throw placed_at(error, {.begin = span->begin + offset, .end = span->end + offset});
  }
  const auto result = std::make_shared<ResultData>(answer->take());
  session.changes = session.changes.value_or(0) + std::exchange(result->changes, std::nullopt).value_or(0);
  return Result(result);
}

std::function<Message(Transaction&)> read_forwarded(Instance& instance, AnyStore& store, remote::Exchange& exchange) {
  Decoder& in = exchange.in;
  return [&instance, &store, &exchange, text = in.string(), begin = in.number(), kind = in.number(),
          schema = in.string(), graph = in.string(), time_zone = in.string(),
          given = std::make_shared<Parameters>(client::get_parameters(in))](Transaction& transaction) {
    std::vector<Statement> statements = gql::parse(text);
    const auto found = std::ranges::find_if(
        statements, [&](const Statement& one) { return one.span.begin == begin && one.body.index() == kind; });
    remote::require(found != statements.end() && needs_the_files(*found), "a statement is not for the service");

    SessionState session{.schema = schema, .graph = graph, .time_zone = time_zone};
    session.settings.threads = exchange.work.threads();
    session.workspace = &instance.workspace;
    session.transaction.emplace(transaction);
    Parameters& parameters = *given;
    const TableReceiver tables(parameters, std::bind_front(fetch_table_part, std::ref(exchange.call)),
                               [](const Error& /*error*/) {});
    const Result result = run_statement({.session = session,
                                         .store = store,
                                         .resources = instance.resources,
                                         .cancellation = exchange.work.cancellation,
                                         .text = text,
                                         .parameters = parameters},
                                        *found);
    Encoder out = exchange.reply(result.data().lender);
    client::put(out, Item::Outcome).number(session.changes.value_or(0)).fields(result.columns());
    out.number(result.chunk_count());
    for (const StoredChunk& chunk : result.data().chunks) out.chunk(chunk.load());
    return out.finish();
  };
}

Result with_traffic(const Result& profile, const StorageTraffic& before) {
  const StorageTraffic now = storage_traffic();
  const std::string detail =
      fmt::format("{} round trips, {} bytes sent, {} bytes received", now.round_trips - before.round_trips,
                  now.bytes_sent - before.bytes_sent, now.bytes_received - before.bytes_received);
  std::vector<std::vector<Value>> rows = profile.rows();
  rows.push_back({Value(), "Storage", detail});
  rows.back().resize(profile.columns().size());
  return make_table({profile.columns().begin(), profile.columns().end()}, rows);
}

}  // namespace sheaf
