#include "edge_writer.hpp"

namespace weir::detail {
namespace {

std::size_t batch_limit_of(const Edge& edge, std::size_t lanes, std::size_t batch_size) {
  if (edge.from.route != Route::keyed) return batch_size;
  return std::min(batch_size, std::max<std::size_t>(batch_size * widest_whole_shuffle / lanes, 64));
}

/// With fewer senders than receivers, pre-aggregation would move work to where there are fewer tasks for it.
bool has_enough_senders(const Plan& plan, const OutgoingEdge& edge) {
  return plan.stages()[edge.edge->from.vertex].parallelism >= std::max<std::size_t>(edge.channels.size(), 2);
}

Placing placing_on(const Plan& plan, const OutgoingEdge& edge) {
  const auto index = static_cast<std::size_t>(edge.edge - plan.graph().vertices[edge.target].inputs.data());
  return plan.stages()[edge.target].ordering.inputs[index].placing;
}

bool has_anything(const Batch& batch) { return !batch.empty() || has_news(batch); }

}  // namespace

EdgeWriter::EdgeWriter(const Plan& plan, const Options& options, ActorId task, const OutgoingEdge& edge,
                       Executor& executor, std::size_t& blocked_channels, FlowLimits limits)
    : edge_{*edge.edge},
      type_{plan.graph().vertices[edge_.from.vertex].ports[edge_.from.port].type},
      combining_{plan.graph().vertices[edge.target].combining.get()},
      wants_watermarks_{plan.stages()[edge.target].wants_watermarks},
      placing_{placing_on(plan, edge)},
      batch_limit_{batch_limit_of(edge_, edge.channels.size(), options.batch_size)},
      most_spares_{options.credits + edge.channels.size() + 1},
      next_lane_{plan.instance_of(task) % edge.channels.size()} {
  for (const auto& channel : edge.channels) {
    lanes.push_back({type_.make_batch()});
    channels_.emplace_back(
        Channel{ChannelSender{executor, task, channel, options.credits, blocked_channels, limits.batch_bytes}});
  }
  if (combining_ != nullptr && placing_ != Placing::all && (combining_->requested || has_enough_senders(plan, edge))) {
    const PreAggregation::Sizes sizes{.lanes = lanes.size(),
                                      .batch_size = options.batch_size,
                                      .partials_per_batch = batch_limit_,
                                      .combiner_bytes = limits.combiner_bytes};
    pre_aggregation_.emplace(*combining_, static_cast<PreAggregation::Sender&>(*this), sizes);
  }
}

void EdgeWriter::limit_batches(std::size_t records) {
  const std::size_t former = std::exchange(batch_limit_, batch_limit_of(edge_, lanes.size(), records));
  for (std::size_t index = 0; batch_limit_ < former && index < lanes.size(); ++index) {
    if (lanes[index].batch->size() >= batch_limit_) send_batch(index);
    lanes[index].room = std::min(lanes[index].room, batch_limit_);
  }
}

void EdgeWriter::write(BatchPtr& batch, Transfer transfer) {
  transfer_ = transfer;
  write_records(batch);
  // A batch that was handed over has taken its news along.
  if (placing_ != Placing::none && has_news(*batch)) pass_on_news(*batch->places());
}

void EdgeWriter::pass_on_news(const Places& news) {
  for (std::size_t index = 0; index < lanes.size(); ++index) {
    Places& held = lanes[index].batch->make_places();
    if (placing_ == Placing::all) held.rises.insert(held.rises.end(), news.rises.begin(), news.rises.end());
    if (news.frontier) held.frontier = news.frontier;
    if (held.rises.size() >= batch_limit_) send_batch(index);
  }
}

void EdgeWriter::write_records(BatchPtr& batch) {
  const Transfer transfer = transfer_;
  if (pre_aggregation_ && pre_aggregation_->offer(*batch, watermark_)) {
    if (!batch->marks().empty()) watermark_ = std::max(watermark_, batch->marks().back().watermark);
    return;
  }

  const Route route = edge_.from.route;
  const bool to_one_lane = lanes.size() == 1 || route == Route::direct || route == Route::rebalance;
  const std::size_t chosen = next_lane_;
  if (to_one_lane && !batch->empty()) next_lane_ = (chosen + 1) % lanes.size();
  const bool news_for_other_lanes = lanes.size() > 1 && has_news(*batch);
  if (to_one_lane && transfer == Transfer::move && !news_for_other_lanes && hand_over(chosen, batch)) return;

  std::size_t from = 0;
  const auto write_until = [&](std::size_t to) {
    if (from == to) return;
    if (route == Route::keyed) {
      edge_.partitioner->scatter(*batch, from, to, watermark_, *this, transfer == Transfer::move);
    } else if (to_one_lane) {
      append(chosen, *batch, from, to, transfer);
    } else {
      for (std::size_t lane = 0; lane + 1 < lanes.size(); ++lane) append(lane, *batch, from, to, Transfer::copy);
      append(lanes.size() - 1, *batch, from, to, transfer);
    }
    from = to;
  };
  for (const Mark mark : batch->marks()) {
    write_until(mark.position);
    watermark_ = std::max(watermark_, mark.watermark);
  }
  write_until(batch->size());
}

/// Sends the operator's own batch, with no copy, and gives it the lane's empty one. False if the batch does not fit.
bool EdgeWriter::hand_over(std::size_t index, BatchPtr& batch) {
  if (batch->empty() || batch->size() > batch_limit_) return false;
  Lane& lane = lanes[index];
  send_batch(index);
  if (edge_.partitioner) edge_.partitioner->tag(*batch);
  auto& marks = batch->marks();
  const bool starts_with_a_mark = !marks.empty() && marks.front().position == 0;
  if (lane.marked < watermark_ && !starts_with_a_mark) marks.insert(marks.begin(), {0, watermark_});
  if (!marks.empty()) {
    watermark_ = std::max(watermark_, marks.back().watermark);
    lane.marked = watermark_;
  }
  std::swap(lane.batch, batch);
  send_batch(index);
  return true;
}

void EdgeWriter::append(std::size_t index, Batch& batch, std::size_t from, std::size_t to, Transfer transfer) {
  Lane& lane = lanes[index];
  while (from < to) {
    const std::size_t count = std::min(to - from, batch_limit_ - lane.batch->size());
    lane.mark(watermark_);
    if (placing_ != Placing::none) lane.batch->copy_places(lane.batch->size(), batch, from, from + count);
    lane.batch->append(batch, from, from + count, transfer == Transfer::move);
    from += count;
    if (lane.batch->size() == batch_limit_) send_batch(index);
  }
}

void EdgeWriter::make_room(std::size_t index) {
  Lane& lane = lanes[index];
  if (lane.batch->size() >= batch_limit_) send_batch(index);
  lane.batch->reserve(std::min(batch_limit_, std::max<std::size_t>(lane.batch->size() * 2, 16)));
  lane.room = std::min(batch_limit_, lane.batch->capacity());
}

void EdgeWriter::send_record(Batch& batch, std::size_t index, Millis watermark) {
  edge_.partitioner->scatter(batch, index, index + 1, watermark, *this, transfer_ == Transfer::move);
}

void EdgeWriter::send_partials(std::size_t lane, BatchPtr partials) {
  channels_[lane].records += combining_->records_in(*partials, 0, partials->size());
  ++batches_sent_;
  channels_[lane].sender.send_for_credit(message::Data{.batch = std::move(partials), .combined = true});
}

void EdgeWriter::send_batch(std::size_t index) {
  Lane& lane = lanes[index];
  if (!has_anything(*lane.batch)) return;
  channels_[index].records += lane.batch->size();
  ++batches_sent_;
  channels_[index].sender.send_for_credit(message::Data{std::move(lane.batch)});
  if (spares_.empty()) spares_.push_back(type_.make_batch());
  lane.batch = std::move(spares_.back());
  spares_.pop_back();
  lane.room = 0;
}

void EdgeWriter::flush(std::size_t index, LoneWatermark lone_watermark) {
  Lane& lane = lanes[index];
  Channel& channel = channels_[index];
  channel.owes_watermark = false;
  if (has_anything(*lane.batch)) {
    lane.mark(watermark_);
    return send_batch(index);
  }
  if (lane.marked >= watermark_) return;
  if (lone_watermark == LoneWatermark::now) {
    lane.marked = watermark_;
    channel.sender.send_for_free(message::Watermark{watermark_});
  } else if (wants_watermarks_ && channel.sender.has_credit()) {
    lane.marked = watermark_;
    channel.sender.send_for_credit(message::Watermark{watermark_});
  } else {
    channel.owes_watermark = wants_watermarks_;
  }
}

void EdgeWriter::flush() {
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) flush(lane, LoneWatermark::when_convenient);
}

void EdgeWriter::flush_where_free() {
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    if (channels_[lane].sender.credits_used() == 0) flush(lane, LoneWatermark::when_convenient);
  }
}

void EdgeWriter::release_partials() {
  if (pre_aggregation_) pre_aggregation_->release_all();
}

void EdgeWriter::send_all_held() {
  release_partials();
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) flush(lane, LoneWatermark::now);
}

void EdgeWriter::broadcast(const message::Status& status) {
  send_all_held();
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    ChannelSender& sender = channels_[lane].sender;
    if (pre_aggregation_) pre_aggregation_->void_floor(lane, sender.credits_to_come());
    sender.send_for_free(status);
  }
}

void EdgeWriter::broadcast(const Barrier& barrier) {
  send_all_held();
  for (auto& channel : channels_) channel.sender.send_for_free(barrier);
}

void EdgeWriter::broadcast(message::End end) {
  send_all_held();
  for (auto& channel : channels_) channel.sender.send_for_free(end);
}

void EdgeWriter::hurry(std::uint64_t checkpoint) {
  for (auto& channel : channels_) channel.sender.hurry(checkpoint);
}

void EdgeWriter::on_credit(std::size_t lane, message::Credit credit) {
  if (credit.spare && spares_.size() < most_spares_) spares_.push_back(std::move(credit.spare));
  if (pre_aggregation_) pre_aggregation_->on_credit(lane, credit.floor);
  channels_[lane].sender.on_credit();
  if (channels_[lane].owes_watermark) flush(lane, LoneWatermark::when_convenient);
}

void EdgeWriter::report(std::size_t lane, ChannelMetrics& metrics) const {
  metrics.records = channels_[lane].records;
  metrics.credits_used = channels_[lane].sender.credits_used();
  metrics.watermark = known_time(watermark_);
}

}  // namespace weir::detail
