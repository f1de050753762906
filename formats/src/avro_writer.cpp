#include "avro_writer.hpp"

#include <algorithm>

#include "avro_binary.hpp"
#include "csv_cells.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// Big-endian, in as few bytes as it takes, and in no fewer than `least`.
std::string twos_complement(Int128 value, std::size_t least) {
  std::string bytes;
  do {
    bytes += static_cast<char>(value);
    value >>= 8;
  } while (bytes.size() < least || value != (static_cast<signed char>(bytes.back()) < 0 ? -1 : 0));
  std::ranges::reverse(bytes);
  return bytes;
}

void write_avro_fixed(std::string& out, const AvroType& type, const Column& column, std::size_t row) {
  const std::size_t start = out.size();
  if (column.type().id() == TypeId::decimal) out += twos_complement(column.values<Int128>()[row], type.size);
  else out += column.text(row);
  if (out.size() - start != type.size) throw ValueError{"does not have the size of its fixed type"};
}

void write_avro_items(std::string& out, const AvroType& type, const Column& column, std::size_t row) {
  const Column::Items items = column.items(row);
  if (items.size() > 0) put_avro_long(out, static_cast<std::int64_t>(items.size()));
  for (std::size_t item = items.from; item < items.to; ++item) {
    if (type.kind == AvroType::Kind::map) {
      if (column.children()[0].is_null(item)) throw ValueError{"has a map with a NULL key"};
      put_avro_bytes(out, column.children()[0].text(item));
    }
    write_avro(out, *type.members[0], column.children().back(), item);
  }
  put_avro_long(out, 0);
}

/// Writes which branch it is, and returns that.
const AvroType& write_avro_branch(std::string& out, const AvroType& choice, bool is_null) {
  if (choice.alternatives() > 1) throw ValueError{"is for a union of several types, which Weir does not write"};
  const auto branch = std::ranges::find(choice.members, is_null,
                                        [](const AvroTypePtr& member) { return member->kind == AvroType::Kind::null; });
  if (branch == choice.members.end()) throw ValueError{"is not among the types of its union"};
  put_avro_long(out, branch - choice.members.begin());
  return **branch;
}

class AvroMessageEncoder final : public Encoder {
public:
  AvroMessageEncoder(RowMaker maker, AvroTypePtr type, std::optional<std::size_t> column)
      : maker_{std::move(maker)}, type_{std::move(type)}, column_{column}, row_{maker_.schema()} {}

  std::size_t encode_chunk(Batch&, std::size_t, std::size_t, std::string&, std::size_t) override {
    throw UsageError{"Avro messages cannot be written as lines."};
  }

  bool encode_message(Batch& batch, std::size_t index, std::string& out) override {
    row_.clear();
    maker_.append(batch, index, index + 1, row_,
                  [](std::size_t, const std::string& cause) { throw ValueError{cause}; });
    if (!column_) write_avro_record(out, *type_, row_.columns(), 0);
    else if (row_.column(*column_).is_null(0)) return false;
    else write_avro(out, *type_, row_.column(*column_), 0);
    return true;
  }

private:
  RowMaker maker_;
  AvroTypePtr type_;
  std::optional<std::size_t> column_;
  ColumnBatch row_;
};

}  // namespace

void write_avro(std::string& out, const AvroType& type, const Column& column, std::size_t row) {
  const bool is_null = column.is_null(row) || column.layout() == Layout::none;
  if (is_null && type.kind != AvroType::Kind::null && type.kind != AvroType::Kind::choice)
    throw ValueError{"is NULL, which its Avro type does not allow"};
  switch (type.kind) {
    case AvroType::Kind::null: return;
    case AvroType::Kind::boolean: return out.push_back(column.boolean(row) ? 1 : 0);
    case AvroType::Kind::integer: return put_avro_long(out, column.integer(row));
    case AvroType::Kind::float32: return encode(out, column.values<float>()[row]);
    case AvroType::Kind::float64: return encode(out, column.values<double>()[row]);
    case AvroType::Kind::string: check_is_text(column.text(row)); return put_avro_bytes(out, column.text(row));
    case AvroType::Kind::bytes:
      if (column.layout() == Layout::text) return put_avro_bytes(out, column.text(row));
      return put_avro_bytes(out, twos_complement(column.values<Int128>()[row], 1));
    case AvroType::Kind::fixed: return write_avro_fixed(out, type, column, row);
    case AvroType::Kind::enumeration: {
      const auto symbol = std::ranges::find(type.symbols, column.text(row));
      if (symbol == type.symbols.end()) throw ValueError{"is no symbol of its enum: " + quote(column.text(row))};
      return put_avro_long(out, symbol - type.symbols.begin());
    }
    case AvroType::Kind::record: return write_avro_record(out, type, column.children(), row);
    case AvroType::Kind::array:
    case AvroType::Kind::map: return write_avro_items(out, type, column, row);
    case AvroType::Kind::choice: return write_avro(out, write_avro_branch(out, type, is_null), column, row);
  }
}

void write_avro_record(std::string& out, const AvroType& type, std::span<const Column> columns, std::size_t row) {
  const AvroType& record = type.kind == AvroType::Kind::choice ? write_avro_branch(out, type, false) : type;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    try {
      write_avro(out, *record.members[i], columns[i], row);
    } catch (const ValueError& error) {
      throw ValueError{quote(record.type.fields()[i].name) + ' ' + error.cause};
    }
  }
}

AvroMessages::AvroMessages(const RowMaker& maker, const std::string& only_column) {
  const auto column = maker.schema()->find(only_column);
  schema_text =
      avro_schema_text(column ? maker.schema()->fields()[*column].type.not_null() : maker.schema()->row_type());
  make_encoder = [maker, column, type = parse_avro_schema(schema_text)] {
    return std::make_unique<AvroMessageEncoder>(maker, type, column);
  };
}

}  // namespace weir::detail
