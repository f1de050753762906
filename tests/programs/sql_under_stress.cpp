// Runs a script as `weir sql --file SCRIPT --format changelog` does, but on the harness: after every row of every
// source it takes a checkpoint, crashes, and restores at another parallelism, and it evicts all state after every step.
#include <fstream>
#include <iostream>
#include <weir/harness.hpp>

#include "actors/src/graph.hpp"
#include "connectors/files/src/custom_formats.hpp"
#include "query/src/formats/json_rows.hpp"
#include "query/src/jobs/graph_builder.hpp"
#include "query/src/session/session.hpp"
#include "query/src/syntax/parser.hpp"

namespace {

using namespace weir;
using namespace weir::detail;

/// Reads a row only when the gate is open, and shuts it.
class GatedReader final : public AnyReader {
public:
  GatedReader(std::unique_ptr<AnyReader> reader, bool& open) : reader_{std::move(reader)}, open_{open} {}

  std::string position() const override { return reader_->position(); }
  ReadStatus read_records(ReadCall& call) override {
    if (!std::exchange(open_, false)) return ReadStatus::more;
    call.limit = 1;
    return reader_->read_records(call);
  }

private:
  std::unique_ptr<AnyReader> reader_;
  bool& open_;
};

class GatedSource final : public AnySource {
public:
  GatedSource(std::unique_ptr<AnySource> source, bool& open) : source_{std::move(source)}, open_{open} {}

  Traits traits() const override { return source_->traits(); }
  std::vector<std::string> splits(const SplitRequest& request) override { return source_->splits(request); }
  void start(InstanceContext& context) override { source_->start(context); }
  SourceExtension* runtime_extension() override { return source_->runtime_extension(); }
  std::unique_ptr<AnyReader> open_reader(const std::string& split, const std::string& position) override {
    return std::make_unique<GatedReader>(source_->open_reader(split, position), open_);
  }

private:
  std::unique_ptr<AnySource> source_;
  bool& open_;
};

void run_script(const std::string& path) {
  std::ifstream file{path};
  query::Session session;
  std::vector<query::Work> job;
  for (const auto& statement : query::parse_script({path, {std::istreambuf_iterator{file}, {}}}))
    std::ranges::move(session.execute(statement).work, std::back_inserter(job));

  std::deque<bool> gates;
  Harness harness{{.cramped = true}};
  harness.set_clock(timestamp(system_clock().wall()));
  const auto& graph = Access::graph(harness.job());
  query::GraphBuilder{graph, {}}.add(job, [](const query::Flow& rows) {
    const auto sink = print_in_own_format(
        [](const RecordType& type) { return query::line_encoder(query::changelog_writer(*type.schema)); });
    query::write_to(rows.merged(), sink, record_type(rows.schema)).set_parallelism(1);
  });
  for (Vertex& vertex : graph->vertices) {
    if (vertex.source)
      vertex.source = [make = vertex.source, &open = gates.emplace_back()] {
        return std::make_unique<GatedSource>(make(), open);
      };
  }
  for (std::uint32_t round = 0; round == 0 || std::ranges::count(gates, false) > 0; ++round) {
    std::ranges::fill(gates, true);
    harness.advance_clock(Duration{100});
    harness.crash_and_restore(round % 3 + 1);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 4) throw UsageError{"usage: sql_under_stress sql --file SCRIPT"};
    run_script(argv[3]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
