#pragma once

#include "weir/detail/route.hpp"
#include "weir/detail/router.hpp"

namespace weir::detail {

struct Graph;
struct Vertex;

/// The part of a stream that does not depend on its record type: the graph, and the outputs in it that make the stream.
class Cursor {
public:
  Cursor(std::shared_ptr<Graph> graph, std::vector<Origin> origins);
  // Not inline, so that a job's own code does not compile them.
  Cursor(const Cursor& other);
  Cursor& operator=(const Cursor& other);
  ~Cursor();

  /// Adds `vertex`, with whatever inputs it has, and returns its first output.
  static Cursor add(const std::shared_ptr<Graph>& graph, Vertex vertex);

  /// Makes this stream the `input`th input of `vertex`.
  void feed(Vertex& vertex, std::size_t input = 0,
            const std::shared_ptr<const Partitioner>& partitioner = nullptr) const;
  /// Adds a vertex that this stream feeds, and whose output has timestamps if this stream has.
  Cursor then(Vertex vertex, const std::shared_ptr<const Partitioner>& partitioner = nullptr) const;

  Cursor merged(const Cursor& other) const;
  Cursor routed(Route route) const;
  /// Another output of the same operator.
  Cursor port(std::size_t index) const;
  Cursor rejected_by_sink() const;
  Cursor side_port(std::string_view name, const RecordType& type) const;

  bool carries_retractions() const;
  /// Also true behind a filter, which may or may not have removed them.
  bool may_carry_retractions() const;
  bool timed() const;
  /// Throws UsageError if the stream has no timestamps. `what` is the operator that needs them.
  void require_timestamps(std::string_view what) const;
  void require_same_job(const Cursor& other) const;

  void set_name(std::string name) const;
  void set_parallelism(std::uint32_t parallelism) const;
  void set_owner(std::vector<std::string> owner) const;
  /// For a source. Throws UsageError if it has no end.
  void set_read_first() const;
  void describe(const std::string& meaning) const;
  /// The operator that makes this stream. Throws UsageError for a union.
  Vertex& producer() const;

private:
  bool is_history_then_live() const;

  std::shared_ptr<Graph> graph_;
  std::vector<Origin> origins_;
};

/// Lets Weir's own classes reach what users should not.
struct Access {
  template <class S>
  static const Cursor& cursor(const S& stream) {
    return stream.cursor_;
  }
  template <class J>
  static const std::shared_ptr<Graph>& graph(const J& job) {
    return job.graph_;
  }
};

}  // namespace weir::detail
