#include "inlets.hpp"

#include "core/src/invariant.hpp"

namespace weir::detail {
namespace {

bool is_barrier(const message::OnChannel& queued) { return std::holds_alternative<Barrier>(queued.item); }

}  // namespace

Inlets::Inlets(const Plan& plan, std::uint32_t credits, ActorId task, Executor& executor, ActorMetrics& metrics)
    : graph_{plan.graph()},
      vertex_{plan.stage_of(task)},
      combining_{graph_.vertices[vertex_].combining.get()},
      migrations_{plan.stages()[vertex_].input_migrations},
      ordering_{plan.stages()[vertex_].ordering},
      self_{task},
      executor_{executor},
      metrics_{metrics} {
  const auto incoming = channels_into(plan, task);
  channels_ = std::vector<Channel>(incoming.size());
  valve_ = Valve{incoming.size()};
  for (std::size_t index = 0; index < incoming.size(); ++index) {
    channels_[index] = {incoming[index]};
    const std::size_t upstream = incoming[index].edge->from.vertex;
    metrics.inputs.push_back({.peer = plan.stages()[upstream].name,
                              .instance = plan.instance_of(incoming[index].sender),
                              .credits = credits});
    if (!graph_.vertices[upstream].timed) valve_.retire(index);
  }
  metrics.mailbox_bound = static_cast<std::uint32_t>(incoming.size()) * credits;
}

BatchContents Inlets::contents(const Channel& channel, bool combined) const {
  return contents_of(graph_, vertex_, *channel.edge, combined);
}

void Inlets::receive(message::OnChannel item) {
  Channel& channel = channels_[item.channel];
  if (is_barrier(item)) {
    if (channel.barriers == 0) ++channels_with_barrier_;
    ++channel.barriers;
  }
  if (item.credited) {
    ++metrics_.mailbox_depth;
    metrics_.mailbox_peak = std::max(metrics_.mailbox_peak, metrics_.mailbox_depth);
  }
  if (const auto* data = std::get_if<message::Data>(&item.item)) {
    invariant(!channel.ended, "no record follows the end of its channel");
    count(channel, *data);
    const std::string& branch = ordering_.inputs[edge_of(channel)].branch;
    if (!branch.empty() && data->batch->places() != nullptr) data->batch->places()->extend_paths(branch);
  }
  channel.queue.push_back(std::move(item));
  ++queued_;
}

std::uint64_t Inlets::records_in(const message::Data& data, std::size_t from, std::size_t to) const {
  return data.combined ? combining_->records_in(*data.batch, from, to) : to - from;
}

void Inlets::count(Channel& channel, const message::Data& data) {
  Batch& batch = *data.batch;
  ++metrics_.batches_in;
  channel.records += records_in(data, 0, batch.size());
  const Partitioner* partitioner = contents(channel, data.combined).partitioner;
  if (partitioner == nullptr) return;
  // Asking for two stages is the remedy for a hot key, so then a partial counts as one record and the key cools.
  const bool weigh_by_records = data.combined && !combining_->requested;
  if (weigh_by_records) hot_keys_.sample(batch, *combining_);
  else hot_keys_.sample(batch, *partitioner);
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
    message::Credit credit{.channel = channel.number_at_sender, .floor = floor_for(channel)};
    auto* const data = std::get_if<message::Data>(&head.item);
    if (data != nullptr && !data->combined && data->batch) {
      credit.spare = std::move(data->batch);
      credit.spare->clear();
    }
    --metrics_.mailbox_depth;
    executor_.send(self_, channel.sender, std::move(credit));
  }
  channel.queue.pop_front();
  channel.next_record = 0;
  channel.next_mark = 0;
  --queued_;
  choose_next_channel();
}

/// The promise that pre_aggregation.hpp relies on: how high our watermark can get until this sender's rises.
std::optional<Millis> Inlets::floor_for(const Channel& channel) const {
  const ValveInput& input = valve_.inputs()[index_of(channel)];
  if (!input.counted) return std::nullopt;
  return std::max(input.mark, valve_.watermark());
}

/// Mostly serving the sender that holds the watermark back keeps the senders level, and so the state small. Every
/// fourth turn goes round in order, so that none starves.
void Inlets::choose_next_channel() {
  constexpr std::size_t turns_per_fair_turn = 4;
  ++pops_;
  if (pops_ % turns_per_fair_turn == 0) current_ = pops_ / turns_per_fair_turn % channels_.size();
  else current_ = furthest_behind();
}

std::size_t Inlets::furthest_behind() const {
  std::size_t chosen = (current_ + 1) % channels_.size();
  const auto& inputs = valve_.inputs();
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    if (channels_[i].queue.empty()) continue;
    if (channels_[chosen].queue.empty() || inputs[i].mark < inputs[chosen].mark) chosen = i;
  }
  return chosen;
}

void Inlets::end(Channel& channel) {
  invariant(!channel.ended, "a channel ends once");
  channel.ended = true;
  ++ended_;
  valve_.retire(index_of(channel));
}

bool Inlets::edge_ended(const Edge& edge) const {
  return std::ranges::all_of(channels_, [&](const Channel& channel) { return channel.edge != &edge || channel.ended; });
}

const Barrier* Inlets::barrier_on_all_channels() const {
  if (channels_.empty() || channels_with_barrier_ < channels_.size()) return nullptr;
  return &std::get<Barrier>(std::ranges::find_if(channels_.front().queue, is_barrier)->item);
}

bool Inlets::barrier_at_every_head() const {
  return std::ranges::all_of(channels_, [](const Channel& channel) { return is_barrier(channel.queue.front()); });
}

bool Inlets::can_save_queues() const {
  return std::ranges::all_of(
      channels_, [&](const Channel& channel) { return contents(channel, /*combined=*/false).type.encodable(); });
}

std::vector<InFlight> Inlets::take_barrier() {
  const CheckpointId id = barrier_on_all_channels()->id;
  std::vector<InFlight> overtaken;
  for (auto& channel : channels_) {
    copy_ahead_of_barrier(channel, overtaken);
    const auto barrier = std::ranges::find_if(channel.queue, is_barrier);
    invariant(std::get<Barrier>(barrier->item).id == id, "barriers come in the same order on every channel");
    channel.queue.erase(barrier);
    --queued_;
    --channel.barriers;
    if (channel.barriers == 0) --channels_with_barrier_;
  }
  return overtaken;
}

// An End is not copied: its sender says it again after a restore.
void Inlets::copy_ahead_of_barrier(const Channel& channel, std::vector<InFlight>& copies) const {
  using Kind = InFlight::Kind;
  const auto number = static_cast<std::uint32_t>(index_of(channel));
  for (auto at = channel.queue.begin(); !is_barrier(*at); ++at) {
    if (const auto* data = std::get_if<message::Data>(&at->item)) {
      // What has been processed of the batch at the head is in the state already.
      const bool head = at == channel.queue.begin();
      const Tags tags = channel.edge->partitioner ? Tags::keep : Tags::omit;
      copies.push_back({number, data->combined ? Kind::partials : Kind::batch});
      data->batch->encode(copies.back().bytes, tags, head ? channel.next_record : 0, head ? channel.next_mark : 0);
    } else if (const auto* watermark = std::get_if<message::Watermark>(&at->item)) {
      copies.push_back({number, Kind::watermark, to_bytes(watermark->time)});
    } else if (const auto* status = std::get_if<message::Status>(&at->item)) {
      copies.push_back({number, status->idle ? Kind::idle : Kind::active});
    }
  }
}

void Inlets::restore(const std::vector<InFlight>& in_flight) {
  using Kind = InFlight::Kind;
  for (const auto& saved : in_flight) {
    Channel& channel = channels_.at(saved.channel);
    // The new sender starts with all its credits, and has spent none on these.
    message::OnChannel item{.channel = saved.channel, .credited = false};
    if (saved.kind == Kind::batch || saved.kind == Kind::partials) {
      const bool combined = saved.kind == Kind::partials;
      auto batch = contents(channel, combined).type.make_batch();
      const std::size_t input = combined ? graph_.vertices[vertex_].inputs.size() : edge_of(channel);
      const bool migrates = input < migrations_.size() && migrations_[input];
      batch->decode(migrates ? migrate_batch(saved.bytes, *migrations_[input]) : saved.bytes);
      item.item = message::Data{.batch = std::move(batch), .combined = combined};
    } else if (saved.kind == Kind::watermark) {
      item.item = message::Watermark{from_bytes<Millis>(saved.bytes)};
    } else {
      item.item = message::Status{.idle = saved.kind == Kind::idle};
    }
    channel.queue.push_back(std::move(item));
    ++queued_;
  }
}

void Inlets::put_first(std::size_t edge, BatchPtr batch) {
  Channel& channel = *std::ranges::find(channels_, &graph_.vertices[vertex_].inputs[edge], &Channel::edge);
  channel.queue.push_front({static_cast<std::uint32_t>(index_of(channel)), false, message::Data{std::move(batch)}});
  ++queued_;
}

void Inlets::report() {
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    const Channel& channel = channels_[i];
    auto& shown = metrics_.inputs[i];
    shown.records = channel.records;
    shown.credits_used =
        static_cast<std::uint32_t>(std::ranges::count_if(channel.queue, &message::OnChannel::credited));
    shown.watermark = known_time(valve_.inputs()[i].mark);
    shown.idle = !valve_.inputs()[i].active;
    shown.ended = channel.ended;
    shown.awaited = any_barrier() && channel.barriers == 0;
  }
  metrics_.hot_keys = hot_keys_.top();
}

}  // namespace weir::detail
