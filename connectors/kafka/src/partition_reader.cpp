#include "partition_reader.hpp"

#include <fmt/format.h>

#include "connectors/common/src/schema_registry.hpp"
#include "formats/src/text.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// With fewer messages at hand than this, half of queued.min.messages, more should be on their way.
constexpr std::size_t low_queue = 50'000;
/// A partition counts as caught up only this long after the broker last said where it ends.
constexpr Nanos end_trusted_for = 2000 * nanos_per_milli;

std::string_view bytes_of(const void* data, std::size_t size) { return {static_cast<const char*>(data), size}; }

/// JSON's complaint about a message in Avro would not say what to do.
std::string with_hint_of_avro(std::string cause, std::string_view message) {
  if (!has_schema_id(message) || cause.find("JSON") == std::string::npos) return cause;
  return "this is not JSON, and looks like Avro with the id of a schema. Name its schema registry";
}

KafkaEnvelope envelope_of(const rd_kafka_message_t& message, Millis time) {
  KafkaEnvelope envelope{.partition = message.partition, .offset = message.offset, .time = time};
  if (message.key != nullptr) envelope.key = bytes_of(message.key, message.key_len);
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return envelope;
  for (std::size_t i = 0; i < rd_kafka_header_cnt(headers); ++i) {
    const char* name = nullptr;
    const void* value = nullptr;
    std::size_t size = 0;
    rd_kafka_header_get_all(headers, i, &name, &value, &size);
    envelope.headers.emplace_back(name, bytes_of(value, value != nullptr ? size : 0));
  }
  return envelope;
}

}  // namespace

void refuse_other_log(bool may_drop_state, const std::string& split, std::string_view sign) {
  const auto fault = fmt::format(
      "{}: the job's offset is from another topic of this name, as {}. The topic was made anew, or is in "
      "another cluster.",
      split, sign);
  if (!may_drop_state)
    throw Error{fault + "\nTo keep the job's state and read this topic from its start, pass --allow-dropped-state."};
  log(LogLevel::warning, fault + " It is read from its start.");
}

void throw_offset_gone(const std::string& split, std::int64_t offset, std::string_view detail) {
  throw Error{fmt::format(
      "{0}: the job needs offset {1}, which the partition does not hold ({2}). Retention has deleted unread "
      "messages, or the topic was made anew.\nTo go on without them, pass --seek {0}=earliest, or "
      "start afresh, and not from a group's offsets.",
      split, offset, detail)};
}

KafkaPartitionReader::KafkaPartitionReader(std::shared_ptr<KafkaConsumer> consumer, Range range, KafkaRecordType type,
                                           std::unique_ptr<Decoder> decoder, std::shared_ptr<KafkaFirstRead> first_read)
    : consumer_{std::move(consumer)},
      range_{std::move(range)},
      type_{std::move(type)},
      first_read_{std::move(first_read)},
      decoder_{std::move(decoder)},
      row_decoder_{type_.make_row_decoder ? type_.make_row_decoder(consumer_->context()) : nullptr},
      value_{type_.value.make_batch()},
      tombstones_{consumer_->context().counter("kafka_tombstones_skipped")},
      next_{range_.from.next},
      witness_{range_.from.witness},
      checking_{first_to_fetch() < next_},
      interruptions_{consumer_->interruptions()} {}

std::int64_t KafkaPartitionReader::first_to_fetch() const {
  // Without a witness it looks for one. A transaction's marker may lie between.
  const std::int64_t wanted = witness_ ? witness_->offset : std::max(next_ - 2, range_.earliest);
  // What retention has deleted, or an open transaction hides, cannot be looked at.
  return wanted >= range_.earliest && next_ <= range_.end ? wanted : next_;
}

void KafkaPartitionReader::take_earlier(const rd_kafka_message_t& message) {
  const auto found = KafkaPosition::Witness::of(message);
  const bool differs =
      range_.from.witness && (found.offset != range_.from.witness->offset || found.hash != range_.from.witness->hash);
  if (!differs) {
    witness_ = found;
    range_.from.witness.reset();
    return;
  }
  refuse_other_log(consumer_->may_drop_state(), range_.split,
                   fmt::format("offset {} holds another message than it did", found.offset));
  start_again();
}

/// The topic may have been made anew while the brokers could not be asked, and librdkafka would just go on in it.
void KafkaPartitionReader::check_again_if_interrupted() {
  const auto seen = std::exchange(interruptions_, consumer_->interruptions());
  // With a backlog it would lose what has been fetched, and over a slow link again and again.
  if (seen == interruptions_ || checking_ || !witness_ || !waited_for_more_) return;
  range_.from.witness = witness_;
  range_.earliest = 0;
  range_.end = next_;
  checking_ = true;
  awaited_.reset();
  fetch_.reset();
}

void KafkaPartitionReader::start_again() {
  next_ = range_.earliest;
  witness_.reset();
  range_.from.witness.reset();
  range_.from.next = next_;
  checking_ = false;
  fetch_.reset();
}

std::string KafkaPartitionReader::place(std::int64_t offset) const {
  return fmt::format("topic {}, partition {}, offset {}", consumer_->client().endpoint().topic, range_.partition,
                     offset);
}

void KafkaPartitionReader::committed(std::string_view position) {
  if (!type_.tells_group_without_checkpoints && !consumer_->context().checkpoint_interval()) return;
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
  check_again_if_interrupted();
  // Not begun on opening: the other partitions' look-ups would each wait behind a fetch.
  if (!fetch_ && !ended())
    fetch_.emplace(consumer_->client(), consumer_->client().endpoint().topic, range_.partition,
                   checking_ ? first_to_fetch() : next_);
  offsets_.clear();
  const std::size_t queued = fetch_ ? fetch_->queued() : 0;
  bool queue_empty = false;
  for (std::size_t taken = 0; taken < call.limit && fetch_ && !ended() && !queue_empty; ++taken) {
    const auto message = awaited_ ? std::move(awaited_) : fetch_->next(0);
    if (message && message->offset >= next_) checking_ = false;
    if (!message) queue_empty = true;
    else if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) take_event(*message);
    else if (checking_) take_earlier(*message);
    else if (range_.until && message->offset >= *range_.until) next_ = std::max(next_, *range_.until);
    else take(*message, call);
  }
  consumer_->report_outage();
  waited_for_more_ = queue_empty && backlog() == 0;
  const bool running_low = !offsets_.empty() && queued < low_queue;
  if (running_low && backlog() > queued) consumer_->wake_fetcher();
  // Finding that it has caught up can move `next_` to the end, so this is asked first.
  const bool nothing_left = queue_empty && !checking_ && caught_up(call);
  auto status = nothing_left ? ReadStatus::caught_up : ReadStatus::more;
  if (ended()) status = ReadStatus::end;
  if (status == ReadStatus::end) fetch_.reset();
  check_named_fields(status);
  return status;
}

bool KafkaPartitionReader::caught_up(ReadCall& call) {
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
  const bool client_at_end = at_end_ || (high >= 0 && next_ >= high);
  const bool end_is_fresh = system_clock().steady() - end.confirmed_at < end_trusted_for;
  // Messages behind another writer's open transaction would be late if the partition went idle.
  call.more_is_coming = high > next_;
  return client_at_end && next_ >= end.offset && end_is_fresh;
}

void KafkaPartitionReader::take_event(const rd_kafka_message_t& event) {
  if (event.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    at_end_ = true;
    next_ = std::max(next_, std::min(event.offset, range_.until.value_or(max_time)));
    return;
  }
  if (event.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET || event.err == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE) {
    if (!checking_) throw_offset_gone(range_.split, next_, "the broker says that it is out of range");
    // Retention may have taken just the witness.
    checking_ = false;
    fetch_.reset();
    return;
  }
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
  const bool tombstone = message.payload == nullptr;
  witness_ = KafkaPosition::Witness::of(message);
  const Millis stamped = rd_kafka_message_timestamp(&message, nullptr);
  const Millis time = stamped < 0 ? min_time : stamped;
  const bool makes_a_record = !tombstone || type_.append_message != nullptr;
  if (time == min_time && call.needs_times && makes_a_record) {
    return call.reject({place(message.offset), "the message has no timestamp. Take the time from a field",
                        std::string{bytes_of(message.payload, message.len)}});
  }
  const std::size_t first = call.batch.size();
  if (row_decoder_ && (!tombstone || row_decoder_->takes_tombstones())) {
    const auto bytes = bytes_of(message.payload, message.len);
    auto cause =
        row_decoder_->decode(envelope_of(message, time), tombstone ? std::nullopt : std::optional{bytes}, call.batch);
    if (cause)
      return call.reject({place(message.offset), with_hint_of_avro(std::move(*cause), bytes), std::string{bytes}});
  } else if (type_.append_message != nullptr) {
    value_->clear();
    if (!tombstone && !decode(message, *value_, call)) return;
    for (std::size_t i = 0; i < (tombstone ? 1 : value_->size()); ++i)
      type_.append_message(call.batch, envelope_of(message, time), *value_, i);
  } else if (tombstone) {
    if (tombstones_ == 0)
      log(LogLevel::info, place(message.offset) + " is a tombstone. Those are counted and skipped.");
    ++tombstones_;
    return;
  } else {
    if (!decode(message, call.batch, call)) return;
    std::fill(call.batch.times() + first, call.batch.times() + call.batch.size(), time);
  }
  offsets_.insert(offsets_.end(), call.batch.size() - first, message.offset);
}

/// Appends the message's records to `batch`, or rejects the message and returns false.
bool KafkaPartitionReader::decode(const rd_kafka_message_t& message, Batch& batch, ReadCall& call) {
  const auto bytes = bytes_of(message.payload, message.len);
  if (const auto error = decoder_->decode_message(bytes, batch)) {
    call.reject({place(message.offset), with_hint_of_avro(error->cause, bytes), std::string{bytes}});
    return false;
  }
  if (!decoded_) seen_names_ = decoder_->last_names();
  decoded_ = true;
  return true;
}

/// Warns once of a named field that has not turned up, and fails if it never does in a topic that ends.
void KafkaPartitionReader::check_named_fields(ReadStatus status) {
  constexpr std::int64_t enough = 1000;
  if (status == ReadStatus::end) {
    if (const auto missing = first_read_->end(decoded_, decoder_->never_seen()); !missing.empty()) {
      throw Error{fmt::format("topic {}: no record has the field {}. Check its name.",
                              consumer_->client().endpoint().topic, list_names(missing))};
    }
  }
  const bool too_early = status == ReadStatus::more && next_ - range_.from.next < enough;
  if (!decoded_ || too_early || fields_checked_) return;
  fields_checked_ = true;
  if (const auto missing = decoder_->never_seen(); !missing.empty()) {
    log(LogLevel::warning, fmt::format("{}: so far no record has the field {}. The fields are {}.", range_.split,
                                       list_names(missing), list_names(seen_names_)));
  }
}

}  // namespace weir::detail
