#pragma once

#include "consumer.hpp"
#include "first_read.hpp"
#include "formats/src/format.hpp"
#include "position.hpp"

namespace weir::detail {

/// Reads one partition. It starts a little before its position, to see that the witness is still there.
class KafkaPartitionReader final : public AnyReader {
public:
  struct Range {
    std::string split;
    std::int32_t partition = 0;
    KafkaPosition from;
    /// What the partition holds now, as far as it is committed.
    std::int64_t earliest = 0;
    std::int64_t end = 0;
    std::optional<std::int64_t> until;
  };

  KafkaPartitionReader(std::shared_ptr<KafkaConsumer> consumer, Range range, KafkaRecordType type,
                       std::unique_ptr<Decoder> decoder, std::shared_ptr<KafkaFirstRead> first_read);

  std::string position() const override { return KafkaPosition{next_, range_.from.cluster, witness_}.text(); }
  void committed(std::string_view position) override;
  bool wait(Duration longest) override;
  std::optional<std::uint64_t> backlog() const override;
  std::string where(std::size_t index) const override { return place(offsets_.at(index)); }
  ReadStatus read_records(ReadCall& call) override;

private:
  std::string place(std::int64_t offset) const;
  bool ended() const { return range_.until && next_ >= *range_.until && !checking_; }
  std::int64_t first_to_fetch() const;
  void take_earlier(const rd_kafka_message_t& message);
  void check_again_if_interrupted();
  void start_again();
  void take(const rd_kafka_message_t& message, ReadCall& call);
  void take_event(const rd_kafka_message_t& event);
  bool decode(const rd_kafka_message_t& message, Batch& batch, ReadCall& call);
  bool caught_up(ReadCall& call);
  void check_named_fields(ReadStatus status);

  std::shared_ptr<KafkaConsumer> consumer_;
  Range range_;
  KafkaRecordType type_;
  std::shared_ptr<KafkaFirstRead> first_read_;
  std::unique_ptr<Decoder> decoder_;
  std::unique_ptr<KafkaRowDecoder> row_decoder_;
  /// Holds a value on its way into a KafkaMessage.
  BatchPtr value_;
  std::uint64_t& tombstones_;
  std::optional<KafkaFetch> fetch_;
  KafkaMessagePtr awaited_;
  std::int64_t next_;
  std::optional<KafkaPosition::Witness> witness_;
  /// It has yet to get to its position.
  bool checking_;
  /// The consumer's count, when it was last looked at.
  std::uint64_t interruptions_;
  bool waited_for_more_ = false;
  bool at_end_ = false;
  bool decoded_ = false;
  bool fields_checked_ = false;
  std::vector<std::string> seen_names_;
  std::vector<std::int64_t> offsets_;
};

/// For a position in another log than the one that is there. Throws an Error, unless state may be dropped.
void refuse_other_log(bool may_drop_state, const std::string& split, std::string_view sign);

[[noreturn]] void throw_offset_gone(const std::string& split, std::int64_t offset, std::string_view detail);

}  // namespace weir::detail
