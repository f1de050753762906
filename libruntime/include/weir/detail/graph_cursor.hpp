#pragma once

#include "weir/detail/graph.hpp"

namespace weir::detail {

/// The part of a stream that does not depend on its record type: the graph, and the outputs in it that make the stream.
class Cursor {
public:
  Cursor(std::shared_ptr<Graph> graph, std::vector<Origin> origins)
      : graph_{std::move(graph)}, origins_{std::move(origins)} {}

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
  Cursor side_port(PortSpec spec) const;

  bool timed() const;
  /// Throws UsageError if the stream has no timestamps. `what` is the operator that needs them.
  void require_timestamps(std::string_view what) const;
  void require_same_job(const Cursor& other) const;

  void set_name(std::string name) const;
  void set_parallelism(std::uint32_t parallelism) const;
  void describe(const std::string& meaning) const { producer().signature += "; " + meaning; }

private:
  Vertex& producer() const;

  std::shared_ptr<Graph> graph_;
  std::vector<Origin> origins_;
};

/// A vertex of `kind` with one output of `Out`, whose instances are made as `Op{context, arguments...}`.
template <class Op, class Out, class... Arguments>
Vertex vertex_for(const char* kind, Arguments... arguments) {
  Vertex vertex{.kind = kind, .signature = kind};
  vertex.ports.push_back({"results", record_type<Out>()});
  vertex.make = [... arguments = std::move(arguments)](OperatorContext& context) -> std::unique_ptr<Operator> {
    return std::make_unique<Op>(context, arguments...);
  };
  return vertex;
}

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

/// The settings that every operator has. Each returns the stream again, for chaining.
template <class Self>
class Settings {
public:
  /// Names the operator that made this stream, in metrics and errors. The name also ties it to its saved state.
  Self name(std::string name) const {
    Access::cursor(self()).set_name(std::move(name));
    return self();
  }

  /// Its number of instances, whatever the job's.
  Self parallelism(std::uint32_t instances) const {
    Access::cursor(self()).set_parallelism(instances);
    return self();
  }

  /// Says what its state means, beyond the types that Weir can see: which column is the key, say.
  /// State that was saved under another description is refused.
  Self describe(const std::string& meaning) const {
    Access::cursor(self()).describe(meaning);
    return self();
  }

private:
  const Self& self() const { return static_cast<const Self&>(*this); }
};

}  // namespace weir::detail
