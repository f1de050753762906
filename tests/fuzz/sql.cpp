#include "query/src/session/session.hpp"
#include "query/src/syntax/parser.hpp"
#include "target.hpp"

// Any text is parsed, bound and explained, or is refused as a mistake.
int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace weir::detail::query;
  static const auto tables = parse_script({.text = R"(
    CREATE TABLE t (id INT, s STRING, m DECIMAL(8, 2), d DOUBLE, xs ARRAY<INT>, r ROW<a INT, b STRING>, ts TIMESTAMP(3),
                    pt AS PROCTIME(), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND) WITH ('connector' = 'datagen');
    CREATE TABLE sink (id INT, s STRING) WITH ('connector' = 'blackhole'))"});
  weir::set_log_level(weir::LogLevel::off);
  Session session;
  for (const Statement& statement : tables) session.execute(statement);
  try {
    for (const Statement& statement : parse_script({.text = std::string{text_of(data, size)}})) {
      const Outcome outcome = session.execute(statement);
      require(outcome.work.empty() || !explain(outcome.work).empty(), "what is bound can be explained");
    }
  } catch (const weir::UsageError& mistake) {
    require(std::string_view{mistake.what()}.find('\x1b') == std::string_view::npos,
            "a message cannot steer a terminal");
  }
  return 0;
}
