#include "graph_builder.hpp"

#include <fmt/format.h>

#include "actors/src/graph.hpp"
#include "connectors/files/src/lake_spec.hpp"
#include "nested_fields.hpp"
#include "operators/src/column_partitioner.hpp"
#include "query/src/expressions/evaluator.hpp"
#include "query/src/formats/json_rows.hpp"
#include "query/src/plan/fuse_windows.hpp"
#include "step_names.hpp"
#include "step_order.hpp"
#include "table_time.hpp"
#include "weir/detail/vertices.hpp"

namespace weir::detail::query {
namespace {

bool asks_for_watermark(const Expr& value) { return value->variation == Expression::Variation::watermark; }

bool needs_all_watermarks(const Relation& relation) {
  if (const auto* calc = relation.as<Calc>())
    return asks_for_watermark(calc->filter) || std::ranges::any_of(calc->values, asks_for_watermark);
  const auto* over = relation.as<Over>();
  return over != nullptr && over->preceding && !over->by_rows;
}

bool changes_nothing(const Relation& relation) {
  const Calc& calc = *relation.as<Calc>();
  return conjuncts_of(calc.filter).empty() && std::ranges::equal(calc.values, relation.inputs[0]->all_columns(), same);
}

/// Whether each row of a key that is taken back is followed by the key's new one, unless the key is deleted.
bool has_paired_updates(const Relation& relation) {
  if (const auto* calc = relation.as<Calc>())
    return conjuncts_of(calc->filter).empty() && has_paired_updates(*relation.inputs[0]);
  return relation.as<Scan>() == nullptr;
}

Duration overlap_of_windows(const Relation& rows) {
  for (const Attribute& column : rows.columns) {
    const WindowShape* const shape = column.window.get();
    if (shape != nullptr && (shape->kind == WindowShape::Kind::hop || shape->kind == WindowShape::Kind::cumulate))
      return Duration{std::max<Millis>(shape->size - shape->step, 0)};
  }
  return Duration::zero();
}

Vertex vertex_for(const char* kind, const SchemaPtr& schema, const StepSetup& setup, MakeStep make) {
  Vertex vertex{.kind = kind, .signature = kind, .ports = {{"results", record_type(schema)}}};
  vertex.order = order_of_step(setup);
  vertex.make = [setup, make](OperatorContext& context) { return make(context, setup); };
  return vertex;
}

std::unique_ptr<Encoder> late_row_encoder(const RecordType& type) {
  return line_encoder(json_row_writer(*type.schema));
}

class IgnoredRows final : public AnySink {
public:
  std::string built_in_kind() const override { return "ignored rows"; }

  void write_batch(Batch& batch, std::size_t from, std::size_t) override {
    if (std::exchange(warned_, true)) return;
    const BadRecord& bad = values_of<BadRecord>(batch)[from];
    log(LogLevel::warning, fmt::format("{}: {}. As in Flink, such rows are skipped. They are counted as rejected, and "
                                       "--bad-output DIR keeps them.",
                                       printable(bad.where), bad.cause));
  }

private:
  bool warned_ = false;
};

}  // namespace

Cursor Flow::merged() const {
  Cursor all = parts.front();
  for (const Cursor& part : std::span{parts}.subspan(1)) all = all.merged(part);
  return all;
}

std::string GraphBuilder::free_name(const std::string& wanted) const {
  std::string name = wanted;
  for (int number = 2; std::ranges::count(graph_->vertices, name, &Vertex::name) > 0; ++number)
    name = fmt::format("{} #{}", wanted, number);
  return name;
}

void GraphBuilder::add(std::vector<Work> job, FunctionRef<void(const Flow&)> take_result) {
  std::vector<Rel> relations;
  for (const Work& work : job) {
    const bool takes_changes = work.sink ? work.sink->takes != ChangeMode::inserts : !work.only_final;
    const bool needs_final_table = work.only_final && work.relation->updating && !takes_changes;
    relations.push_back(needs_final_table ? make_sorting(work.relation, {}, {}) : work.relation);
    for_each_step(work.relation, [&](const Rel& step) {
      needs_all_watermarks_ = needs_all_watermarks_ || needs_all_watermarks(*step);
    });
    for (const std::string& warning : growth_warnings(work)) warn_once(warning);
  }
  relations = prune(relations, /*keep_late_rows=*/!side_outputs_.late.empty());
  prune_nested_fields(relations, job);
  const std::size_t first_added = graph_->vertices.size();
  for (std::size_t i = 0; i < job.size(); ++i) {
    work_ = &job[i];
    lowered_.clear();
    Flow rows = lower(relations[i]);
    rows.schema = schema_of(*job[i].relation);
    if (job[i].sink) write(relations[i], rows);
    else take_result(rows);
  }
  for (Vertex& vertex : std::span{graph_->vertices}.subspan(first_added))
    vertex.language = vertex.language.value_or(Language::sql);
}

const Flow& GraphBuilder::lower(const Rel& relation) {
  if (relation->as<Grouping>() == nullptr) return lower_as_it_is(relation);
  if (const Rel sessions = as_session_grouping(*relation)) return lower(sessions);
  // Late rows are kept whole, so they cannot travel as partials.
  const Rel merging = side_outputs_.late.empty() ? with_partial_grouping(*relation) : nullptr;
  return merging ? lower_as_it_is(merging, relation) : lower_as_it_is(relation);
}

const Flow& GraphBuilder::lower_as_it_is(const Rel& relation, const Rel& written) {
  std::vector<const Flow*> inputs;
  // A join lowers its inputs itself, with their keys.
  const bool joins = relation->as<Joining>() != nullptr;
  for (const Rel& input : joins ? std::vector<Rel>{} : relation->inputs) inputs.push_back(&lower(input));
  for (const Lowered& earlier : lowered_) {
    if (earlier.inputs == inputs &&
        (joins ? same_plan(*earlier.relation, *relation) : same_step(*earlier.relation, *relation)))
      return earlier.flow;
  }
  Flow flow = lower_step(relation, inputs, written ? written : relation);
  return lowered_.emplace_back(Lowered{relation, inputs, std::move(flow)}).flow;
}

/// A step that passes on an event time does not wait, since what follows may need each version in its time.
bool GraphBuilder::may_wait_for_end(const Relation& relation) const {
  const bool passes_on_time = std::ranges::count(relation.columns, Attribute::Role::event_time, &Attribute::role) > 0;
  return work_->only_final && relation.updating && (!passes_on_time || work_->settings.batch);
}

Flow GraphBuilder::lower_step(const Rel& relation, std::span<const Flow* const> inputs, const Rel& written) {
  if (relation->as<Scan>() != nullptr) return lower_scan(*relation);
  if (relation->as<Constants>() != nullptr) return lower_constants(*relation);
  if (relation->as<Joining>() != nullptr) return lower_join(relation);
  const Flow& input = *inputs[0];
  if (relation->as<Union>() != nullptr) {
    Flow all{.schema = schema_of(*relation)};
    for (const Flow* each : inputs) {
      all.parts.insert(all.parts.end(), each->parts.begin(), each->parts.end());
      all.updating = all.updating || each->updating;
    }
    return all;
  }
  if (relation->as<Calc>() != nullptr)
    return changes_nothing(*relation) ? Flow{input.parts, schema_of(*relation), input.updating}
                                      : add_to_each_part(relation, input, "select", calc_operator);
  if (relation->as<ClockTime>() != nullptr) return add_to_each_part(relation, input, "clock", clock_operator);
  if (relation->as<PartialGrouping>() != nullptr)
    return add_to_each_part(relation, input, "partial", partial_grouping_operator);
  if (relation->as<Unnesting>() != nullptr) return add_to_each_part(relation, input, "unnest", unnesting_operator);

  const auto keyed = [&](const Columns& key, const char* kind, MakeStep make, bool at_end) {
    return add_keyed({.relation = relation, .keys = {key}, .at_end = at_end}, inputs, kind, make, meaning_of(*written),
                     written);
  };
  if (const auto* step = relation->as<Windowing>()) {
    const bool sessions = step->shape->kind == WindowShape::Kind::session;
    return sessions ? keyed(step->partition, "sessions", session_operator, false)
                    : add_to_each_part(relation, input, "windows", windowing_operator);
  }
  if (const auto* step = relation->as<SessionGrouping>())
    return keyed(step->windows.partition, "aggregate", session_grouping_operator, false);
  if (const auto* step = relation->as<Grouping>())
    return keyed(state_key_of(*relation), "aggregate", grouping_operator,
                 !step->window_end && may_wait_for_end(*relation));
  if (const auto* step = relation->as<Ranking>())
    return keyed(step->partition, "rank", ranking_operator, may_wait_for_end(*relation));
  if (const auto* step = relation->as<Matching>()) return keyed(step->partition, "match", matching_operator, false);
  if (const auto* step = relation->as<Normalizing>()) return keyed(step->key, "latest", normalizing_operator, false);
  if (const auto* step = relation->as<Sorting>())
    return keyed({}, "sort", sorting_operator, !follows_time(*relation->inputs[0], step->order));

  const Over& over = *relation->as<Over>();
  const bool in_time = follows_time(*relation->inputs[0], over.order);
  if (!in_time && !work_->ends) {
    throw Mistake{relation->place,
                  "on input with no end, OVER needs rows that are only added, in ascending order of a time attribute. "
                  "ROW_NUMBER may have any order if its result has an upper bound, as in WHERE place <= 10."};
  }
  const Flow* const timed = in_time ? &lower(on_the_clock(relation->inputs[0], over.order[0].column)) : &input;
  return add_keyed({.relation = relation, .keys = {over.partition}, .at_end = !in_time}, {&timed, 1}, "over",
                   over_operator, meaning_of(*relation));
}

Flow GraphBuilder::lower_scan(const Relation& relation) {
  const Scan& scan = *relation.as<Scan>();
  if (const auto known = scans_.find(scan.table); known != scans_.end()) return known->second;
  const Connector& connector = *work_->inputs.at(scan.table.get());
  const SchemaPtr schema = connector.read_schema(scan.fields);
  Flow flow{.schema = schema, .updating = relation.updating};
  TimeRules time;
  if (scan.table->event_time) {
    time = time_rules_of(scan, !connector.has_watermarks ? Watermarks::none
                               : needs_all_watermarks_   ? Watermarks::all
                                                         : Watermarks::telling);
    time.idle = connector.idle_timeout ? connector.idle_timeout : work_->settings.idle_timeout;
    if (time.idle == Duration::zero()) time.idle.reset();
  }
  const auto stream = connector.stream(scan.fields, needs_all_watermarks_);
  if (stream) flow.parts.push_back(*stream);
  for (const BuiltInSource& source : stream ? std::vector<BuiltInSource>{} : connector.sources(scan.fields)) {
    const std::string name = free_name(scan.table->name.text + scan_suffix_);
    const Cursor& rows = flow.parts.emplace_back(
        add_source(graph_, record_type(schema), time, [source] { return std::make_unique<BuiltInSource>(source); }));
    rows.set_name(name);
    const bool declared = !scan.table->options.empty();
    Vertex& vertex = graph_->vertices.back();
    vertex.caption = caption_of_source(relation, declared);
    if (!declared)
      vertex.language = graph_->language == Language::python ? Language::python_table : Language::table_flag;
    set_bad_rows_aside(rows.port(1), name, connector.ignores_bad_rows);
  }
  // Keys hash by their types, so those must be just the planned ones.
  if (*schema != *schema_of(relation)) {
    const Rel read = std::make_shared<const Relation>(relation);
    flow = add_to_each_part(finish_relation({Calc{truth(true), read->all_columns()}, {read}, read->columns}), flow,
                            "select", calc_operator);
  }
  return scans_[scan.table] = flow;
}

Flow GraphBuilder::lower_constants(const Relation& relation) {
  const std::vector<Exprs>& all = relation.as<Constants>()->rows;
  const BuiltInSource source =
      counted_source(all.size(), 0, [all](std::uint64_t number, OperatorContext& context, ColumnBatch& rows) {
        for (std::size_t i = 0; i < all[number].size(); ++i)
          Evaluator{all[number][i], &context}.append_to(rows.column(i), {}, Rows::between(0, 1));
        rows.finish_row();
      });
  const SchemaPtr schema = schema_of(relation);
  const Cursor rows =
      add_source(graph_, record_type(schema), {}, [source] { return std::make_unique<BuiltInSource>(source); });
  rows.set_name(free_name(work_->target + ": VALUES"));
  for (const Exprs& row : all) note_obstacle(rows.producer().order, row);
  return {{rows}, schema};
}

Flow GraphBuilder::lower_join(const Rel& relation) {
  const Joining& join = *relation->as<Joining>();
  StepSetup setup{.relation = relation};
  std::vector<const Flow*> inputs;
  for (std::size_t side = 0; side < 2; ++side) {
    Rel input = relation->inputs[side];
    // Only whether a row is there matters, so its copies need not each meet the other side.
    const auto is_nested = [](const Attribute& column) { return column.type.is_nested(); };
    if (side == 1 && join.gives_only_left() && join.kind == Joining::Kind::regular && work_->settings.ttl == 0 &&
        std::ranges::none_of(input->columns, is_nested))
      input = make_grouping(input, {first_columns(input->width())}, relation->place);
    Exprs keys;
    for (const Expr& key : join.keys[side])
      keys.push_back(renumber(key, [&](std::size_t column) { return column - side * relation->inputs[0]->width(); }));
    const auto [keyed, columns] = with_columns(input, keys);
    const bool timed = join.kind == Joining::Kind::interval;
    setup.keys.push_back(columns);
    if (side == 1 && join.kind == Joining::Kind::lookup) return lower_table_join(setup, *inputs[0], keyed);
    inputs.push_back(&lower(timed ? on_the_clock(keyed, join.times[side]) : keyed));
    if (join.kind == Joining::Kind::lookup && !is_read_whole(*relation))
      return lower_lookup(relation, *inputs[0], columns);
  }
  const MakeStep make = join.kind == Joining::Kind::regular    ? regular_join_operator
                        : join.kind == Joining::Kind::temporal ? temporal_join_operator
                                                               : interval_join_operator;
  return add_keyed(setup, inputs, "join", make, meaning_of(*relation));
}

bool GraphBuilder::is_read_whole(const Relation& lookup) const {
  const Connector& table = *work_->inputs.at(as_one_calc(lookup.inputs[1]).first->as<Scan>()->table.get());
  return !table.answers_lookups && table.ends && table.gives == ChangeMode::inserts;
}

/// The table gets a source of its own. One that others read too would not be a stream for them, nor be read again for a
/// join that an upgrade adds.
Flow GraphBuilder::lower_table_join(const StepSetup& setup, const Flow& left, const Rel& table) {
  const std::string meaning = meaning_of(*setup.relation);
  const std::size_t first_added = graph_->vertices.size();
  GraphBuilder apart{graph_, side_outputs_};
  apart.work_ = work_;
  apart.scan_suffix_ = " for " + work_->target + ": " + meaning;
  const std::array inputs{&left, &apart.lower(table)};
  for (Vertex& vertex : std::span{graph_->vertices}.subspan(first_added))
    vertex.read_first = static_cast<bool>(vertex.source);
  Flow joined = add_keyed(setup, inputs, "join", table_join_operator, meaning);
  joined.parts[0].producer().timed = left.merged().timed();
  return joined;
}

Flow GraphBuilder::lower_lookup(const Rel& relation, const Flow& left, const Columns& keys) {
  const auto [stored, calc] = as_one_calc(relation->inputs[1]);
  const Scan& scan = *stored->as<Scan>();
  Columns key;
  for (const Expr& column : relation->as<Joining>()->keys[1])
    key.push_back(calc.values[column->index - relation->inputs[0]->width()]->index);
  LookupSetup lookup = work_->inputs.at(scan.table.get())->lookup(scan.fields, key);
  lookup.found = schema_of(*stored);
  lookup.key = key;
  lookup.calc = calc;
  const StepSetup setup{.relation = relation, .inputs = {left.schema}, .keys = {keys}};
  Flow joined{.schema = schema_of(*relation), .updating = left.updating};
  for (const Cursor& part : left.parts) {
    Vertex vertex{.kind = "lookup",
                  .name = free_name(work_->target + ": LOOKUP " + scan.table->name.text),
                  .signature = "lookup",
                  .blocking = true};
    vertex.ports = {{"results", record_type(joined.schema)}};
    vertex.order.obstacle = "looks rows up in a table that may change";
    vertex.caption = describe_step(*relation);
    vertex.make = [setup, lookup](OperatorContext& context) { return lookup_join_operator(context, setup, lookup); };
    joined.parts.push_back(part.then(std::move(vertex)));
  }
  return joined;
}

Flow GraphBuilder::add_to_each_part(const Rel& relation, const Flow& input, const char* kind, MakeStep make) {
  Flow made{.schema = schema_of(*relation), .updating = input.updating};
  for (const Cursor& part : input.parts) {
    Vertex vertex = vertex_for(kind, made.schema, {.relation = relation, .inputs = {input.schema}}, make);
    vertex.name = free_name(work_->target + ": " + in_capitals(kind));
    vertex.caption = vertex.settings = describe_step(*relation);
    vertex.timed = relation->as<ClockTime>() != nullptr;
    vertex.stateless = true;
    vertex.uses_watermarks = needs_all_watermarks(*relation) || relation->as<PartialGrouping>() != nullptr;
    made.parts.push_back(part.then(std::move(vertex)));
  }
  return made;
}

Flow GraphBuilder::add_keyed(StepSetup setup, std::span<const Flow* const> inputs, const char* kind, MakeStep make,
                             const std::string& meaning, const Rel& written) {
  const Relation& relation = *setup.relation;
  const Joining* const join = relation.as<Joining>();
  const bool drops_late = !setup.at_end && drops_late_rows(relation);
  const bool timed = drops_late || (join != nullptr && join->kind != Joining::Kind::regular);
  for (const Flow* input : inputs) {
    setup.inputs.push_back(input->schema);
    setup.retracts = setup.retracts || input->updating;
  }
  setup.batch = work_->settings.batch || (work_->only_final && !has_watermarks(work_->inputs));
  const Ranking* const ranking = relation.as<Ranking>();
  const bool outlasts_watermarks =
      !timed || relation.as<Over>() != nullptr || (ranking != nullptr && ranking->first_in_time);
  if (outlasts_watermarks && !work_->only_final) setup.ttl = work_->settings.ttl;

  const SchemaPtr schema = schema_of(relation);
  Vertex vertex = vertex_for(kind, schema, setup, make);
  const std::string name = vertex.name = free_name(work_->target + ": " + meaning);
  StepSetup as_written = setup;
  if (written) as_written.relation = written;
  vertex.caption = vertex.settings = describe_step(*as_written.relation);
  vertex.owner = owner_of_state(as_written);
  vertex.origin = origin_of(*work_, meaning);
  vertex.single = setup.keys[0].empty();
  vertex.uses_watermarks = timed;
  if (drops_late) vertex.window_overlap = overlap_of_windows(*relation.inputs[0]);
  vertex.timed = std::ranges::all_of(inputs, [](const Flow* input) { return input->merged().timed(); });
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (drops_late)
      vertex.ports.push_back({inputs.size() == 1 ? "late"
                              : input == 0       ? "late left"
                                                 : "late right",
                              record_type(setup.inputs[input])});
    inputs[input]->merged().feed(
        vertex, input,
        std::make_shared<const Partitioner>(partition_by_columns(*setup.inputs[input], setup.keys[input])));
  }
  const Cursor made = Cursor::add(graph_, std::move(vertex));
  for (std::size_t input = 0; drops_late && !side_outputs_.late.empty() && input < inputs.size(); ++input) {
    write_to(made.port(1 + input), directory_in_own_format(side_outputs_.late, late_row_encoder, ".jsonl"),
             record_type(setup.inputs[input]))
        .set_name(free_name(name + ": late rows"));
  }
  const bool only_adds =
      join != nullptr && !setup.retracts && (join->type == JoinType::inner || join->type == JoinType::semi);
  return {{made}, schema, relation.updating && !setup.at_end && !only_adds};
}

void GraphBuilder::write(const Rel& relation, const Flow& rows) {
  const Connector& sink = *work_->sink;
  Cursor input = sink.takes == ChangeMode::upserts ? as_upserts(relation, rows) : rows.merged();
  if (sink.takes != ChangeMode::upserts && rows.updating && rows.parts.size() > 1) {
    // Dealing them out anew could put a retraction ahead of its row.
    const Rel same_rows = finish_relation({Calc{truth(true), relation->all_columns()}, {relation}, relation->columns});
    input = add_to_each_part(same_rows, {{input}, rows.schema}, "gather", calc_operator).parts[0];
    input.set_parallelism(1);
  }
  const Cursor written = sink.write(input, rows.schema);
  const std::string name = free_name(sink_name(*work_));
  written.set_name(name);
  if (sink.sink_parallelism) {
    const auto instances = static_cast<std::uint32_t>(std::min<std::int64_t>(*sink.sink_parallelism, key_groups));
    if (sink.takes == ChangeMode::upserts) input.set_parallelism(instances);
    else if (!rows.updating) written.set_parallelism(instances);
  }
  if (sink.refuses_rows && !side_outputs_.bad.empty())
    set_bad_rows_aside(written.rejected_by_sink(), name, /*ignored=*/false);
}

/// Sends all rows of a key to one instance, in an order that ends with its right row.
Cursor GraphBuilder::as_upserts(const Rel& relation, const Flow& rows) {
  const Columns fields = work_->sink->written_fields();
  Columns key;
  for (const std::size_t field : work_->sink->table->primary_key)
    key.push_back(static_cast<std::size_t>(std::ranges::find(fields, field) - fields.begin()));
  const auto& unique_key = work_->relation->unique_key;
  const bool keyed_alike =
      unique_key && std::ranges::is_permutation(*unique_key, key) && has_paired_updates(*work_->relation);
  const Rel upserts = finish_relation({Normalizing{key}, {relation}, relation->columns});
  const Flow* const input = &rows;
  const bool stateless = !rows.updating || keyed_alike;
  Cursor made =
      add_keyed({.relation = upserts, .keys = {key}}, {&input, 1}, "upsert",
                stateless ? paired_upserts_operator : materializing_operator, stateless ? "BY KEY" : "ROWS BY KEY")
          .parts[0];
  // Otherwise several rows may have one key, and the last of them stays.
  if (keyed_alike) made.producer().order = {OrderNeed::nothing};
  return made;
}

void GraphBuilder::set_bad_rows_aside(const Cursor& rejected, const std::string& name, bool ignored) {
  if (side_outputs_.bad.empty() && !ignored) return;
  const Cursor sink = side_outputs_.bad.empty()
                          ? add_sink(rejected, /*blocking=*/false, [] { return std::make_unique<IgnoredRows>(); })
                          : write_to(rejected, directory(side_outputs_.bad), record_type<BadRecord>());
  sink.set_name(free_name(name + ": bad rows"));
  sink.set_parallelism(1);
}

}  // namespace weir::detail::query
