#include "file_encoder.hpp"

#include <algorithm>

#include "type_finder.hpp"
#include "value_error.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

class TextFileEncoder final : public FileEncoder {
public:
  TextFileEncoder(std::unique_ptr<Encoder> encoder, Codec codec, WriteBytes write)
      : encoder_{std::move(encoder)},
        codec_{codec},
        bytes_per_write_{codec == Codec::none ? std::size_t{60} << 10 : std::size_t{1} << 20},
        write_{std::move(write)} {}

  bool add(Batch& records, std::size_t from, std::size_t to) override {
    while (from < to) {
      from = encoder_->encode_chunk(records, from, to, text_, bytes_per_write_);
      if (text_.size() >= bytes_per_write_) flush();
    }
    return true;
  }

  std::size_t held_bytes() const override { return text_.size(); }

  void flush() override {
    if (text_.empty()) return;
    std::string packed;
    if (!head_) {
      // It is packed by itself, so that it can be left out.
      if (const std::string header = encoder_->header(); !header.empty()) compress(packed, header, codec_);
      head_ = WrittenHead::of(packed);
    }
    const bool as_it_is = codec_ == Codec::none && packed.empty();
    if (!as_it_is) compress(packed, text_, codec_);
    write_(as_it_is ? text_ : packed);
    text_.clear();
  }

  WrittenHead head() const override { return head_.value_or(WrittenHead{}); }

private:
  std::unique_ptr<Encoder> encoder_;
  Codec codec_;
  std::size_t bytes_per_write_;
  WriteBytes write_;
  std::string text_;
  std::optional<WrittenHead> head_;
};

/// What the files of one instance have found.
class FoundColumns {
public:
  FoundColumns(TypedOutput typed, std::vector<std::string> left_out)
      : typed_{std::move(typed)}, left_out_{std::move(left_out)} {}

  /// Throws ValueError with a clause, and has then learnt nothing from the record.
  void see(DynamicView record) {
    try {
      if (record.is_none()) throw ValueError{"is None"};
      if (!finder_.see(record)) return;
      const SchemaPtr found = columns_of(finder_.type(DataType::null()));
      format_ = typed_(record_type<Dynamic>(), RowMaker{found});
      if (!schema_ || *found != *schema_) {
        if (in_use_)
          warn_once(
              "the records' columns have changed, so the files do not all have the same. Declare them with columns=.");
        schema_ = found;
      }
      accepted_ = finder_;
    } catch (const ValueError& error) {
      finder_ = accepted_;
      throw ValueError{"the record " + error.cause};
    } catch (const UsageError& error) {
      finder_ = accepted_;
      std::string cause = error.what();
      throw ValueError{cause.erase(cause.find_last_not_of('.') + 1)};
    }
  }

  /// It is the same object until it changes.
  const SchemaPtr& schema() const { return schema_; }
  std::unique_ptr<FileEncoder> open(const FileOutput& output) {
    in_use_ = true;
    return format_.open(output);
  }

private:
  SchemaPtr columns_of(const DataType& type) const {
    if (type.id() != TypeId::row) return make_schema({{"value", type}});
    std::vector<Field> fields{type.fields().begin(), type.fields().end()};
    std::erase_if(fields, [&](const Field& field) { return std::ranges::count(left_out_, field.name) > 0; });
    return make_schema(std::move(fields));
  }

  TypedOutput typed_;
  std::vector<std::string> left_out_;
  TypeFinder finder_;
  TypeFinder accepted_;
  SchemaPtr schema_;
  OutputFormat format_;
  bool in_use_ = false;
};

/// Holds records back for as long as it can, since a later one may bring another column or a wider type.
class FoundColumnsEncoder final : public FileEncoder {
public:
  FoundColumnsEncoder(std::shared_ptr<FoundColumns> found, FileOutput output)
      : found_{std::move(found)}, output_{std::move(output)} {}

  bool add(Batch& records, std::size_t from, std::size_t to) override {
    std::vector<std::pair<std::size_t, std::string>> refused;
    const std::size_t size = held_.size();
    const std::size_t bytes = held_bytes_;
    for (std::size_t i = from; i < to; ++i) {
      try {
        found_->see(values_of<Dynamic>(records)[i].view());
        held_.copy_from(records, i, i + 1);
        held_bytes_ += records.bytes_of(i);
      } catch (const ValueError& error) {
        refused.emplace_back(i, error.cause);
      }
    }
    if (file_ && found_->schema() != schema_) {
      held_.truncate(size);
      held_bytes_ = bytes;
      return false;
    }
    for (auto& [index, cause] : refused)
      output_.refuse(std::move(cause), record_as_text(record_type<Dynamic>(), records, index));
    if (held_bytes_ >= most_held_bytes) pass_on();
    return true;
  }

  std::size_t held_bytes() const override { return held_bytes_ + (file_ ? file_->held_bytes() : 0); }

  void flush() override {
    pass_on();
    if (file_) file_->flush();
  }

  void finish() override {
    pass_on();
    if (file_) file_->finish();
  }

  WrittenHead head() const override { return file_ ? file_->head() : WrittenHead{}; }

private:
  static constexpr std::size_t most_held_bytes = 8 << 20;

  void pass_on() {
    if (held_.empty()) return;
    if (!file_) {
      schema_ = found_->schema();
      file_ = found_->open(output_);
    }
    std::ignore = file_->add(held_, 0, held_.size());
    held_.clear();
    held_bytes_ = 0;
  }

  std::shared_ptr<FoundColumns> found_;
  FileOutput output_;
  BatchOf<Dynamic> held_;
  std::size_t held_bytes_ = 0;
  SchemaPtr schema_;
  std::unique_ptr<FileEncoder> file_;
};

}  // namespace

OutputFormat text_output(std::function<std::unique_ptr<Encoder>()> make, std::string extension, Codec codec) {
  if (codec == Codec::snappy) throw UsageError{"text cannot be packed with snappy. Use gzip or zstd."};
  if (codec != Codec::none) extension += codec == Codec::gzip ? ".gz" : ".zst";
  return {.extension = std::move(extension), .open = [make = std::move(make), codec](FileOutput output) {
            return std::make_unique<TextFileEncoder>(make(), codec, std::move(output.write));
          }};
}

RowsEncoder::RowsEncoder(RecordType type, RowMaker maker, FileOutput output, std::size_t most_bytes)
    : output_{std::move(output)},
      type_{std::move(type)},
      maker_{std::move(maker)},
      rows_{maker_.schema()},
      most_bytes_{most_bytes} {}

bool RowsEncoder::add(Batch& records, std::size_t from, std::size_t to) {
  const std::size_t first = rows_.size();
  maker_.append(records, from, to, rows_, [&](std::size_t index, const std::string& cause) {
    output_.refuse(cause, record_as_text(type_, records, index));
  });
  held_bytes_ += (rows_.size() - first) * (sizeof(Millis) + sizeof(Tag));
  for (const Column& column : rows_.columns()) held_bytes_ += column.bytes_of(first, rows_.size());
  if (held_bytes_ >= most_bytes_) flush();
  return true;
}

void RowsEncoder::flush() {
  if (rows_.empty()) return;
  write_rows(rows_);
  // Its memory goes too, as many files may be open.
  ColumnBatch emptied{maker_.schema()};
  rows_.swap_records(emptied);
  held_bytes_ = 0;
}

OutputFormat output_with_found_columns(const TypedOutput& typed, std::vector<std::string> left_out) {
  OutputFormat format = typed(record_type<Dynamic>(), RowMaker{make_schema({{"value", DataType::string()}})});
  format.open = [found = std::make_shared<FoundColumns>(typed, std::move(left_out))](FileOutput output) {
    return std::make_unique<FoundColumnsEncoder>(found, std::move(output));
  };
  return format;
}

}  // namespace weir::detail
