#pragma once

#include "formats/src/row_maker.hpp"
#include "http_service.hpp"
#include "keyed_columns.hpp"
#include "weir/detail/any_sink.hpp"

namespace weir::detail {

/// The table of a warehouse, and how records go into it.
struct LoadTarget {
  /// `product` is the server's name, and `example` an address, whose scheme is taken besides http and https.
  /// Throws UsageError.
  LoadTarget(const std::string& product, const std::string& address, std::string_view example, std::string table);

  HttpService server;
  std::string database;
  std::string table;
  std::vector<std::string> key;
  std::map<std::string, std::string> renamed;
  std::size_t batch_rows = 1;
  Duration batch_age{0};

  /// For messages.
  std::string name() const;
  /// Takes the like fields of a sink's options. Throws UsageError.
  template <class Options>
  void take(const Options& options) {
    key = options.key;
    renamed = options.columns;
    batch_rows = options.batch_rows;
    batch_age = options.batch_age;
    if (batch_rows == 0 || batch_age < Duration::zero()) throw UsageError{"a batch needs a row, and an age from 0 up."};
  }
};

/// A sink that sends rows in large batches: when one is full or old, and before each checkpoint. If the server refuses
/// a batch for some of its rows, it is halved until those are found, and they are rejected.
class LoadingSink : public AnySink, private SinkExtension {
public:
  std::string describe_target() const final { return target_.name(); }
  void open(InstanceContext& context) final;
  void write_batch(Batch& batch, std::size_t from, std::size_t to) final;
  std::string prepare(CheckpointId id) final;
  SinkExtension* runtime_extension() final { return this; }

protected:
  /// Throws UsageError if the target's options do not fit the type.
  LoadingSink(LoadTarget target, const RecordType& type);

  /// Looks at the table. It is called again after a TransientError.
  virtual void connect() = 0;
  /// Appends a row. Throws ValueError with a clause.
  virtual void encode(const ColumnBatch& rows, std::size_t row, bool deletes, std::string& out) = 0;
  /// Whether a batch may hold only the last row of each key.
  virtual bool sends_last_of_each_key() const { return false; }
  /// Returns the server's reason if it refuses some of the rows, and so all. After a TransientError it is called again
  /// with the same `id`, which no other call has had.
  virtual std::optional<std::string> load(std::string_view rows, const std::string& id) = 0;

  const Schema& schema() const { return *maker_.schema(); }
  /// The columns of the key, which may be none.
  const std::vector<std::string>& key() const { return key_; }
  const Clock& clock() const { return context_->internals().clock; }

  const LoadTarget target_;

private:
  /// A row of the batch, and where its bytes are.
  struct Encoded {
    std::size_t row = 0;
    std::size_t from = 0;
    std::size_t to = 0;
  };

  Nanos next_tick() const final { return due_; }
  void tick() final;
  void finish() final { send(); }

  void add(Batch& batch, std::size_t index);
  void send();
  void drop_overwritten();
  void send(std::span<const Encoded> rows);

  RecordType type_;
  KeyedColumns columns_;
  RowMaker maker_;
  std::vector<std::string> key_;
  InstanceContext* context_ = nullptr;

  ColumnBatch rows_;
  std::string bytes_;
  std::vector<Encoded> encoded_;
  Nanos due_ = never;
  std::string id_start_;
  std::uint64_t loads_ = 0;
};

}  // namespace weir::detail
