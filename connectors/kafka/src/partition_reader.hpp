#pragma once

#include "consumer.hpp"
#include "first_read.hpp"
#include "formats/src/format.hpp"

namespace weir::detail {

/// Reads one partition. Its position is the next offset, in decimal.
class KafkaPartitionReader final : public AnyReader {
public:
  struct Range {
    std::string split;
    std::int32_t partition = 0;
    std::int64_t from = 0;
    std::optional<std::int64_t> until;
  };

  KafkaPartitionReader(std::shared_ptr<KafkaConsumer> consumer, Range range, KafkaRecordType type,
                       const TextFormat& format, std::shared_ptr<KafkaFirstRead> first_read);

  std::string position() const override { return std::to_string(next_); }
  void committed(std::string_view position) override;
  bool wait(Duration longest) override;
  std::optional<std::uint64_t> backlog() const override;
  std::string where(std::size_t index) const override { return place(offsets_.at(index)); }
  ReadStatus read_records(ReadCall& call) override;

private:
  std::string place(std::int64_t offset) const;
  bool ended() const { return range_.until && next_ >= *range_.until; }
  void take(const rd_kafka_message_t& message, ReadCall& call);
  void take_event(const rd_kafka_message_t& event);
  bool decode(const rd_kafka_message_t& message, Batch& batch, ReadCall& call);
  bool caught_up();
  void check_named_fields(ReadStatus status);

  std::shared_ptr<KafkaConsumer> consumer_;
  Range range_;
  KafkaRecordType type_;
  std::shared_ptr<KafkaFirstRead> first_read_;
  std::unique_ptr<Decoder> decoder_;
  /// Holds a value on its way into a KafkaMessage.
  BatchPtr value_;
  std::uint64_t& tombstones_;
  std::optional<KafkaFetch> fetch_;
  KafkaMessagePtr awaited_;
  std::int64_t next_;
  bool at_end_ = false;
  bool decoded_ = false;
  bool fields_checked_ = false;
  std::vector<std::string> seen_names_;
  std::vector<std::int64_t> offsets_;
};

[[noreturn]] void throw_offset_gone(const std::string& split, std::int64_t offset, std::string_view detail);

}  // namespace weir::detail
