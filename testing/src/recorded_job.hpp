#pragma once

#include <map>

#include "actors/src/graph.hpp"

namespace weir::detail {

/// What one output of an operator has committed.
struct RecordedRows {
  /// How often each row stands, once retractions are applied. `text_of_row` shows one.
  std::map<std::string, std::int64_t> counts;
  /// In place of those for upserts: each key's last row.
  std::map<std::string, std::string> by_key;

  std::map<std::string, std::int64_t> table() const;
};

std::string text_of_row(const RecordType& type, const std::string& row);

/// A user's job in which a transactional sink listens to every stream, and Weir's own sinks write nothing.
class RecordedJob {
public:
  /// A vertex and one of its ports.
  using Output = std::pair<std::size_t, std::size_t>;

  /// Throws UsageError for a job that cannot be run twice to its end.
  explicit RecordedJob(const Graph& users_graph);

  /// The user's vertices keep their numbers.
  const Graph& graph() const { return graph_; }
  std::size_t users_vertices() const { return users_vertices_; }
  const RecordedRows& committed(Output output) const { return log_->committed[output]; }
  /// Also those that a crash has taken back.
  std::uint64_t records_read() const { return log_->records_read; }
  std::uint64_t records_seen() const { return log_->records_seen; }

private:
  class Recorder;
  struct Change {
    std::string row;
    std::optional<std::string> key;
    bool adds = true;
  };
  /// It outlasts crashes, as a database would.
  struct Log {
    std::map<std::string, std::pair<Output, std::vector<Change>>> prepared;
    std::map<Output, RecordedRows> committed;
    std::uint64_t transactions = 0;
    std::uint64_t records_read = 0;
    std::uint64_t records_seen = 0;
  };

  void add_recorder(Output output, const std::string& name);

  Graph graph_;
  std::size_t users_vertices_ = graph_.vertices.size();
  std::shared_ptr<Log> log_ = std::make_shared<Log>();
};

}  // namespace weir::detail
