#pragma once

#include <map>

#include "weir/process.hpp"

namespace weir::detail {

/// Requests and watermarks wait in one queue. A checkpoint saves it, and a restore makes the requests again.
template <class T, class Out, class Fn>
class AsyncMap final : public Operator {
public:
  AsyncMap(OperatorContext& context, Fn fn, AsyncOptions options)
      : Operator{context},
        fn_{std::move(fn)},
        options_{options},
        saved_{context.state.list<std::pair<std::optional<T>, Millis>>("requests", Redistribution::split)} {
    forwards_watermarks_ = false;
    replies_->wake = context.wake;
  }

  void start() override {
    for (auto& [record, time] : saved_) {
      if (record) enqueue(std::move(*record), time);
      else if (!context_.state.rescaled()) enqueue_watermark(time);
    }
    // After a rescale it is not known which requests came before the watermark, so it waits for them all.
    if (context_.state.rescaled()) fire(0);
    else if (queue_.size() == requests_) context_.emit_watermark(context_.watermark);
  }

  std::size_t process(std::size_t, Batch& batch, std::size_t from, std::size_t to) override {
    do {
      enqueue(std::move(values_of<T>(batch)[from]), batch.times()[from]);
      ++from;
    } while (from < to && !saturated_);
    return from;
  }

  bool fire(std::size_t) override {
    enqueue_watermark(context_.watermark);
    release();
    return true;
  }

  Nanos next_tick() override { return next_due_; }

  void tick(std::size_t) override {
    std::vector<typename Replies<Out>::Answer> answers;
    {
      const std::lock_guard lock{replies_->mutex};
      answers.swap(replies_->answers);
    }
    for (auto& answer : answers) {
      const auto found = queue_.find(answer.request);
      if (found == queue_.end()) continue;
      Entry& entry = found->second;
      if (entry.result || entry.resting || entry.attempt != answer.attempt) continue;
      if (answer.value) entry.result = std::move(answer.value);
      else give_up_attempt(entry, answer.error);
    }
    if (context_.clock.steady() >= next_due_) check_deadlines();
    release();
  }

  void before_snapshot(CheckpointId) override {
    saved_.clear();
    for (const auto& [number, entry] : queue_) saved_.emplace_back(entry.record, entry.time);
  }

private:
  /// A request, or without a record a watermark.
  struct Entry {
    std::optional<T> record;
    Millis time = 0;
    std::optional<Out> result{};
    std::uint32_t attempt = 0;
    /// When the attempt times out or, while `resting`, when the next begins.
    Nanos due = never;
    bool resting = false;
  };

  std::uint64_t take_number() { return next_number_++; }

  void enqueue(T record, Millis time) {
    const auto number = take_number();
    Entry& entry = queue_.emplace(number, Entry{std::move(record), time}).first->second;
    ++requests_;
    update_flags();
    attempt(number, entry);
  }

  void enqueue_watermark(Millis watermark) {
    if (!queue_.empty() && !queue_.rbegin()->second.record) queue_.rbegin()->second.time = watermark;
    else queue_.emplace(take_number(), Entry{std::nullopt, watermark});
  }

  void set_due(Entry& entry, Duration delay) {
    constexpr Duration longest = std::chrono::days{365};
    entry.due = context_.clock.steady() + nanos(std::min(delay, longest));
    next_due_ = std::min(next_due_, entry.due);
  }

  void attempt(std::uint64_t number, Entry& entry) {
    entry.resting = false;
    set_due(entry, options_.timeout);
    fn_(std::as_const(*entry.record), Reply<Out>{replies_, number, entry.attempt});
  }

  void give_up_attempt(Entry& entry, const std::string& cause) {
    if (entry.attempt == options_.retries)
      throw TransientError{"a request failed " + std::to_string(entry.attempt + 1) +
                           " time(s), last with: " + printable(cause)};
    set_due(entry, options_.retry_delay * (1 << std::min<std::uint32_t>(entry.attempt, 10)));
    ++entry.attempt;
    entry.resting = true;
  }

  void check_deadlines() {
    const Nanos now = context_.clock.steady();
    next_due_ = never;
    for (auto& [number, entry] : queue_) {
      if (!entry.record || entry.result) continue;
      if (entry.due > now) next_due_ = std::min(next_due_, entry.due);
      else if (entry.resting) attempt(number, entry);
      else give_up_attempt(entry, "no reply within " + format_duration(options_.timeout));
    }
  }

  void release() {
    for (auto at = queue_.begin(); at != queue_.end();) {
      Entry& entry = at->second;
      if (entry.result) {
        out_.push(std::move(*entry.result), entry.time);
        --requests_;
      } else if (!entry.record && at == queue_.begin()) {
        context_.emit_watermark(entry.time);
      } else if (entry.record && !options_.ordered) {
        ++at;
        continue;
      } else {
        break;
      }
      at = queue_.erase(at);
    }
    update_flags();
  }

  void update_flags() {
    saturated_ = requests_ >= options_.capacity;
    awaiting_ = requests_ > 0;
  }

  Fn fn_;
  AsyncOptions options_;
  std::vector<std::pair<std::optional<T>, Millis>>& saved_;
  Output<Out> out_{context_.ports[0]};
  std::shared_ptr<Replies<Out>> replies_ = std::make_shared<Replies<Out>>();
  std::map<std::uint64_t, Entry> queue_;
  std::uint64_t next_number_ = 0;
  std::size_t requests_ = 0;
  Nanos next_due_ = never;
};

}  // namespace weir::detail
