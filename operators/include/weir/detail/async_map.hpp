#pragma once

#include <deque>
#include <mutex>

#include "weir/detail/operator.hpp"

namespace weir {

/// How `async_map` makes its requests.
struct AsyncOptions {
  /// The most requests in flight per instance.
  std::size_t capacity = 100;
  /// Whether results keep the order of their records. Either way none crosses a watermark.
  bool ordered = true;
  /// For each attempt.
  Duration timeout{30'000};
  /// How often a request that fails or times out is made again before the job fails.
  std::uint32_t retries = 0;
  /// Before the first retry; it doubles for each further one.
  Duration retry_delay{100};
};

namespace detail {

template <class Out>
struct Replies {
  struct Answer {
    std::uint64_t request;
    std::uint32_t attempt;
    std::optional<Out> value;
    std::string error;
  };

  std::mutex mutex;
  std::vector<Answer> answers;
  std::function<void()> wake;
};

}  // namespace detail

/// The way to answer one request, from any thread and at any time. Only the first answer counts.
template <class Out>
class Reply {
public:
  Reply(std::shared_ptr<detail::Replies<Out>> replies, std::uint64_t request, std::uint32_t attempt)
      : replies_{std::move(replies)}, request_{request}, attempt_{attempt} {}

  void succeed(Out value) const { post(std::move(value), {}); }
  void fail(std::string cause) const { post(std::nullopt, std::move(cause)); }

private:
  void post(std::optional<Out> value, std::string error) const {
    const std::lock_guard lock{replies_->mutex};
    replies_->answers.push_back({request_, attempt_, std::move(value), std::move(error)});
    if (replies_->answers.size() == 1) replies_->wake();
  }

  std::shared_ptr<detail::Replies<Out>> replies_;
  std::uint64_t request_;
  std::uint32_t attempt_;
};

namespace detail {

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
    } while (++from < to && !saturated_);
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

  void enqueue(T record, Millis time) {
    const auto number = next_number_++;
    Entry& entry = queue_.emplace(number, Entry{std::move(record), time}).first->second;
    ++requests_;
    update_flags();
    attempt(number, entry);
  }

  void enqueue_watermark(Millis watermark) {
    if (!queue_.empty() && !queue_.rbegin()->second.record) queue_.rbegin()->second.time = watermark;
    else queue_.emplace(next_number_++, Entry{std::nullopt, watermark});
  }

  void set_due(Entry& entry, Duration delay) {
    constexpr Duration longest = std::chrono::days{365};
    entry.due = context_.clock.steady() + std::min(delay, longest).count() * nanos_per_milli;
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
    set_due(entry, options_.retry_delay * (1 << std::min<std::uint32_t>(entry.attempt++, 10)));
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

}  // namespace detail
}  // namespace weir
