#include <gtest/gtest.h>

#include <algorithm>

#include "gql/lexer.h"
#include "oracle/random.h"
#include "queries/query_file.h"
#include "source_dir.h"
#include "support/environment.h"
#include "support/parse_and_bind.h"

namespace sheaf::testing {
namespace {

using Tokens = std::vector<std::string>;

/// The statements of the query files. Each token keeps the space before it.
std::vector<Tokens> read_statements() {
  constexpr std::size_t longest = 1000;
  std::vector<std::filesystem::path> files(std::filesystem::directory_iterator(SHEAF_SOURCE_DIR "/tests/queries"), {});
  std::ranges::sort(files);
  std::vector<Tokens> statements;
  for (const std::filesystem::path& file : files) {
    if (file.extension() != ".test") continue;
    for (const Step& step : read_query_file(file)) {
      if (step.directive < Directive::Run || step.text.size() > longest) continue;
      Tokens tokens;
      gql::Lexer lexer(step.text);
      std::size_t done = 0;
      for (gql::Token token = lexer.next(); token.kind != gql::TokenKind::End; token = lexer.next()) {
        tokens.push_back(step.text.substr(done, token.span().end - done));
        done = token.span().end;
      }
      if (!tokens.empty()) statements.push_back(std::move(tokens));
    }
  }
  return statements;
}

/// Replaces a run of tokens by one from `donor`, either of which may be empty, and sometimes damages a byte.
std::string mutate(const Tokens& tokens, const Tokens& donor, oracle::Random& random) {
  const std::size_t cut = random.below(tokens.size());
  const std::size_t from = random.below(donor.size());
  const std::size_t taken = random.below(std::min<std::size_t>(donor.size() - from, 5) + 1);
  std::string text;
  for (std::size_t at = 0; at < cut; ++at) text += tokens[at];
  for (std::size_t at = from; at < from + taken; ++at) text += donor[at];
  for (std::size_t at = cut + random.below(4); at < tokens.size(); ++at) text += tokens[at];
  if (!text.empty() && random.percent(10)) text[random.below(text.size())] = static_cast<char>(random.below(256));
  return text;
}

TEST(Mutation, DamagedStatementsAreAcceptedOrRefused) {
  const std::vector<Tokens> statements = read_statements();
  oracle::Random random(from_environment("SHEAF_TEST_SEED", 1));
  const std::uint64_t rounds = from_environment("SHEAF_TEST_MUTATIONS", 20'000);
  std::uint64_t accepted = 0;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    const Tokens& tokens = statements[random.below(statements.size())];
    const Tokens& donor = random.percent(50) ? tokens : statements[random.below(statements.size())];
    const std::string text = mutate(tokens, donor, random);
    ASSERT_NO_THROW(accepted += parse_and_bind(text) ? 1 : 0) << text;
  }
  EXPECT_GT(accepted, rounds / 50) << "too few statements reach the end of the binder";
}

}  // namespace
}  // namespace sheaf::testing
