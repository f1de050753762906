#include "csv_cells.hpp"
#include "struct_formats.hpp"
#include "weir/detail/json.hpp"

namespace weir::detail {
namespace {

// A writer appends one value with no line break, and returns false for a null that it has no bytes for.

struct JsonValueWriter {
  const TypeInfo& type;

  static std::string header() { return {}; }
  bool write(const char* value, std::string& out) const {
    write_json(out, type, value);
    return true;
  }
};

struct PlainValueWriter {
  const TypeInfo& type;

  static std::string header() { return {}; }
  bool write(const char* value, std::string& out) const { return write_unless_null(out, type, value); }

  static bool write_unless_null(std::string& out, const TypeInfo& as, const void* value) {
    if (as.kind != Kind::optional) {
      write_text(out, as, value);
      return true;
    }
    bool written = false;
    as.each(value, [&](const void* inner) { written = write_unless_null(out, *as.element, inner); });
    return written;
  }
};

class CsvValueWriter {
public:
  explicit CsvValueWriter(const TypeInfo& type) : leaves_{leaf_fields_of(type)} {}

  std::string header() const {
    std::string line;
    for (const auto& leaf : leaves_) line += leaf.path + (&leaf == &leaves_.back() ? '\n' : ',');
    return line;
  }

  bool write(const char* value, std::string& out) {
    for (const auto& leaf : leaves_) {
      const TypeInfo* type = leaf.type;
      cell_.clear();
      write_text(cell_, *type, value + leaf.offset);
      while (type->kind == Kind::optional) type = type->element;
      write_csv_cell(out, cell_, type->kind == Kind::text ? CellContent::text : CellContent::other);
      if (&leaf != &leaves_.back()) out += ',';
    }
    return true;
  }

private:
  std::vector<LeafField> leaves_;
  std::string cell_;
};

/// Writes the same part of each record, a field or the whole, as a line or a message.
template <class Writer>
class StructEncoder final : public Encoder {
public:
  StructEncoder(const RecordType& type, const FieldInfo& part)
      : record_at_{type.record_at}, record_size_{type.info->size}, offset_{part.offset}, writer_{*part.type} {}

  std::string header() const override { return writer_.header(); }

  std::size_t encode_chunk(Batch& batch, std::size_t from, std::size_t to, std::string& out,
                           std::size_t full) override {
    const char* const first = static_cast<const char*>(record_at_(batch, 0));
    for (std::size_t i = from; i < to; ++i) {
      writer_.write(first + i * record_size_ + offset_, out);
      out += '\n';
      if (out.size() >= full) return i + 1;
    }
    return to;
  }

  bool encode_message(Batch& batch, std::size_t index, std::string& out) override {
    return writer_.write(static_cast<const char*>(record_at_(batch, index)) + offset_, out);
  }

private:
  const void* (*record_at_)(Batch& batch, std::size_t index);
  std::size_t record_size_;
  std::size_t offset_;
  Writer writer_;
};

}  // namespace

std::unique_ptr<Encoder> make_struct_encoder(Format format, const RecordType& type, std::optional<std::size_t> field) {
  const FieldInfo part = field ? type.info->fields.at(*field) : FieldInfo{.offset = 0, .type = type.info};
  if (format == Format::csv) return std::make_unique<StructEncoder<CsvValueWriter>>(type, part);
  if (format == Format::plain) return std::make_unique<StructEncoder<PlainValueWriter>>(type, part);
  return std::make_unique<StructEncoder<JsonValueWriter>>(type, part);
}

}  // namespace weir::detail
