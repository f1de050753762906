#include "recorded_job.hpp"

#include <fmt/format.h>

#include <set>

#include "actors/src/plan.hpp"
#include "core/src/column_batch.hpp"
#include "formats/src/format.hpp"
#include "operators/src/sink_operator.hpp"

namespace weir::detail {

std::map<std::string, std::int64_t> RecordedRows::table() const {
  auto all = counts;
  std::erase_if(all, [](const auto& entry) { return entry.second == 0; });
  for (const auto& [key, row] : by_key) ++all[row];
  return all;
}

std::string text_of_row(const RecordType& type, const std::string& row) {
  if (type.info == nullptr) return type.schema ? row : "a record with no description";
  const BatchPtr batch = type.make_batch();
  batch->decode(row);
  std::string text;
  make_encoder(Format::json, type)->encode_message(*batch, 0, text);
  return text;
}

class RecordedJob::Recorder final : public AnySink {
public:
  Recorder(std::shared_ptr<Log> log, Output output, const Vertex& vertex)
      : log_{std::move(log)},
        output_{std::move(output)},
        type_{vertex.ports[output_.second].type},
        follows_source_{vertex.inputs.empty()},
        upsert_key_{vertex.kind == "upsert" ? vertex.inputs[0].partitioner : nullptr} {}

  void write_batch(Batch& batch, std::size_t from, std::size_t to) override {
    log_->records_seen += to - from;
    if (follows_source_) log_->records_read += to - from;
    for (; from < to; ++from) changes_.push_back(change_of(batch, from));
  }

  std::string prepare(CheckpointId /*id*/) override {
    if (changes_.empty()) return {};
    std::string name = std::to_string(++log_->transactions);
    log_->prepared[name] = {output_, std::exchange(changes_, {})};
    return name;
  }

  void commit(std::string_view transaction) override {
    const auto prepared = log_->prepared.extract(std::string{transaction});
    if (!prepared) return;
    RecordedRows& rows = log_->committed[prepared.mapped().first];
    for (Change& change : prepared.mapped().second) {
      if (!change.key) rows.counts[std::move(change.row)] += change.adds ? 1 : -1;
      else if (change.adds) rows.by_key[*change.key] = std::move(change.row);
      else rows.by_key.erase(*change.key);
    }
  }

private:
  Change change_of(Batch& batch, std::size_t index) {
    Change change;
    one_->clear();
    one_->copy_from(batch, index, index + 1);
    one_->times()[0] = 0;
    if (type_.schema) {
      const RowKind kind = std::exchange(as_columns(*one_).kinds()[0], RowKind::insert);
      change.adds = kind == RowKind::insert || kind == RowKind::update_after;
      encoder_->encode_message(*one_, 0, change.row);
      if (upsert_key_) change.key = upsert_key_->key_text(*one_, 0);
    } else if (type_.encodable()) {
      one_->encode(change.row, Tags::omit);
    }
    return change;
  }

  std::shared_ptr<Log> log_;
  Output output_;
  RecordType type_;
  bool follows_source_;
  std::shared_ptr<const Partitioner> upsert_key_;
  BatchPtr one_ = type_.make_batch();
  std::unique_ptr<Encoder> encoder_ = type_.schema ? make_encoder(Format::json, type_) : nullptr;
  std::vector<Change> changes_;
};

RecordedJob::RecordedJob(const Graph& users_graph) : graph_{users_graph} {
  const auto names = check_and_name(users_graph);
  std::set<Output> streams;
  for (std::size_t index = 0; index < names.size(); ++index) {
    Vertex& vertex = graph_.vertices[index];
    if (vertex.source && (vertex.source()->traits().discovery || !vertex.source()->traits().replayable)) {
      throw UsageError{
          fmt::format("a simulation reads its input many times, to the end, and {} does not allow that. "
                      "Give it files that are not followed, or records.",
                      quote(names[index]))};
    }
    if ((vertex.kind == "sink" && !vertex.users_sink) || vertex.commits_for_sink)
      vertex.make = [](OperatorContext& context) { return std::make_unique<Operator>(context); };
    for (const Edge& edge : vertex.inputs) streams.emplace(edge.from.vertex, edge.from.port);
  }
  for (const Output& output : streams)
    add_recorder(output, fmt::format("recording {} of {}", output.second, names[output.first]));
}

void RecordedJob::add_recorder(Output output, const std::string& name) {
  Vertex recorder{.kind = "sink", .name = name, .signature = "sink", .order = {OrderNeed::nothing}};
  recorder.inputs = {{Origin{output.first, output.second}}};
  recorder.make = [log = log_, output, vertex = graph_.vertices[output.first]](OperatorContext& context) {
    return std::make_unique<SinkOperator>(context, std::make_unique<Recorder>(log, output, vertex));
  };
  graph_.vertices.push_back(std::move(recorder));
}

}  // namespace weir::detail
