#include <fmt/format.h>

#include <charconv>

#include "connectors/common/src/schema_registry.hpp"
#include "operators/src/source_extension.hpp"
#include "partition_reader.hpp"

namespace weir::detail {
namespace {

/// The position of a partition that was there when the job first started. It reaches the other nodes with the plan.
constexpr std::string_view at_first_start = "first start";

std::int32_t partition_of(const std::string& split) { return std::stoi(split.substr(split.rfind('/') + 1)); }

class KafkaSource final : public AnySource, private SourceExtension {
public:
  KafkaSource(std::string_view address, KafkaSourceOptions options, KafkaRecordType type);

  Traits traits() const override;
  std::vector<std::string> splits(const SplitRequest& request) override;
  void start(InstanceContext& context) override;
  std::unique_ptr<AnyReader> open_reader(const std::string& split, const std::string& position) override;
  SourceExtension* runtime_extension() override { return this; }

private:
  std::string kind() const override { return "Kafka"; }
  bool reads(const std::string& split) const override { return split.starts_with(endpoint_.topic + '/'); }
  void plan_splits(std::vector<SavedSplit>& splits, const SplitPlanning& planning) override;
  std::string position_text(const std::string& saved) const override { return saved.substr(0, saved.find(' ')); }
  std::string position_at(const SavedSplit& split, const std::string& text) const override;
  void end_at_present(bool /*for_good*/) override { options_.until_end = true; }
  KafkaPosition find_start(const std::string& split, std::int32_t partition, const std::string& position) const;
  std::int64_t first_offset(std::int32_t partition, bool from_first_start) const;

  KafkaEndpoint endpoint_;
  KafkaSourceOptions options_;
  KafkaRecordType type_;
  std::optional<SchemaRegistry> registry_;
  std::shared_ptr<KafkaFirstRead> first_read_;
  std::shared_ptr<KafkaConsumer> consumer_;
  /// As the plan found them.
  std::int32_t partitions_ = 0;
};

KafkaSource::KafkaSource(std::string_view address, KafkaSourceOptions options, KafkaRecordType type)
    : endpoint_{kafka_endpoint(address, options.settings)},
      options_{std::move(options)},
      type_{std::move(type)},
      first_read_{std::make_shared<KafkaFirstRead>()} {
  check_format(options_.format, type_.value);
  if (!options_.schema_registry.empty()) registry_.emplace(options_.schema_registry);
  if (options_.start == decltype(options_.start){KafkaStart::committed} && options_.group.empty())
    throw UsageError{"starting from committed offsets needs a consumer group. Name one."};
  if (options_.discovery <= Duration::zero()) throw UsageError{"the discovery interval must be above zero."};
}

SourceTraits KafkaSource::traits() const {
  return {.timestamps = true, .discovery = options_.until_end ? std::nullopt : std::optional{options_.discovery}};
}

/// A split is named TOPIC/PARTITION, so that the brokers' addresses may change between runs.
std::vector<std::string> KafkaSource::splits(const SplitRequest& request) {
  const auto& topic = endpoint_.topic;
  const auto names = [&](std::int32_t count) {
    std::vector<std::string> all(count);
    for (std::int32_t partition = 0; partition < count; ++partition)
      all[partition] = fmt::format("{}/{}", topic, partition);
    return all;
  };
  if (consumer_) return names(consumer_->report_outage() ? 0 : consumer_->client().count_partitions(topic));

  for (const auto& split : request.known) {
    if (!reads(split)) {
      throw Error{fmt::format(
          "the checkpoint was reading {}, not topic {}. Name the same topics, or pass --drop-state with the "
          "source's name to read the new one and keep all other state.",
          quote(split), quote(topic))};
    }
  }
  KafkaClient client{RD_KAFKA_CONSUMER, endpoint_, {}, {}};
  partitions_ = client.count_partitions(topic);
  auto all = names(partitions_);
  if (all.empty()) throw Error{fmt::format("{} has no topic {}. Check its name.", client.server(), quote(topic))};
  first_read_->begin(request.known.empty() ? all : std::vector<std::string>{});
  return all;
}

void KafkaSource::plan_splits(std::vector<SavedSplit>& splits, const SplitPlanning& planning) {
  const bool first_start = splits.empty();
  add_listed_splits(*this, splits, planning.parallelism);
  if (!first_start && options_.start != KafkaSourceOptions{}.start) {
    log(LogLevel::info, fmt::format("topic {} goes on from the checkpoint's offsets, so its starting position is "
                                    "ignored. To move a partition, pass --seek {}/PARTITION=OFFSET.",
                                    quote(endpoint_.topic), printable(endpoint_.topic)));
  }
  // A topic never loses a partition.
  std::erase_if(splits, [&](const SavedSplit& split) {
    if (partition_of(split.name) < partitions_) return false;
    refuse_other_log(planning.may_drop_state, split.name, "there is no such partition now");
    return true;
  });
  for (auto& split : splits) {
    if (first_start) split.position = at_first_start;
  }
}

std::string KafkaSource::position_at(const SavedSplit& /*split*/, const std::string& text) const {
  if (text == "earliest") return KafkaPosition{.next = -1}.text();
  std::int64_t offset = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, offset) != std::from_chars_result{end, {}} || offset < 0)
    throw UsageError{"--seek: a position in a partition is the offset to read next, or earliest."};
  return KafkaPosition{.next = offset}.text();
}

void KafkaSource::start(InstanceContext& context) {
  consumer_ = std::make_shared<KafkaConsumer>(context, endpoint_, options_.group);
}

/// Negative for the earliest.
std::int64_t KafkaSource::first_offset(std::int32_t partition, bool from_first_start) const {
  if (const auto* time = std::get_if<Timestamp>(&options_.start)) {
    // Asked first, so that a message that arrives between the two look-ups is not passed over.
    const auto end = consumer_->offset_at(partition, RD_KAFKA_OFFSET_END);
    const auto found = consumer_->offset_at(partition, std::max<Millis>(millis(*time), 0));
    return found >= 0 ? found : end;
  }
  auto start = std::get<KafkaStart>(options_.start);
  if (start == KafkaStart::committed) {
    const std::int64_t offset = consumer_->group_offset(partition);
    if (offset >= 0 || !type_.new_group_starts_at_end) return offset;
    start = KafkaStart::latest;
  }
  // All of a partition that was added later is newer than the job's start.
  return start == KafkaStart::latest && from_first_start ? consumer_->offset_at(partition, RD_KAFKA_OFFSET_END) : -1;
}

/// Its offset is negative for the earliest.
KafkaPosition KafkaSource::find_start(const std::string& split, std::int32_t partition,
                                      const std::string& position) const {
  const std::string& cluster = consumer_->cluster_id();
  if (position.empty() || position == at_first_start) return {first_offset(partition, !position.empty()), cluster};
  auto saved = KafkaPosition::from_text(position);
  if (saved.cluster.empty()) saved.cluster = cluster;
  if (saved.cluster == cluster) return saved;
  refuse_other_log(consumer_->may_drop_state(), split,
                   fmt::format("it was saved in the cluster {}, and this is {}", quote(saved.cluster), quote(cluster)));
  return {-1, cluster};
}

std::unique_ptr<AnyReader> KafkaSource::open_reader(const std::string& split, const std::string& position) {
  const std::int32_t partition = partition_of(split);
  const auto earliest = consumer_->offset_at(partition, RD_KAFKA_OFFSET_BEGINNING);
  KafkaPosition from = find_start(split, partition, position);
  if (from.next < 0) from.next = earliest;
  const auto end = consumer_->offset_at(partition, RD_KAFKA_OFFSET_END);
  // Past the committed end, it may be behind a transaction that is still open.
  const bool beyond_the_log = from.next > end && from.next > consumer_->log_end(partition);
  if (beyond_the_log && from.witness) {
    refuse_other_log(consumer_->may_drop_state(), split,
                     fmt::format("it is {}, and the partition ends at {}", from.next, end));
    from = {earliest, from.cluster};
  } else if (beyond_the_log || from.next < earliest) {
    throw_offset_gone(split, from.next, fmt::format("it starts at {} and ends at {}", earliest, end));
  }
  consumer_->watch(partition, end);
  KafkaPartitionReader::Range range{.split = split,
                                    .partition = partition,
                                    .from = std::move(from),
                                    .earliest = earliest,
                                    .end = end,
                                    .until = options_.until_end ? std::optional{end} : std::nullopt};
  auto decoder = registry_ ? make_registry_decoder(*registry_, {type_.value, options_.format}, consumer_->context())
                           : make_decoder(Format::plain, type_.value, options_.format);
  return std::make_unique<KafkaPartitionReader>(consumer_, std::move(range), type_, std::move(decoder), first_read_);
}

}  // namespace

BuiltInSource make_kafka_source(std::string_view address, const KafkaSourceOptions& options,
                                const KafkaRecordType& type) {
  return BuiltInSource::of(KafkaSource{address, options, type});
}

}  // namespace weir::detail
