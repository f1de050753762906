#include "outlets.hpp"

#include "core/src/invariant.hpp"

namespace weir::detail {
namespace {

/// Watermarks take room too.
std::size_t fill_of(const Port& port) { return std::max(port.batch->size(), port.batch->marks().size()); }

}  // namespace

Outlets::Outlets(const Plan& plan, const Options& options, ActorId task, Executor& executor, ActorMetrics& metrics)
    : vertex_{plan.graph().vertices[plan.stage_of(task)]}, batch_size_{options.batch_size}, metrics_{metrics} {
  for (const auto& edge : edges_out_of(plan, task)) {
    edges_.emplace_back(plan, options, task, edge, executor, blocked_channels_);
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
    ports.push_back({.name = spec.name, .batch = spec.type.make_batch(), .room = batch_size_});
  for (const auto& edge : edges_) ports[edge.port()].connected = true;
  return ports;
}

void Outlets::take_full(std::vector<Port>& ports) {
  for (std::size_t index = 0; index < ports.size(); ++index) {
    Port& port = ports[index];
    if (fill_of(port) >= port.room - port.room / 4) take(index, port.batch);
  }
}

void Outlets::take_all(std::vector<Port>& ports) {
  for (std::size_t index = 0; index < ports.size(); ++index) {
    if (fill_of(ports[index]) > 0) take(index, ports[index].batch);
  }
}

void Outlets::take(std::size_t port, BatchPtr& batch) {
  if (port == 0) metrics_.records.out += batch->size();
  auto readers_left = std::ranges::count(edges_, port, &EdgeWriter::port);
  for (auto& edge : edges_) {
    if (edge.port() != port) continue;
    --readers_left;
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
