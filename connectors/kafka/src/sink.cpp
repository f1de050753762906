#include <fmt/format.h>

#include <deque>
#include <thread>

#include "committer.hpp"
#include "formats/src/row_maker.hpp"
#include "message_builder.hpp"
#include "registered_sink.hpp"
#include "topics.hpp"

namespace weir {
namespace detail {
namespace {

struct KafkaSinkSpec {
  KafkaEndpoint endpoint;
  KafkaSinkOptions options;
  MessageSchemas schemas;
};

/// Sends at once, or holds output in checkpoints and writes it in a transaction when they complete. A Kafka
/// transaction cannot be resumed by another process, so none is open while a checkpoint is taken.
class KafkaSink final : public AnySink {
public:
  KafkaSink(KafkaSinkSpec spec, const RecordType& type, std::shared_ptr<std::atomic<bool>> ever_reached)
      : spec_{std::move(spec)}, type_{type}, builder_{type, spec_.options}, ever_reached_{std::move(ever_reached)} {}

  std::string built_in_kind() const override { return "Kafka"; }
  std::string describe_target() const override { return "topic " + spec_.endpoint.topic; }

  void open(InstanceContext& context) override {
    context_ = &context;
    builder_.key_start = register_schema(spec_.schemas.key, "-key");
    builder_.value_start = register_schema(spec_.schemas.value, "-value");
    // Without checkpoints nothing is replayed, so there is nothing for a transaction to keep from repeating.
    const bool transactional = spec_.options.exactly_once && context.checkpoint_interval();
    KafkaClient client{RD_KAFKA_PRODUCER, spec_.endpoint, {}, {}};
    if (transactional) check_timeout(Duration{client.number_setting("transaction.timeout.ms")});
    reach(client, transactional);
    if (!transactional) {
      direct_.emplace(context, target_);
      return;
    }
    open_.transactional_id = id_prefix() + std::to_string(context.instance());
    open_.topic = spec_.endpoint.topic;
    open_.commit_topic = spec_.options.commit_topic;
    // It connects on its first commit, which follows instance 0's recovery: that may use this id too.
    committer_.emplace(context, target_, open_);
  }

  void recover(std::span<const std::string> prepared) override {
    if (committer_ && context_->start().epoch > 1) {
      context_->retry("Kafka at " + spec_.endpoint.brokers, [&] {
        check_no_marker_is_ahead(spec_.endpoint, spec_.options.commit_topic, id_prefix(), context_->start());
      });
    }
    std::vector<KafkaTransaction> transactions;
    for (const auto& bytes : prepared) {
      if (auto transaction = KafkaTransaction::from_bytes(bytes); is_for_this_cluster(transaction))
        transactions.push_back(std::move(transaction));
    }
    std::map<std::string, KafkaCommitter> formers;
    // All are fenced first, because one's open transaction hides the others' markers.
    for (const auto& transaction : transactions)
      formers.try_emplace(transaction.transactional_id, *context_, target_, transaction).first->second.fence();
    for (auto& transaction : transactions) {
      KafkaCommitter& former = formers.at(transaction.transactional_id);
      if (former.has_committed(transaction)) continue;
      // The topic's limits may have changed since, and release 1.0 did not read them.
      const auto refused = [&](const auto& message) {
        return transaction.topic == spec_.endpoint.topic && rejects(message);
      };
      // They are in no checkpoint until the next one, so the log says it too.
      if (const auto count = std::erase_if(transaction.messages, refused); count > 0)
        log(LogLevel::warning, fmt::format("topic {} cannot take {} of the messages that the checkpoint held for it.",
                                           quote(transaction.topic), count));
      former.commit(transaction);
    }
  }

  void write_batch(Batch& batch, std::size_t from, std::size_t to) override {
    std::size_t written = 0;
    for (std::size_t i = from; i < to; ++i) {
      std::size_t bytes = 0;
      try {
        bytes = builder_.build(batch, i, message_);
      } catch (const ValueError& error) {
        context_->reject({describe_target(), error.cause, record_as_text(type_, batch, i)});
        continue;
      }
      message_.time = batch.times()[i];
      // Found now, or a checkpoint would hold a message that can never be sent.
      if (rejects(message_)) continue;
      written += bytes;
      if (direct_) direct_->send(message_);
      else open_.messages.push_back(message_);
    }
    if (direct_) direct_->check_deliveries();
    else hold(written);
  }

  std::string prepare(CheckpointId id) override {
    if (direct_) direct_->await_deliveries();
    if (open_.messages.empty()) return {};
    open_.checkpoint = id;
    auto bytes = open_.bytes();
    open_.messages.clear();
    prepared_bytes_.push_back(std::exchange(open_bytes_, 0));
    return bytes;
  }

  void commit(std::string_view transaction) override {
    committer_->commit(KafkaTransaction::from_bytes(transaction));
    pending_bytes_ -= prepared_bytes_.front();
    prepared_bytes_.pop_front();
    context_->gauge("kafka_pending_bytes") = static_cast<double>(pending_bytes_);
  }

private:
  std::string id_prefix() const { return fmt::format("weir-{}-{}-", context_->run(), context_->name()); }

  std::string register_schema(const std::optional<RegisteredSchema>& schema, const char* suffix) const {
    if (!schema) return {};
    const std::string subject = schema->subject.empty() ? spec_.endpoint.topic + suffix : schema->subject;
    return schema->registry.register_schema(*context_, subject, schema->text);
  }

  /// False if the topic can take it.
  bool rejects(const KafkaOutgoing& message) {
    auto refusal = target_.refusal_of(message);
    if (refusal) context_->reject(std::move(*refusal));
    return refusal.has_value();
  }

  /// Whether it has been written can be told only in the cluster that it was for.
  bool is_for_this_cluster(const KafkaTransaction& transaction) const {
    if (transaction.cluster.empty() || transaction.cluster == open_.cluster) return true;
    if (context_->internals().state.may_drop_state()) return false;
    throw Error{fmt::format(
        "the checkpoint holds output that may not be committed yet, for topic {} of the Kafka cluster {}, and {} is "
        "cluster {}. Run the job once with the old cluster and stop it, or pass --allow-dropped-state to discard that "
        "output.",
        quote(transaction.topic), quote(transaction.cluster), spec_.endpoint.brokers, quote(open_.cluster))};
  }

  void check_timeout(Duration timeout) const {
    const auto interval = *context_->checkpoint_interval();
    if (!spec_.endpoint.settings.contains("transaction.timeout.ms") || timeout >= interval) return;
    throw UsageError{
        fmt::format("transaction.timeout.ms, {}, is shorter than the checkpoint interval, {}. A transaction "
                    "writes a whole interval's output, so raise the timeout.",
                    format_duration(timeout), format_duration(interval))};
  }

  /// A server that has never answered is more likely a mistake than an outage.
  void reach(KafkaClient& client, bool transactional) {
    const auto ensure_topics = [&] {
      target_ = KafkaTarget::of(client);
      open_.cluster = client.cluster_id();
      if (transactional) ensure_commit_topic(client, spec_.options.commit_topic);
    };
    if (*ever_reached_) return context_->retry(client.server(), ensure_topics);
    try {
      ensure_topics();
    } catch (const TransientError& error) {
      throw Error{std::string{error.what()} + "."};
    }
    *ever_reached_ = true;
  }

  /// Blocking would keep out the barrier that frees the memory, so the second half is spread over four intervals.
  void hold(std::size_t bytes) {
    open_bytes_ += bytes;
    pending_bytes_ += bytes;
    context_->gauge("kafka_pending_bytes") = static_cast<double>(pending_bytes_);
    const std::size_t limit = spec_.options.max_pending_bytes;
    if (pending_bytes_ > limit) {
      throw Error{
          fmt::format("more than {} bytes for topic {} are waiting for a checkpoint. See why checkpoints do not "
                      "complete, or raise max_pending_bytes.",
                      limit, quote(spec_.endpoint.topic))};
    }
    if (pending_bytes_ <= limit / 2) return;
    const auto interval = std::max(*context_->checkpoint_interval(), Duration{1000});
    const auto until = std::chrono::steady_clock::now() + interval * (8.0 * bytes / limit);
    for (auto now = std::chrono::steady_clock::now(); now < until && !context_->internals().cancelled;
         now = std::chrono::steady_clock::now())
      std::this_thread::sleep_for(std::min<std::chrono::duration<double>>(until - now, Duration{50}));
  }

  KafkaSinkSpec spec_;
  RecordType type_;
  KafkaMessageBuilder builder_;
  std::shared_ptr<std::atomic<bool>> ever_reached_;
  InstanceContext* context_ = nullptr;
  KafkaTarget target_;
  KafkaOutgoing message_;
  std::optional<KafkaProducer> direct_;
  std::optional<KafkaCommitter> committer_;
  KafkaTransaction open_;
  std::size_t open_bytes_ = 0;
  std::deque<std::size_t> prepared_bytes_;
  std::size_t pending_bytes_ = 0;
};

BuiltInSink::Factory kafka_sink_factory(KafkaSinkSpec spec, const RecordType& type) {
  const KafkaMessageBuilder builder{type, spec.options};
  if (!builder.value_schema().empty())
    spec.schemas.value = {SchemaRegistry{spec.options.schema_registry}, {}, builder.value_schema()};
  return [spec, type, reached = std::make_shared<std::atomic<bool>>(false)] {
    return std::make_unique<KafkaSink>(spec, type, reached);
  };
}

}  // namespace

BuiltInSink kafka_sink_with_schemas(std::string_view address, KafkaSinkOptions options, MessageSchemas schemas) {
  auto endpoint = kafka_endpoint(address, options.settings);
  if (options.commit_topic.empty()) options.commit_topic = "weir-commits-" + endpoint.topic;
  if (options.commit_topic == endpoint.topic) throw UsageError{"kafka_sink: commit markers need a topic of their own."};
  const KafkaSinkSpec spec{std::move(endpoint), std::move(options), std::move(schemas)};
  return BuiltInSink{std::bind_front(kafka_sink_factory, spec)};
}

}  // namespace detail

detail::BuiltInSink kafka_sink(std::string_view address, KafkaSinkOptions options) {
  return detail::kafka_sink_with_schemas(address, std::move(options), {});
}

}  // namespace weir
