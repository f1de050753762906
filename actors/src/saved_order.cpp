#include "saved_order.hpp"

#include "core/src/migration.hpp"
#include "wiring.hpp"

namespace weir::detail {
namespace {

const RecordType& type_on(const Graph& graph, const Edge& edge) {
  return graph.vertices[edge.from.vertex].ports[edge.from.port].type;
}

std::string saved_type_of(const RecordType& type) {
  return type.info != nullptr ? saved_shape_of(*type.info) : type.text();
}

/// Lanes that only grow.
class AllLanes final : public Lanes {
public:
  AllLanes(const RecordType& type, std::size_t count) {
    for (std::size_t lane = 0; lane < count; ++lane) lanes.push_back({type.make_batch()});
  }

  void make_room(std::size_t index) override {
    Lane& lane = lanes[index];
    lane.batch->reserve(2 * lane.batch->size() + 1);
    lane.room = lane.batch->capacity();
  }
};

/// An upgrade may have added or removed edges. Any of the same input will do.
std::size_t edge_for(const Vertex& vertex, const SavedRecords& saved) {
  if (saved.edge < vertex.inputs.size() && vertex.inputs[saved.edge].input == saved.input) return saved.edge;
  const auto found = std::ranges::find(vertex.inputs, std::size_t{saved.input}, &Edge::input);
  if (found == vertex.inputs.end())
    throw Error{
        "records wait for their turn on an input that it no longer has. Run the old job to its end with --until-end, "
        "or start from an earlier savepoint with --restore."};
  return static_cast<std::size_t>(found - vertex.inputs.begin());
}

BatchPtr decode_records(const SavedRecords& saved, const RecordType& type, bool may_drop_state) {
  BatchPtr batch = type.make_batch();
  if (saved.type == saved_type_of(type)) {
    batch->decode(saved.batch);
  } else if (type.info != nullptr) {
    const Migration migration{saved.type, *type.info, "a record that waits for its turn",
                              may_drop_state ? LostFields::drop : LostFields::refuse};
    batch->decode(migrate_batch(saved.batch, migration));
  } else if (!may_drop_state) {
    throw Error{"rows that wait for their turn were saved as " + printable(saved.type) + ", and are now " +
                printable(type.text()) + ". Change that back, or pass --allow-dropped-state to discard them."};
  }
  return batch;
}

}  // namespace

void copy_whole(Batch& out, Batch& source, std::size_t from, std::size_t to) {
  const std::size_t at = out.size();
  out.copy_from(source, from, to);
  std::copy(source.tags() + from, source.tags() + to, out.tags() + at);
  out.copy_places(at, source, from, to);
}

std::vector<SavedRecords> save_records(const Vertex& vertex, const Graph& graph, const Sorter& sorter) {
  std::vector<SavedRecords> saved;
  for (std::uint32_t edge = 0; edge < vertex.inputs.size(); ++edge) {
    const RecordType& type = type_on(graph, vertex.inputs[edge]);
    const BatchPtr all = type.make_batch();
    for (const Sorter::Run& run : sorter.runs()) {
      if (run.edge == edge) copy_whole(*all, *run.batch, run.from, run.to);
    }
    if (all->empty()) continue;
    if (!type.encodable())
      throw Error{"the records that wait for their turn cannot be saved. Describe their type with WEIR_RECORD."};
    saved.push_back({edge, static_cast<std::uint32_t>(vertex.inputs[edge].input), saved_type_of(type)});
    all->encode(saved.back().batch, Tags::omit);
  }
  return saved;
}

void restore_records(const Vertex& vertex, const Graph& graph, const OperatorContext& context,
                     const std::vector<SavedOrder>& formers, Sorter& sorter) {
  const bool rescaled = context.state.rescaled();
  for (const SavedOrder& former : formers) {
    if (!rescaled && former.instance != context.instance) continue;
    for (const SavedRecords& saved : former.records) {
      const std::size_t index = edge_for(vertex, saved);
      const Edge& edge = vertex.inputs[index];
      // Each former instance has a copy of what was broadcast. Any other record without a key needs one taker.
      const bool is_copy = edge.from.route == Route::broadcast && former.instance > 0;
      const bool is_taken = edge.from.route != Route::broadcast && !edge.partitioner && context.instance > 0;
      if (rescaled && (is_copy || is_taken)) continue;
      const RecordType& type = type_on(graph, edge);
      std::shared_ptr<Batch> batch = decode_records(saved, type, context.state.may_drop_state());
      if (edge.partitioner) {
        AllLanes dealt{type, context.parallelism};
        edge.partitioner->scatter(*batch, 0, batch->size(), min_time, dealt, /*move=*/true);
        batch = std::move(dealt.lanes[context.instance].batch);
      }
      sorter.add(batch, index, 0, batch->size());
    }
  }
}

}  // namespace weir::detail
