#include "failed_records.hpp"

#include "core/src/function_error.hpp"
#include "formats/src/format.hpp"
#include "weir/detail/vertices.hpp"
#include "weir/files.hpp"

namespace weir::detail {
namespace {

/// Gives an operator one record at a time, and sets aside each on which it throws. The last port takes those.
class SettingAside final : public Operator {
public:
  SettingAside(OperatorContext& context, std::unique_ptr<Operator> inner, const std::vector<RecordType>& inputs)
      : Operator{context}, inner_{std::move(inner)}, sizes_(context.ports.size()) {
    for (const RecordType& type : inputs)
      inputs_.push_back({type.make_batch(), type.encodable() ? make_encoder(Format::json, type) : nullptr});
    forwards_watermarks_ = inner_->forwards_watermarks();
  }

  std::size_t process(std::size_t input, Batch& batch, std::size_t from, std::size_t to) override {
    do {
      process_one(input, batch, from);
      ++from;
    } while (from < to && !unfinished_ && !context_.ports[0].full());
    return from;
  }

  void start() override {
    inner_->start();
    unfinished_ = inner_->unfinished();
  }
  void resume(std::size_t limit) override {
    inner_->resume(limit);
    unfinished_ = inner_->unfinished();
  }
  bool fire(std::size_t limit) override { return inner_->fire(limit); }
  Nanos next_tick() override { return inner_->next_tick(); }
  void tick(std::size_t limit) override { inner_->tick(limit); }
  void before_snapshot(CheckpointId id) override { inner_->before_snapshot(id); }
  void report() override { inner_->report(); }

private:
  struct Kept {
    /// The record in hand, which the operator may move from.
    BatchPtr copy;
    std::unique_ptr<Encoder> encoder;
  };

  void process_one(std::size_t input, Batch& batch, std::size_t index) {
    Kept& kept = inputs_[input];
    kept.copy->clear();
    kept.copy->copy_from(batch, index, index + 1);
    for (std::size_t port = 0; port < sizes_.size(); ++port) sizes_[port] = context_.ports[port].batch->size();
    try {
      inner_->process(input, batch, index, index + 1);
    } catch (const FunctionError& error) {
      set_aside(kept, error.what());
    } catch (const Error&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      set_aside(kept, error.what());
    }
    unfinished_ = inner_->unfinished();
  }

  void set_aside(const Kept& kept, const char* cause) {
    for (std::size_t port = 0; port < sizes_.size(); ++port) context_.ports[port].batch->truncate(sizes_[port]);
    BadRecord failed{context_.name, cause, {}};
    if (kept.encoder) kept.encoder->encode_message(*kept.copy, 0, failed.text);
    context_.reject(context_.ports.back(), std::move(failed));
  }

  std::unique_ptr<Operator> inner_;
  std::vector<Kept> inputs_;
  /// Of the ports, before the record in hand.
  std::vector<std::size_t> sizes_;
};

/// These call a function for each record, and have nothing of their own half changed if it throws.
bool calls_functions(const Vertex& vertex) {
  constexpr std::array kinds{"map", "filter", "flat_map", "process", "fields", "select"};
  return std::ranges::count(kinds, vertex.kind) > 0;
}

}  // namespace

Graph with_failed_output(const Graph& job, const std::string& folder) {
  if (folder.empty()) return job;
  const auto graph = std::make_shared<Graph>(job);
  std::vector<Origin> failed;
  for (std::size_t index = 0; index < job.vertices.size(); ++index) {
    Vertex& vertex = graph->vertices[index];
    if (!calls_functions(vertex)) continue;
    std::vector<RecordType> inputs;
    for (const Edge& edge : vertex.inputs) {
      inputs.resize(std::max(inputs.size(), edge.input + 1));
      inputs[edge.input] = job.vertices[edge.from.vertex].ports[edge.from.port].type;
    }
    vertex.make = [make = std::move(vertex.make), inputs](OperatorContext& context) {
      return std::make_unique<SettingAside>(context, make(context), inputs);
    };
    failed.push_back({index, vertex.ports.size()});
    vertex.ports.push_back({"rejected", record_type<BadRecord>()});
  }
  if (failed.empty()) return job;
  const Cursor sink =
      add_sink({graph, failed}, /*blocking=*/true, directory(folder).for_type(record_type<BadRecord>()));
  sink.set_name("failed records");
  sink.set_parallelism(1);
  return *graph;
}

}  // namespace weir::detail
