#include "partition_reader.hpp"

#include <fmt/format.h>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// With fewer messages at hand than this, half of queued.min.messages, more should be on their way.
constexpr std::size_t low_queue = 50'000;
/// A partition counts as caught up only this long after the broker last said where it ends.
constexpr Nanos end_trusted_for = 2000 * nanos_per_milli;

std::string_view bytes_of(const void* data, std::size_t size) { return {static_cast<const char*>(data), size}; }

KafkaMessage<bool> envelope_of(const rd_kafka_message_t& message, Millis time) {
  KafkaMessage<bool> envelope{.partition = message.partition, .offset = message.offset, .time = timestamp(time)};
  if (message.key != nullptr) envelope.key = bytes_of(message.key, message.key_len);
  if (message.payload != nullptr) envelope.value = true;
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return envelope;
  const char* name = nullptr;
  const void* value = nullptr;
  for (std::size_t i = 0, size = 0;
       rd_kafka_header_get_all(headers, i, &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR; ++i)
    envelope.headers.emplace_back(name, bytes_of(value, value != nullptr ? size : 0));
  return envelope;
}

}  // namespace

void throw_offset_gone(const std::string& split, std::int64_t offset, std::string_view detail) {
  throw Error{
      fmt::format("{}: the job needs offset {}, which the partition does not hold ({}). Retention has deleted unread "
                  "messages, or the topic was made anew.\nTo go on without them, start afresh with an empty "
                  "checkpoint folder, and not from a group's offsets.",
                  split, offset, detail)};
}

KafkaPartitionReader::KafkaPartitionReader(std::shared_ptr<KafkaConsumer> consumer, Range range, KafkaRecordMaker maker,
                                           const TextFormat& format, std::shared_ptr<KafkaFirstRead> first_read)
    : consumer_{std::move(consumer)},
      range_{std::move(range)},
      maker_{maker},
      first_read_{std::move(first_read)},
      decoder_{*maker.value_type, format},
      keeps_text_{!format.whole_row.empty()},
      tombstones_{consumer_->context().counter("kafka_tombstones_skipped")},
      next_{range_.from} {}

std::string KafkaPartitionReader::place(std::int64_t offset) const {
  return fmt::format("topic {}, partition {}, offset {}", consumer_->client().endpoint().topic, range_.partition,
                     offset);
}

void KafkaPartitionReader::committed(std::string_view position) {
  consumer_->tell_group(range_.partition, std::stoll(std::string{position}));
}

bool KafkaPartitionReader::wait(Duration longest) {
  if (!fetch_) return false;
  if (!awaited_) awaited_ = fetch_->next(static_cast<int>(longest.count()));
  return true;
}

std::optional<std::uint64_t> KafkaPartitionReader::backlog() const {
  return std::max<std::int64_t>(range_.until.value_or(consumer_->end_of(range_.partition).offset) - next_, 0);
}

ReadStatus KafkaPartitionReader::read_records(ReadCall& call) {
  // Not begun on opening: the other partitions' look-ups would each wait behind a fetch.
  if (!fetch_ && !ended())
    fetch_.emplace(consumer_->client(), consumer_->client().endpoint().topic, range_.partition, next_);
  offsets_.clear();
  const std::size_t queued = fetch_ ? fetch_->queued() : 0;
  bool drained = false;
  for (std::size_t taken = 0; taken < call.limit && !ended() && !drained; ++taken) {
    const auto message = awaited_ ? std::move(awaited_) : fetch_->next(0);
    if (!message) drained = true;
    else if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) take_event(*message);
    else if (range_.until && message->offset >= *range_.until) next_ = *range_.until;
    else take(*message, call);
  }
  consumer_->report_outage();
  if (!offsets_.empty() && queued<low_queue&& * backlog()> queued) consumer_->wake_fetcher();
  const bool nothing_left = drained && caught_up();
  const auto status = ended() ? ReadStatus::end : nothing_left ? ReadStatus::caught_up : ReadStatus::more;
  if (status == ReadStatus::end) fetch_.reset();
  check_named_fields(status);
  return status;
}

bool KafkaPartitionReader::caught_up() {
  auto& client = consumer_->client();
  const auto& topic = client.endpoint().topic;
  // Transaction markers take up offsets, and only the client sees them go by.
  const auto list = kafka_list(topic, range_.partition, RD_KAFKA_OFFSET_INVALID);
  rd_kafka_position(client.get(), list.get());
  next_ = std::max(next_, std::min(list->elems->offset, range_.until.value_or(max_time)));

  std::int64_t low = 0;
  std::int64_t high = RD_KAFKA_OFFSET_INVALID;
  rd_kafka_get_watermark_offsets(client.get(), topic.c_str(), range_.partition, &low, &high);
  const auto end = consumer_->end_of(range_.partition);
  return (at_end_ || (high >= 0 && next_ >= high)) && next_ >= end.offset &&
         system_clock().steady() - end.confirmed_at < end_trusted_for;
}

void KafkaPartitionReader::take_event(const rd_kafka_message_t& event) {
  if (event.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    at_end_ = true;
    next_ = std::max(next_, std::min(event.offset, range_.until.value_or(max_time)));
    return;
  }
  if (event.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET || event.err == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE)
    throw_offset_gone(range_.split, next_, "the broker says that it is out of range");
  try {
    consumer_->client().fail(event.err, "read " + place(next_), rd_kafka_message_errstr(&event));
  } catch (const TransientError& error) {
    // librdkafka fetches again by itself, and an outage that lasts becomes a finding.
    log(LogLevel::debug, error.what());
  }
}

void KafkaPartitionReader::take(const rd_kafka_message_t& message, ReadCall& call) {
  at_end_ = false;
  next_ = message.offset + 1;
  if (message.payload == nullptr && maker_.add != nullptr) {
    if (tombstones_++ == 0)
      log(LogLevel::info, place(message.offset) + " is a tombstone. Those are counted and skipped.");
    return;
  }
  const Millis time = rd_kafka_message_timestamp(&message, nullptr);
  const auto text = bytes_of(message.payload, message.len);
  void* value =
      maker_.add != nullptr ? maker_.add(call.batch, time) : maker_.add_message(call.batch, envelope_of(message, time));
  try {
    if (value != nullptr) decode(text, value);
    offsets_.push_back(message.offset);
  } catch (const ValueError& error) {
    call.batch.truncate(call.batch.size() - 1);
    call.reject({place(message.offset), error.cause, std::string{text}});
  }
}

void KafkaPartitionReader::decode(std::string_view text, void* value) {
  if (maker_.value_type == &type_info<std::string>()) {
    *static_cast<std::string*>(value) = text;
    return;
  }
  if (padded_.size() < text.size() + text_padding) padded_.resize(text.size() + text_padding);
  const auto end = std::ranges::copy(text, padded_.begin()).out;
  // A row that is kept whole may be written as a JSON line.
  if (keeps_text_)
    std::replace_if(
        padded_.begin(), end, [](char byte) { return byte == '\n' || byte == '\r'; }, ' ');
  decoder_.decode({padded_.data(), text.size()}, value);
  if (!std::exchange(decoded_, true)) seen_names_ = decoder_.last_names();
}

/// JSON has no header, so a mistyped name of an optional field shows only by never turning up.
void KafkaPartitionReader::check_named_fields(ReadStatus status) {
  constexpr std::int64_t enough = 1000;
  if (status == ReadStatus::end) {
    if (const auto missing = first_read_->end(decoded_, decoder_.never_seen()); !missing.empty()) {
      throw Error{fmt::format("topic {}: no record has the field {}. Check its name.",
                              consumer_->client().endpoint().topic, list_names(missing))};
    }
  }
  if (!decoded_ || (status == ReadStatus::more && next_ - range_.from < enough) || std::exchange(fields_checked_, true))
    return;
  if (const auto missing = decoder_.never_seen(); !missing.empty()) {
    log(LogLevel::warning, fmt::format("{}: so far no record has the field {}. The fields are {}.", range_.split,
                                       list_names(missing), list_names(seen_names_)));
  }
}

}  // namespace weir::detail
