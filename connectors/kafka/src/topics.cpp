#include "topics.hpp"

#include <fmt/format.h>

#include <array>

namespace weir::detail {
namespace {

constexpr int brokers_default = -1;
constexpr Millis half_an_hour = 30 * 60'000;

KafkaEventPtr admin_answer(KafkaClient& client, std::string_view action, FunctionRef<void(rd_kafka_queue_t*)> ask) {
  const KafkaQueuePtr queue{rd_kafka_queue_new(client.get())};
  ask(queue.get());
  KafkaEventPtr answer{rd_kafka_queue_poll(queue.get(), 4 * kafka_patience_ms)};
  if (!answer) client.fail(RD_KAFKA_RESP_ERR__TIMED_OUT, action);
  return answer;
}

void create_topic(KafkaClient& client, const std::string& name, KafkaClient::TopicLayout layout,
                  const KafkaSettings& config) {
  const auto action = "create topic " + quote(name);
  std::array<char, 256> reason{};
  const KafkaOwned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> topic{
      rd_kafka_NewTopic_new(name.c_str(), layout.partitions, layout.replicas, reason.data(), reason.size())};
  if (!topic) client.fail(RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION, action, reason.data());
  for (const auto& [key, value] : config) rd_kafka_NewTopic_set_config(topic.get(), key.c_str(), value.c_str());
  auto* request = topic.get();
  const auto answer = admin_answer(client, action, [&](rd_kafka_queue_t* queue) {
    rd_kafka_CreateTopics(client.get(), &request, 1, nullptr, queue);
  });
  if (const auto code = rd_kafka_event_error(answer.get()); code != RD_KAFKA_RESP_ERR_NO_ERROR)
    client.fail(code, action);
  std::size_t count = 0;
  const auto* result = *rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(answer.get()), &count);
  const auto code = rd_kafka_topic_result_error(result);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR && code != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS)
    client.fail(code, action, rd_kafka_topic_result_error_string(result));
}

/// Empty if the broker does not tell, as when the user may not read a topic's configuration.
KafkaSettings configuration_of(KafkaClient& client, const std::string& name) {
  const KafkaOwned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource{
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, name.c_str())};
  auto* request = resource.get();
  const auto answer = admin_answer(client, "describe topic " + quote(name), [&](rd_kafka_queue_t* queue) {
    rd_kafka_DescribeConfigs(client.get(), &request, 1, nullptr, queue);
  });
  if (rd_kafka_event_error(answer.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) return {};
  std::size_t count = 0;
  const auto** resources =
      rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(answer.get()), &count);
  if (count == 0) return {};
  const auto** entries = rd_kafka_ConfigResource_configs(*resources, &count);
  KafkaSettings configuration;
  for (const auto* entry : std::span{entries, count}) {
    if (const char* value = rd_kafka_ConfigEntry_value(entry)) configuration[rd_kafka_ConfigEntry_name(entry)] = value;
  }
  return configuration;
}

}  // namespace

TopicLimits ensure_output_topic(KafkaClient& client) {
  const auto& name = client.endpoint().topic;
  if (client.count_partitions(name) == 0) create_topic(client, name, {brokers_default, brokers_default}, {});
  auto configuration = configuration_of(client, name);
  // Hardly a topic keeps its messages for less than an hour.
  if (configuration.empty()) return {.oldest = half_an_hour, .newest = half_an_hour};
  const auto number = [&](const char* setting) -> std::int64_t {
    const auto found = configuration.find(setting);
    return found == configuration.end() || found->second.starts_with('-') ? max_time : std::stoll(found->second);
  };
  const auto& policy = configuration["cleanup.policy"];
  const Millis kept_for = policy.find("delete") != std::string::npos ? number("retention.ms") : max_time;
  const Millis either_way = number("message.timestamp.difference.max.ms");
  return {.largest_batch = number("max.message.bytes"),
          .needs_keys = policy.find("compact") != std::string::npos,
          .oldest = std::min({kept_for / 2, either_way, number("message.timestamp.before.max.ms")}),
          .newest = std::min(either_way, number("message.timestamp.after.max.ms"))};
}

void ensure_commit_topic(KafkaClient& client, const std::string& name) {
  if (client.count_partitions(name) == 0) {
    // A marker that is lost repeats output, so it must be as safe as that is.
    const int replicas = client.layout_of(client.endpoint().topic).replicas;
    const KafkaClient::TopicLayout layout{1, replicas > 0 ? replicas : brokers_default};
    try {
      // Every start reads all markers, and only closed segments are compacted.
      return create_topic(client, name, layout, {{"cleanup.policy", "compact"}, {"segment.bytes", "4194304"}});
    } catch (const TransientError&) {
      throw;
    } catch (const Error&) {
      // Some brokers' policies refuse small segments.
      return create_topic(client, name, layout, {{"cleanup.policy", "compact"}});
    }
  }
  if (configuration_of(client, name)["cleanup.policy"].find("delete") != std::string::npos) {
    throw Error{
        fmt::format("topic {} would let commit markers expire, and output could then be written twice. Set its "
                    "cleanup.policy to compact.",
                    quote(name))};
  }
}

}  // namespace weir::detail
