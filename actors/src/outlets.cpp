#include "outlets.hpp"

#include "core/src/invariant.hpp"

namespace weir::detail {
namespace {

/// Watermarks take room too.
std::size_t fill_of(const Port& port) {
  const Batch& batch = *port.batch;
  const std::size_t news = has_news(batch) ? std::max<std::size_t>(batch.places()->rises.size(), 1) : 0;
  return std::max({batch.size(), batch.marks().size(), news});
}

/// Without a cap on memory, a batch of larger records than this has fewer of them.
constexpr std::size_t usual_record_bytes = 512;
constexpr std::size_t least_batch_bytes = 2 << 20;
/// Until some records have shown their size.
constexpr std::size_t first_room = 16;

FlowLimits within_usual_bytes(FlowLimits limits, std::size_t batch_size) {
  limits.batch_bytes = std::min(limits.batch_bytes, std::max(batch_size * usual_record_bytes, least_batch_bytes));
  return limits;
}

}  // namespace

Outlets::Outlets(const Plan& plan, const Options& options, ActorId task, Executor& executor, ActorMetrics& metrics,
                 FlowLimits limits)
    : vertex_{plan.graph().vertices[plan.stage_of(task)]},
      batch_size_{options.batch_size},
      limits_{within_usual_bytes(limits, batch_size_)},
      metrics_{metrics} {
  for (const auto& edge : edges_out_of(plan, task)) {
    edges_.emplace_back(plan, options, task, edge, executor, blocked_channels_, limits_);
    for (const auto& channel : edge.channels) {
      metrics.outputs.push_back({.peer = plan.stages()[edge.target].name,
                                 .instance = plan.instance_of(channel.receiver),
                                 .credits = options.credits});
    }
  }
}

std::vector<Port> Outlets::make_ports() const {
  std::vector<Port> ports;
  ports.reserve(vertex_.ports.size());
  for (const auto& spec : vertex_.ports)
    ports.push_back({.name = spec.name, .batch = spec.type.make_batch(), .room = std::min(batch_size_, first_room)});
  for (const auto& edge : edges_) ports[edge.port()].connected = true;
  return ports;
}

/// It changes by halves, so that it seldom changes.
std::size_t Outlets::room_for(std::size_t record_bytes, std::size_t most) const {
  while (most > 1 && most * record_bytes > limits_.batch_bytes) most /= 2;
  return most;
}

void Outlets::expect_records_of(std::size_t bytes, std::vector<Port>& ports) const {
  for (Port& port : ports) {
    if (port.room <= first_room && port.batch->empty()) port.room = room_for(bytes, port.room);
  }
}

void Outlets::fit_room_to_records(Port& port) const {
  if (!port.batch->empty()) port.room = room_for(record_bytes_of(*port.batch), batch_size_);
}

void Outlets::take_full(std::vector<Port>& ports) {
  for (std::size_t index = 0; index < ports.size(); ++index) {
    Port& port = ports[index];
    fit_room_to_records(port);
    if (fill_of(port) >= port.room - port.room / 4) take(index, port);
  }
}

void Outlets::take_all(std::vector<Port>& ports) {
  for (std::size_t index = 0; index < ports.size(); ++index) {
    fit_room_to_records(ports[index]);
    if (fill_of(ports[index]) > 0) take(index, ports[index]);
  }
}

void Outlets::take(std::size_t port, Port& from) {
  BatchPtr& batch = from.batch;
  if (port == 0) metrics_.records.out += batch->size();
  auto readers_left = std::ranges::count(edges_, port, &EdgeWriter::port);
  for (auto& edge : edges_) {
    if (edge.port() != port) continue;
    --readers_left;
    edge.limit_batches(from.room);
    edge.write(batch, readers_left == 0 ? Transfer::move : Transfer::copy);
  }
  batch->clear();
}

void Outlets::flush() {
  for (auto& edge : edges_) edge.flush();
}

void Outlets::flush_where_free() {
  for (auto& edge : edges_) edge.flush_where_free();
}

void Outlets::release_partials() {
  for (auto& edge : edges_) edge.release_partials();
}

void Outlets::hurry(std::uint64_t checkpoint) {
  for (auto& edge : edges_) edge.hurry(checkpoint);
}

void Outlets::on_credit(message::Credit credit) {
  invariant(credit.channel < metrics_.outputs.size(), "a credit is for one of the task's channels");
  std::size_t lane = credit.channel;
  auto edge = edges_.begin();
  for (; lane >= edge->channels(); ++edge) lane -= edge->channels();
  edge->on_credit(lane, std::move(credit));
}

void Outlets::report() {
  auto shown = metrics_.outputs.begin();
  metrics_.batches_out = 0;
  for (const auto& edge : edges_) {
    metrics_.batches_out += edge.batches_sent();
    for (std::size_t lane = 0; lane < edge.channels(); ++lane, ++shown) edge.report(lane, *shown);
  }
}

}  // namespace weir::detail
