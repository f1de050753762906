#include "consumer.hpp"

#include <fmt/format.h>

#include "core/src/threads.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

KafkaSettings settings_for_group(const std::string& group) {
  auto settings = kafka_consumer_settings();
  if (!group.empty()) settings["group.id"] = group;
  return settings;
}

}  // namespace

KafkaConsumer::KafkaConsumer(InstanceContext& context, const KafkaEndpoint& endpoint, std::string group)
    : context_{context},
      // A fetch that waits on quiet partitions holds up the others. The group is never joined, so its session
      // timeout only limits how long closing waits for a coordinator.
      client_{RD_KAFKA_CONSUMER,
              endpoint,
              {{"fetch.wait.max.ms", "100"},
               {"queued.max.messages.kbytes", kafka_queue_kibibytes(context, 16 << 20, 1 << 20)},
               {"session.timeout.ms", "4000"}},
              settings_for_group(group)},
      group_{std::move(group)},
      group_answers_{rd_kafka_queue_new(client_.get())},
      watcher_{start_thread([this] { keep_watching(); })} {}

KafkaConsumer::~KafkaConsumer() {
  {
    const std::scoped_lock lock{mutex_};
    closing_ = true;
  }
  changed_.notify_one();
  collect_group_answers(kafka_patience_ms);
  watcher_.join();
}

std::int64_t KafkaConsumer::offset_at(std::int32_t partition, std::int64_t time) {
  std::int64_t offset = 0;
  context_.retry(client_.server(), [&] { offset = client_.offset_at(client_.endpoint().topic, partition, time); });
  return offset;
}

std::int64_t KafkaConsumer::log_end(std::int32_t partition) {
  std::int64_t offset = 0;
  context_.retry(client_.server(),
                 [&] { offset = kafka_log_end(client_.endpoint(), client_.endpoint().topic, partition); });
  return offset;
}

const std::string& KafkaConsumer::cluster_id() {
  if (cluster_id_.empty()) context_.retry(client_.server(), [&] { cluster_id_ = client_.cluster_id(); });
  return cluster_id_;
}

std::int64_t KafkaConsumer::group_offset(std::int32_t partition) {
  const auto list = kafka_list(client_.endpoint().topic, partition, RD_KAFKA_OFFSET_INVALID);
  context_.retry(client_.server(), [&] {
    auto code = rd_kafka_committed(client_.get(), list.get(), kafka_patience_ms);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) code = list->elems->err;
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) client_.fail(code, "get the offsets of group " + quote(group_));
  });
  return list->elems->offset;
}

void KafkaConsumer::tell_group(std::int32_t partition, std::int64_t offset) {
  if (group_.empty()) return;
  collect_group_answers(0);
  const auto list = kafka_list(client_.endpoint().topic, partition, offset);
  if (rd_kafka_commit_queue(client_.get(), list.get(), group_answers_.get(), nullptr, nullptr) ==
      RD_KAFKA_RESP_ERR_NO_ERROR)
    ++unanswered_;
}

void KafkaConsumer::collect_group_answers(int timeout_ms) {
  for (; unanswered_ > 0; --unanswered_) {
    const KafkaEventPtr answer{rd_kafka_queue_poll(group_answers_.get(), timeout_ms)};
    if (!answer) return;
    const auto code = rd_kafka_event_error(answer.get());
    const bool failed = code != RD_KAFKA_RESP_ERR_NO_ERROR;
    const bool newly_failed = failed && !group_warned_;
    group_warned_ = failed;
    if (newly_failed) {
      log(LogLevel::warning, fmt::format("group {} did not take the job's offsets: {}. Lag tools will be behind.",
                                         quote(group_), rd_kafka_err2str(code)));
    }
  }
}

void KafkaConsumer::watch(std::int32_t partition, std::int64_t end) {
  const std::scoped_lock lock{mutex_};
  ends_[partition] = {end, system_clock().steady()};
}

KafkaConsumer::End KafkaConsumer::end_of(std::int32_t partition) {
  const std::scoped_lock lock{mutex_};
  return ends_.at(partition);
}

void KafkaConsumer::wake_fetcher() {
  const std::scoped_lock lock{mutex_};
  woken_ = true;
  changed_.notify_one();
}

std::uint64_t KafkaConsumer::interruptions() {
  const std::scoped_lock lock{mutex_};
  count_silence();
  return interruptions_;
}

void KafkaConsumer::count_silence() {
  constexpr Nanos longest_silence = 1000 * nanos_per_milli;
  const Nanos now = system_clock().steady();
  if (now - silent_since_ < longest_silence) return;
  ++interruptions_;
  silent_since_ = now;
}

bool KafkaConsumer::report_outage() {
  constexpr auto kind = "server_unavailable";
  const std::scoped_lock lock{mutex_};
  if (!permanent_fault_.empty()) throw Error{permanent_fault_};
  if (outage_.empty()) {
    context_.internals().resolve(kind);
    return false;
  }
  context_.internals().raise({kind,
                              {},
                              fmt::format("{} is waiting for {}.", quote(context_.name()), client_.server()),
                              fmt::format("The attempt failed with: {}.", outage_),
                              "Bring the server back. Nothing is lost meanwhile: the job waits and tries again."});
  return true;
}

void KafkaConsumer::keep_watching() {
  for (std::unique_lock lock{mutex_};;) {
    changed_.wait_for(lock, Duration{500}, [&] { return woken_ || closing_; });
    if (closing_) return;
    woken_ = false;
    if (ends_.empty()) continue;
    lock.unlock();
    std::string outage;
    std::string permanent_fault;
    try {
      ask_for_ends();
    } catch (const TransientError& error) {
      outage = error.what();
    } catch (const std::exception& error) {
      permanent_fault = error.what();
    }
    lock.lock();
    count_silence();
    silent_since_ = system_clock().steady();
    if (!outage.empty()) ++interruptions_;
    outage_ = std::move(outage);
    if (!permanent_fault.empty()) permanent_fault_ = std::move(permanent_fault);
  }
}

void KafkaConsumer::ask_for_ends() {
  const auto& topic = client_.endpoint().topic;
  const KafkaListPtr list{rd_kafka_topic_partition_list_new(0)};
  {
    const std::scoped_lock lock{mutex_};
    for (const auto& [partition, end] : ends_)
      rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset = RD_KAFKA_OFFSET_END;
  }
  rd_kafka_poll(client_.get(), 0);
  auto code = rd_kafka_offsets_for_times(client_.get(), list.get(), kafka_patience_ms);
  for (const auto& answer : std::span{list->elems, static_cast<std::size_t>(list->cnt)}) {
    if (answer.err == RD_KAFKA_RESP_ERR_NO_ERROR && answer.offset >= 0) watch(answer.partition, answer.offset);
    else if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
      code = answer.err != RD_KAFKA_RESP_ERR_NO_ERROR ? answer.err : RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
  }
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return unknown_since_.reset();
  check_topic_exists();
  client_.fail(code, "reach topic " + quote(topic));
}

void KafkaConsumer::check_topic_exists() {
  const auto& topic = client_.endpoint().topic;
  const auto since = std::exchange(unknown_since_, std::nullopt);
  if (client_.count_partitions(topic) > 0) return;
  unknown_since_ = since.value_or(system_clock().steady());
  if (system_clock().steady() - *unknown_since_ < unknown_topic_patience) return;
  throw Error{fmt::format(
      "{}: topic {} has been deleted. Create it again, and pass --allow-dropped-state to read it from its start.",
      client_.server(), quote(topic))};
}

}  // namespace weir::detail
