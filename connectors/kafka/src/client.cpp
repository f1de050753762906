#include "client.hpp"

#include <fmt/format.h>

#include <array>

#include "io/src/certificates.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

using ConfPtr = KafkaOwned<rd_kafka_conf_t, rd_kafka_conf_destroy>;

constexpr std::string_view connecting = "connect";

std::string without_secrets(std::string text, const KafkaSettings& settings) {
  constexpr std::string_view mask = "[hidden]";
  constexpr std::array words{"password", "secret", "passphrase", "key.pem", "jaas", "oauthbearer.config"};
  for (const auto& setting : settings) {
    const std::string& value = setting.second;
    const auto in_name = [&](const char* word) { return setting.first.find(word) != std::string::npos; };
    if (value.empty() || std::ranges::none_of(words, in_name)) continue;
    for (auto at = text.find(value); at != std::string::npos; at = text.find(value, at + mask.size()))
      text.replace(at, value.size(), mask);
  }
  return printable(text);
}

void apply_settings(rd_kafka_conf_t* conf, const KafkaSettings& settings) {
  std::array<char, 512> reason{};
  for (const auto& [name, value] : settings) {
    if (rd_kafka_conf_set(conf, name.c_str(), value.c_str(), reason.data(), reason.size()) != RD_KAFKA_CONF_OK)
      throw UsageError{fmt::format("Kafka setting {}: {}.", quote(name), without_secrets(reason.data(), settings))};
  }
}

void check_settings(const KafkaSettings& settings) {
  auto reserved = kafka_consumer_settings();
  for (const char* name : {"bootstrap.servers", "metadata.broker.list", "group.id", "transactional.id", "acks",
                           "request.required.acks", "enable.idempotence", "allow.auto.create.topics"})
    reserved[name];
  for (const auto& [name, value] : settings) {
    const bool reads_aborted = name == "isolation.level" && value != "read_committed";
    if (reads_aborted || reserved.contains(name.starts_with("topic.") ? name.substr(6) : name))
      throw UsageError{fmt::format("Kafka setting {} is one that Weir sets itself. Leave it out.", quote(name))};
  }
  apply_settings(ConfPtr{rd_kafka_conf_new()}.get(), settings);
}

std::string permission_needed(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      return " The user needs the permission Read on a topic that it reads, Write on one that it writes, Create on one "
             "that is "
             "missing, and both Read and Write on the commit topic.";
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED: return " The user needs the permission Read on the group.";
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
      return " The user needs the permission Write on the topic, or before Kafka 2.8 IdempotentWrite on the cluster.";
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
      return " The user needs the permission Write on the transactional ids that start with \"weir-\".";
    default: return {};
  }
}

std::string scram_advice(const KafkaSettings& settings) {
  constexpr int version_2_6_1 = 0x02060100;
  const auto asks_for_scram = [](const auto& setting) {
    return setting.first.starts_with("sasl.mechanism") && setting.second.starts_with("SCRAM");
  };
  if (rd_kafka_version() >= version_2_6_1 || std::ranges::none_of(settings, asks_for_scram)) return {};
  return fmt::format(". If they are right and this is Kafka 4, SCRAM needs librdkafka 2.6.1 or later, and this is {}",
                     rd_kafka_version_str());
}

bool is_permanent(rd_kafka_resp_err_t code) {
  constexpr std::array codes{RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED,
                             RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED,
                             RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED,
                             RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
                             RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT,
                             RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE,
                             RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE,
                             RD_KAFKA_RESP_ERR_INVALID_RECORD,
                             RD_KAFKA_RESP_ERR_INVALID_MSG,
                             RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP,
                             RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION,
                             RD_KAFKA_RESP_ERR_POLICY_VIOLATION,
                             RD_KAFKA_RESP_ERR_INVALID_CONFIG,
                             RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR,
                             RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION,
                             RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE,
                             RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED,
                             RD_KAFKA_RESP_ERR__BAD_COMPRESSION,
                             RD_KAFKA_RESP_ERR__BAD_MSG};
  return std::ranges::count(codes, code) > 0;
}

}  // namespace

KafkaEndpoint kafka_endpoint(std::string_view address, KafkaSettings settings) {
  constexpr std::string_view scheme = "kafka://";
  constexpr std::string_view topic_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  if (address.find_first_of("@?") != std::string_view::npos)
    throw UsageError{"a Kafka address takes no user, password or query. Give them as client settings."};
  const auto slash = address.find('/', scheme.size());
  const bool has_brokers = address.starts_with(scheme) && slash != std::string_view::npos && slash > scheme.size();
  const auto topic = has_brokers ? address.substr(slash + 1) : std::string_view{};
  if (topic.empty() || topic.find_first_not_of(topic_letters) != std::string_view::npos)
    throw UsageError{quote(address) + " is not a topic's address. Write kafka://HOST:PORT/TOPIC."};
  check_settings(settings);
  return {std::string{address.substr(scheme.size(), slash - scheme.size())}, std::string{topic}, std::move(settings)};
}

KafkaSettings kafka_consumer_settings() {
  return {{"enable.auto.commit", "false"},
          {"auto.commit.enable", "false"},
          {"enable.auto.offset.store", "false"},
          {"auto.offset.reset", "error"},
          {"enable.partition.eof", "true"}};
}

std::int64_t kafka_log_end(const KafkaEndpoint& endpoint, const std::string& topic, std::int32_t partition) {
  KafkaClient client{RD_KAFKA_CONSUMER, endpoint, {}, {{"isolation.level", "read_uncommitted"}}};
  return client.offset_at(topic, partition, RD_KAFKA_OFFSET_END);
}

std::string kafka_queue_kibibytes(const InstanceContext& context, std::size_t usual_bytes, std::size_t least_bytes) {
  // The library holds about as much again in its requests and responses.
  return std::to_string(std::min(usual_bytes, std::max(context.internals().queue_bytes / 2, least_bytes)) >> 10);
}

KafkaListPtr kafka_list(const std::string& topic, std::int32_t partition, std::int64_t offset) {
  KafkaListPtr list{rd_kafka_topic_partition_list_new(1)};
  rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset = offset;
  return list;
}

KafkaClient::KafkaClient(rd_kafka_type_t type, KafkaEndpoint endpoint, const KafkaSettings& defaults,
                         const KafkaSettings& fixed)
    : endpoint_{std::move(endpoint)} {
  ConfPtr conf{rd_kafka_conf_new()};
  apply_settings(conf.get(), {{"bootstrap.servers", endpoint_.brokers},
                              {"client.id", "weir"},
                              {"allow.auto.create.topics", "false"},
                              {"socket.nagle.disable", "true"},
                              {"reconnect.backoff.max.ms", "2000"}});
  const bool has_own_authority = endpoint_.settings.contains("ssl.ca.pem") || std::getenv("SSL_CERT_FILE") != nullptr;
  if (const std::string file = certificates_elsewhere(); !file.empty() && !has_own_authority)
    apply_settings(conf.get(), {{"ssl.ca.location", file}});
  for (const KafkaSettings* settings : {&defaults, &std::as_const(endpoint_).settings, &fixed})
    apply_settings(conf.get(), *settings);
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_log_cb(conf.get(), [](const rd_kafka_t* handle, int, const char*, const char* text) {
    const auto* self = handle != nullptr ? static_cast<const KafkaClient*>(rd_kafka_opaque(handle)) : nullptr;
    if (self != nullptr) log(LogLevel::debug, "librdkafka: " + without_secrets(text, self->endpoint_.settings));
  });
  rd_kafka_conf_set_error_cb(conf.get(), [](rd_kafka_t*, int code, const char* reason, void* self) {
    static_cast<KafkaClient*>(self)->on_error(static_cast<rd_kafka_resp_err_t>(code), reason);
  });
  if (type == RD_KAFKA_PRODUCER) {
    rd_kafka_conf_set_dr_msg_cb(conf.get(), [](rd_kafka_t*, const rd_kafka_message_t* message, void* self) {
      auto& error = static_cast<KafkaClient*>(self)->delivery_error_;
      if (error == RD_KAFKA_RESP_ERR_NO_ERROR || is_permanent(message->err)) error = message->err;
    });
  }
  std::array<char, 512> reason{};
  handle_ = rd_kafka_new(type, conf.get(), reason.data(), reason.size());
  if (handle_ == nullptr)
    throw Error{"the Kafka settings do not work: " + without_secrets(reason.data(), endpoint_.settings) + "."};
  std::ignore = conf.release();
}

KafkaClient::~KafkaClient() { rd_kafka_destroy_flags(handle_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE); }

void KafkaClient::on_error(rd_kafka_resp_err_t code, const char* reason) {
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
    all_down_ = true;
    return;
  }
  if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION) login_refused_ = true;
  const std::scoped_lock lock{mutex_};
  last_error_ = reason;
}

void KafkaClient::fail(rd_kafka_resp_err_t code, std::string_view action, std::string_view detail) {
  rd_kafka_poll(handle_, 0);
  // After a fatal error every call fails with a code that says only that.
  if (const auto fatal = rd_kafka_fatal_error(handle_, nullptr, 0); is_permanent(fatal) && !is_permanent(code))
    fail(fatal, action);
  std::string cause{detail.empty() ? rd_kafka_err2str(code) : detail};
  if (const std::scoped_lock lock{mutex_}; !last_error_.empty() && !is_permanent(code)) cause += "; " + last_error_;
  const auto message = without_secrets(fmt::format("{}: cannot {}: {}", server(), action, cause), endpoint_.settings);
  if (is_permanent(code)) throw Error{message + '.' + permission_needed(code)};
  // A broker that goes down in mid-login looks the same as a refusal, so only the start makes this final.
  if (login_refused_.exchange(false))
    throw TransientError{message + ". Check the user name and password" + scram_advice(endpoint_.settings)};
  throw TransientError{action == connecting ? message + ". Check the address and security.protocol" : message};
}

KafkaTopicPtr KafkaClient::topic(const std::string& name) const {
  KafkaTopicPtr made{rd_kafka_topic_new(handle_, name.c_str(), nullptr)};
  if (!made) throw Error{fmt::format("topic {}: {}.", quote(name), rd_kafka_err2str(rd_kafka_last_error()))};
  return made;
}

std::int64_t KafkaClient::number_setting(const char* name) const {
  std::array<char, 32> text{};
  std::size_t size = text.size();
  rd_kafka_conf_get(rd_kafka_conf(handle_), name, text.data(), &size);
  return std::stoll(text.data());
}

std::string KafkaClient::cluster_id() {
  char* const id = rd_kafka_clusterid(handle_, kafka_patience_ms);
  if (id == nullptr) fail(RD_KAFKA_RESP_ERR__TIMED_OUT, connecting);
  std::string text{id};
  rd_kafka_mem_free(handle_, id);
  return text;
}

KafkaClient::TopicLayout KafkaClient::layout_of(const std::string& name) {
  const auto handle = topic(name);
  const rd_kafka_metadata_t* answer = nullptr;
  all_down_ = false;
  // Short tries first, to notice a refusal early.
  for (int timeout = 250;; timeout *= 2) {
    const auto code = rd_kafka_metadata(handle_, 0, handle.get(), &answer, timeout);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) break;
    rd_kafka_poll(handle_, 0);
    if (login_refused_ || timeout >= (all_down_ ? kafka_patience_ms / 4 : kafka_patience_ms)) fail(code, connecting);
  }
  const KafkaOwned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata{answer};
  if (metadata->topic_cnt == 0 || metadata->topics->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return {};
  if (metadata->topics->err != RD_KAFKA_RESP_ERR_NO_ERROR) fail(metadata->topics->err, "look up topic " + quote(name));
  const int partitions = metadata->topics->partition_cnt;
  return {.partitions = partitions, .replicas = partitions > 0 ? metadata->topics->partitions->replica_cnt : 0};
}

std::int64_t KafkaClient::offset_at(const std::string& name, std::int32_t partition, std::int64_t time) {
  const auto list = kafka_list(name, partition, time);
  auto code = rd_kafka_offsets_for_times(handle_, list.get(), kafka_patience_ms);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) code = list->elems->err;
  // A partition without a leader is left as it was asked.
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR && time < 0 && list->elems->offset < 0)
    code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) fail(code, fmt::format("get the offsets of {}/{}", name, partition));
  return list->elems->offset;
}

KafkaFetch::KafkaFetch(KafkaClient& client, const std::string& topic, std::int32_t partition, std::int64_t offset)
    : topic_{client.topic(topic)}, queue_{rd_kafka_queue_new(client.get())}, partition_{partition} {
  if (rd_kafka_consume_start_queue(topic_.get(), partition, offset, queue_.get()) != 0)
    client.fail(rd_kafka_last_error(), fmt::format("read {}/{}", topic, partition));
}

}  // namespace weir::detail
