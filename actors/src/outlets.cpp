#include "outlets.hpp"

namespace weir::detail {
namespace {

/// Visits the edges that leave `sender`, in the order that numbers its channels, while `visit` returns true.
void for_each_edge_from(const Plan& plan, std::size_t sender,
                        FunctionRef<bool(std::size_t vertex, const Edge&, std::uint32_t receivers)> visit) {
  const auto& vertices = plan.graph().vertices;
  for (std::size_t vertex = sender + 1; vertex < vertices.size(); ++vertex) {
    for (const auto& edge : vertices[vertex].inputs) {
      if (edge.from.vertex == sender &&
          !visit(vertex, edge, plan.one_to_one(vertex, edge) ? 1 : plan.stages()[vertex].parallelism))
        return;
    }
  }
}

std::uint32_t inlet_number(const Plan& plan, std::size_t vertex, const Edge& edge, std::uint32_t sender) {
  std::uint32_t number = plan.one_to_one(vertex, edge) ? 0 : sender;
  for (const Edge* earlier = plan.graph().vertices[vertex].inputs.data(); earlier != &edge; ++earlier)
    number += plan.senders(vertex, *earlier);
  return number;
}

}  // namespace

std::uint32_t outlet_number(const Plan& plan, std::size_t vertex, const Edge& edge, std::uint32_t receiver) {
  std::uint32_t number = plan.one_to_one(vertex, edge) ? 0 : receiver;
  for_each_edge_from(plan, edge.from.vertex, [&](std::size_t, const Edge& other, std::uint32_t receivers) {
    if (&other != &edge) number += receivers;
    return &other != &edge;
  });
  return number;
}

Outlets::Outlets(Services& services, std::size_t vertex, std::uint32_t instance, ActorMetrics& metrics)
    : services_{services}, vertex_{vertex}, self_{services.plan.stages()[vertex].first + instance}, metrics_{metrics} {
  const Plan& plan = services.plan;
  const std::size_t batch_size = services.options.batch_size;
  for_each_edge_from(plan, vertex, [&](std::size_t target, const Edge& edge, std::uint32_t receivers) {
    const auto& stage = plan.stages()[target];
    Link& link = links_.emplace_back();
    link.owner = this;
    link.edge = &edge;
    link.type = plan.graph().vertices[vertex].ports[edge.from.port].type;
    link.wants_watermarks = stage.wants_watermarks;
    link.first_channel = channels_.size();
    // Smaller batches on a wide shuffle, whose memory would otherwise grow with the square of the parallelism.
    link.batch_limit = edge.from.route == Route::keyed
                           ? std::min(batch_size, std::max<std::size_t>(batch_size * 8 / receivers, 64))
                           : batch_size;
    link.next_lane = instance % receivers;
    // With fewer senders than receivers, adding up would move work to where there are fewer hands for it.
    const auto& combining = plan.graph().vertices[target].combining;
    if (combining && (combining->requested || plan.stages()[vertex].parallelism >= std::max(receivers, 2U))) {
      link.combining = combining.get();
      link.combiner = combining->make();
      link.outbox = {std::vector<BatchPtr>(receivers), link.batch_limit};
    }
    for (std::uint32_t lane = 0; lane < receivers; ++lane) {
      const std::uint32_t receiver = plan.one_to_one(target, edge) ? instance : lane;
      link.lanes.push_back({link.type.make_batch()});
      channels_.push_back({stage.first + receiver, inlet_number(plan, target, edge, instance), links_.size() - 1, lane,
                           services.options.credits});
      metrics.outputs.push_back({.peer = stage.name, .instance = receiver, .credits = services.options.credits});
    }
    return true;
  });
}

std::vector<Port> Outlets::make_ports() const {
  std::vector<Port> ports;
  for (const auto& spec : services_.plan.graph().vertices[vertex_].ports)
    ports.push_back({spec.name, spec.type.make_batch(), services_.options.batch_size});
  for (const auto& link : links_) ports[link.edge->from.port].connected = true;
  return ports;
}

void Outlets::route(std::vector<Port>& ports, bool all) {
  for (std::size_t index = 0; index < ports.size(); ++index) {
    BatchPtr& batch = ports[index].batch;
    const std::size_t held = std::max(batch->size(), batch->marks().size());
    if (held == 0 || (!all && held < ports[index].room - ports[index].room / 4)) continue;
    if (index == 0) metrics_.records.out += batch->size();
    auto readers = std::ranges::count(links_, index, [](const Link& link) { return link.edge->from.port; });
    for (auto& link : links_) {
      if (link.edge->from.port == index) deal(link, batch, --readers == 0);
    }
    batch->clear();
  }
}

void Outlets::deal(Link& link, BatchPtr& batch, bool move) {
  if (link.combiner) {
    if (const auto floor = floor_for_combining(link, *batch)) return combine(link, *batch, *floor, move);
    if (!batch->marks().empty()) release(link, batch->marks().back().watermark);
  }
  const Route route = link.edge->from.route;
  const std::size_t lanes = link.lanes.size();
  const bool to_one = lanes == 1 || route == Route::direct || route == Route::rebalance;
  const std::size_t chosen = link.next_lane;
  if (to_one && !batch->empty()) link.next_lane = (chosen + 1) % lanes;
  if (to_one && move && hand_over(link, chosen, batch)) return;

  std::size_t from = 0;
  const auto deal_until = [&](std::size_t to) {
    if (from == to) return;
    if (route == Route::keyed) {
      link.edge->partitioner->scatter(*batch, from, to, link.watermark, link, move);
    } else if (to_one) {
      append(link, chosen, *batch, from, to, move);
    } else {
      for (std::size_t lane = 0; lane < lanes; ++lane) append(link, lane, *batch, from, to, move && lane + 1 == lanes);
    }
    from = to;
  };
  for (const Mark mark : batch->marks()) {
    deal_until(mark.position);
    link.watermark = std::max(link.watermark, mark.watermark);
  }
  deal_until(batch->size());
}

/// Nothing if the batch should travel as it is. A partial must never be late, so every receiver must wait for us.
std::optional<Millis> Outlets::floor_for_combining(Link& link, const Batch& batch) const {
  const bool backlog = batch.size() * 4 >= services_.options.batch_size;
  if (!link.combining->requested && !(backlog && link.combiner->pays(batch.size()))) return std::nullopt;
  Millis highest = min_time;
  for (std::size_t lane = 0; lane < link.lanes.size(); ++lane) {
    const auto floor = channels_[link.first_channel + lane].floor;
    if (!floor) return std::nullopt;
    highest = std::max(highest, *floor);
  }
  return highest;
}

void Outlets::combine(Link& link, Batch& batch, Millis floor, bool move) {
  Combiner& combiner = *link.combiner;
  const auto& marks = batch.marks();
  auto next = marks.begin();
  for (std::size_t from = 0;;) {
    next = std::partition_point(next, marks.end(), [&](Mark mark) { return mark.position <= from; });
    if (next != marks.begin()) link.watermark = std::max(link.watermark, std::prev(next)->watermark);
    release(link, combiner.full() ? max_time : link.watermark);
    if (from == batch.size()) return;
    if (combiner.admit(batch.times()[from], std::max(link.watermark, floor))) {
      const auto closing =
          std::partition_point(next, marks.end(), [&](Mark mark) { return mark.watermark < combiner.due(); });
      from = combiner.take(batch, from, closing == marks.end() ? batch.size() : closing->position);
    } else {
      link.edge->partitioner->scatter(batch, from, from + 1, link.watermark, link, move);
      ++from;
    }
  }
}

void Outlets::release(Link& link, Millis watermark) {
  link.combiner->release(watermark, link.outbox, [&](std::size_t lane, BatchPtr partials) {
    Channel& channel = channels_[link.first_channel + lane];
    channel.records += link.combining->records_in(*partials, 0, partials->size());
    ++metrics_.batches_out;
    enqueue(channel, {channel.number, true, message::Data{std::move(partials), true}});
  });
}

void Outlets::release_partials() {
  for (auto& link : links_) {
    if (link.combiner) release(link, max_time);
  }
}

void Outlets::forget_floor(Channel& channel) const {
  channel.floor.reset();
  channel.outdated_credits = services_.options.credits - channel.credits +
                             std::ranges::count(channel.queue, true, &message::OnChannel::credited);
}

/// Passes the operator's own batch on, and gives it the lane's empty one.
bool Outlets::hand_over(Link& link, std::size_t index, BatchPtr& batch) {
  Lane& lane = link.lanes[index];
  if (batch->empty() || batch->size() > link.batch_limit) return false;
  seal(link, index);
  if (link.edge->partitioner) link.edge->partitioner->tag(*batch);
  auto& marks = batch->marks();
  if (lane.marked < link.watermark && (marks.empty() || marks.front().position > 0))
    marks.insert(marks.begin(), {0, link.watermark});
  if (!marks.empty()) lane.marked = link.watermark = std::max(link.watermark, marks.back().watermark);
  std::swap(lane.batch, batch);
  seal(link, index);
  return true;
}

void Outlets::append(Link& link, std::size_t index, Batch& batch, std::size_t from, std::size_t to, bool move) {
  Lane& lane = link.lanes[index];
  while (from < to) {
    const std::size_t count = std::min(to - from, link.batch_limit - lane.batch->size());
    lane.mark(link.watermark);
    lane.batch->append(batch, from, from + count, move);
    from += count;
    if (lane.batch->size() == link.batch_limit) seal(link, index);
  }
}

void Outlets::Link::make_room(std::size_t index) {
  Lane& lane = lanes[index];
  if (lane.batch->size() >= batch_limit) owner->seal(*this, index);
  lane.batch->reserve(std::min(batch_limit, std::max<std::size_t>(lane.batch->size() * 2, 16)));
  lane.room = std::min(batch_limit, lane.batch->capacity());
}

void Outlets::seal(Link& link, std::size_t index) {
  Lane& lane = link.lanes[index];
  if (lane.batch->empty()) return;
  Channel& channel = channels_[link.first_channel + index];
  channel.records += lane.batch->size();
  ++metrics_.batches_out;
  enqueue(channel, {channel.number, true, message::Data{std::move(lane.batch)}});
  if (link.spares.empty()) link.spares.push_back(link.type.make_batch());
  lane.batch = std::move(link.spares.back());
  link.spares.pop_back();
  lane.room = 0;
}

void Outlets::flush(Channel& channel, bool force) {
  Link& link = links_[channel.link];
  Lane& lane = link.lanes[channel.lane];
  channel.owes_watermark = false;
  if (!lane.batch->empty()) {
    lane.mark(link.watermark);
    seal(link, channel.lane);
  } else if (lane.marked < link.watermark && (force || link.wants_watermarks)) {
    // Spending a credit that is at hand keeps even a mailbox of watermarks bounded, and never blocks the sender.
    channel.owes_watermark = !force && channel.credits <= 0;
    if (!channel.owes_watermark)
      enqueue(channel, {channel.number, !force, message::Watermark{lane.marked = link.watermark}});
  }
}

void Outlets::flush(bool force) {
  for (auto& channel : channels_) flush(channel, force);
}

void Outlets::flush_where_free() {
  for (auto& channel : channels_) {
    if (channel.credits == services_.options.credits) flush(channel, false);
  }
}

void Outlets::enqueue(Channel& channel, message::OnChannel item) {
  channel.queue.push_back(std::move(item));
  pump(channel);
}

void Outlets::pump(Channel& channel, std::size_t regardless) {
  auto& queue = channel.queue;
  for (std::size_t sent = 0; !queue.empty() && (sent < regardless || !queue.front().credited || channel.credits > 0);
       ++sent) {
    if (queue.front().credited) --channel.credits;
    services_.executor.send(self_, channel.to, std::move(queue.front()));
    queue.pop_front();
  }
  const bool blocked = !queue.empty() || channel.credits < 0;
  if (blocked != std::exchange(channel.blocked, blocked))
    blocked_channels_ = blocked ? blocked_channels_ + 1 : blocked_channels_ - 1;
}

void Outlets::hurry(std::uint64_t checkpoint) {
  for (auto& channel : channels_) {
    const auto last = std::find_if(channel.queue.rbegin(), channel.queue.rend(), [&](const message::OnChannel& queued) {
      const auto* barrier = std::get_if<Barrier>(&queued.item);
      return barrier != nullptr && barrier->id.number <= checkpoint;
    });
    pump(channel, static_cast<std::size_t>(channel.queue.rend() - last));
  }
}

void Outlets::on_credit(message::Credit credit) {
  Channel& channel = channels_.at(credit.channel);
  auto& spares = links_[channel.link].spares;
  if (credit.spare && spares.size() <= services_.options.credits + links_[channel.link].lanes.size())
    spares.push_back(std::move(credit.spare));
  ++channel.credits;
  if (channel.outdated_credits > 0) --channel.outdated_credits;
  else channel.floor = credit.floor;
  pump(channel);
  if (channel.owes_watermark) flush(channel, false);
}

void Outlets::report() {
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    auto& shown = metrics_.outputs[i];
    shown.records = channels_[i].records;
    shown.credits_used = static_cast<std::uint32_t>(shown.credits - channels_[i].credits);
    shown.watermark = known_time(links_[channels_[i].link].watermark);
  }
}

}  // namespace weir::detail
