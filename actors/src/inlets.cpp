#include "inlets.hpp"

#include "outlets.hpp"

namespace weir::detail {
namespace {

bool is_barrier(const message::OnChannel& queued) { return std::holds_alternative<Barrier>(queued.item); }

}  // namespace

Inlets::Inlets(Services& services, std::size_t vertex, std::uint32_t instance, ActorMetrics& metrics)
    : services_{services},
      combining_{services.plan.graph().vertices[vertex].combining.get()},
      self_{services.plan.stages()[vertex].first + instance},
      metrics_{metrics} {
  const Plan& plan = services.plan;
  const auto& vertices = plan.graph().vertices;
  std::size_t count = 0;
  for (const auto& edge : vertices[vertex].inputs) count += plan.senders(vertex, edge);
  channels_ = std::vector<Channel>(count);
  valve_ = Valve{count};
  std::size_t index = 0;
  for (const auto& edge : vertices[vertex].inputs) {
    const auto& upstream = plan.stages()[edge.from.vertex];
    for (std::uint32_t i = 0; i < plan.senders(vertex, edge); ++i, ++index) {
      const std::uint32_t sender = plan.one_to_one(vertex, edge) ? instance : i;
      channels_[index] = {&edge, vertices[edge.from.vertex].ports[edge.from.port].type, upstream.first + sender,
                          outlet_number(plan, vertex, edge, instance)};
      metrics.inputs.push_back({.peer = upstream.name, .instance = sender, .credits = services.options.credits});
      if (!vertices[edge.from.vertex].timed) valve_.retire(index);
    }
  }
  metrics.mailbox_bound = static_cast<std::uint32_t>(count) * services.options.credits;
}

void Inlets::receive(message::OnChannel item) {
  Channel& channel = channels_[item.channel];
  if (is_barrier(item) && channel.barriers++ == 0) ++channels_with_barrier_;
  if (item.credited) metrics_.mailbox_peak = std::max(metrics_.mailbox_peak, ++metrics_.mailbox_depth);
  if (const auto* data = std::get_if<message::Data>(&item.item)) count(channel, *data);
  channel.queue.push_back(std::move(item));
  ++queued_;
}

void Inlets::count(Channel& channel, const message::Data& data) {
  Batch& batch = *data.batch;
  ++metrics_.batches_in;
  channel.records += data.combined ? combining_->records_in(batch, 0, batch.size()) : batch.size();
  if (!channel.edge->partitioner) return;
  if (!data.combined) hot_keys_.sample(batch, *channel.edge->partitioner);
  // Two stages are the remedy for a hot key, so with them it no longer counts as one.
  else if (combining_->requested) hot_keys_.sample(batch, combining_->partitioner);
  else hot_keys_.sample(batch, *combining_);
}

Inlets::Channel* Inlets::next_ready() {
  for (std::size_t tried = 0; queued_ > 0 && tried < channels_.size(); ++tried) {
    Channel& channel = channels_[current_];
    if (!channel.queue.empty() && !is_barrier(channel.queue.front())) return &channel;
    current_ = (current_ + 1) % channels_.size();
  }
  return nullptr;
}

void Inlets::pop(Channel& channel) {
  auto& head = channel.queue.front();
  if (head.credited) {
    message::Credit credit{channel.number, nullptr};
    if (auto* data = std::get_if<message::Data>(&head.item); data != nullptr && !data->combined)
      (credit.spare = std::move(data->batch))->clear();
    if (const auto& input = valve_.inputs()[index_of(channel)]; input.counted)
      credit.floor = std::max(input.mark, valve_.watermark());
    --metrics_.mailbox_depth;
    services_.executor.send(self_, channel.sender, std::move(credit));
  }
  channel.queue.pop_front();
  channel.next_record = channel.next_mark = 0;
  --queued_;
  // Mostly serving the sender that holds the watermark back keeps the senders level, and so the state small.
  current_ = ++pops_ % 4 == 0 ? pops_ / 4 % channels_.size() : furthest_behind();
}

std::size_t Inlets::furthest_behind() const {
  std::size_t chosen = (current_ + 1) % channels_.size();
  const auto& inputs = valve_.inputs();
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    if (!channels_[i].queue.empty() && (channels_[chosen].queue.empty() || inputs[i].mark < inputs[chosen].mark))
      chosen = i;
  }
  return chosen;
}

void Inlets::end(Channel& channel) {
  channel.ended = true;
  ++ended_;
  valve_.retire(index_of(channel));
}

const Barrier* Inlets::arrived_barrier() const {
  if (channels_.empty() || channels_with_barrier_ < channels_.size()) return nullptr;
  return &std::get<Barrier>(std::ranges::find_if(channels_.front().queue, is_barrier)->item);
}

bool Inlets::aligned() const {
  return std::ranges::all_of(channels_, [](const Channel& channel) { return is_barrier(channel.queue.front()); });
}

bool Inlets::can_overtake() const {
  return std::ranges::all_of(channels_, [](const Channel& channel) { return channel.type.encodable(); });
}

std::vector<InFlight> Inlets::take_barrier() {
  using Kind = InFlight::Kind;
  std::vector<InFlight> overtaken;
  for (auto& channel : channels_) {
    const auto number = static_cast<std::uint32_t>(index_of(channel));
    auto at = channel.queue.begin();
    // An End is not saved: its sender says it again after a restore.
    for (; !is_barrier(*at); ++at) {
      if (const auto* data = std::get_if<message::Data>(&at->item)) {
        const bool head = at == channel.queue.begin();
        data->batch->encode(
            overtaken.emplace_back(InFlight{number, data->combined ? Kind::partials : Kind::batch}).bytes,
            channel.edge->partitioner ? Tags::keep : Tags::omit, head ? channel.next_record : 0,
            head ? channel.next_mark : 0);
      } else if (const auto* watermark = std::get_if<message::Watermark>(&at->item)) {
        overtaken.push_back({number, Kind::watermark, to_bytes(watermark->time)});
      } else if (const auto* status = std::get_if<message::Status>(&at->item)) {
        overtaken.push_back({number, status->idle ? Kind::idle : Kind::active});
      }
    }
    channel.queue.erase(at);
    --queued_;
    if (--channel.barriers == 0) --channels_with_barrier_;
  }
  return overtaken;
}

void Inlets::restore(const std::vector<InFlight>& in_flight) {
  for (const auto& saved : in_flight) {
    message::OnChannel item{saved.channel, false, message::Status{saved.kind == InFlight::Kind::idle}};
    if (saved.kind == InFlight::Kind::watermark) item.item = message::Watermark{from_bytes<Millis>(saved.bytes)};
    if (const bool combined = saved.kind == InFlight::Kind::partials; combined || saved.kind == InFlight::Kind::batch) {
      if (combined && combining_ == nullptr) throw_damaged_bytes();
      auto batch = (combined ? combining_->type : channels_.at(saved.channel).type).make_batch();
      batch->decode(saved.bytes);
      item.item = message::Data{std::move(batch), combined};
    }
    channels_.at(saved.channel).queue.push_back(std::move(item));
    ++queued_;
  }
}

void Inlets::report() {
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    const Channel& channel = channels_[i];
    auto& shown = metrics_.inputs[i];
    shown.records = channel.records;
    shown.credits_used =
        static_cast<std::uint32_t>(std::ranges::count(channel.queue, true, &message::OnChannel::credited));
    shown.watermark = known_time(valve_.inputs()[i].mark);
    shown.idle = !valve_.inputs()[i].active;
    shown.ended = channel.ended;
    shown.awaited = any_barrier() && channel.barriers == 0;
  }
  metrics_.hot_keys = hot_keys_.top();
}

}  // namespace weir::detail
