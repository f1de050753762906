#include "avro_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "csv_cells.hpp"

namespace weir::detail {
namespace {

using AvroStep = AvroRowReader::Step;

/// `needed` is null for a value that is passed over.
AvroStep plan_avro(const AvroType& type, const DataType* needed) {
  AvroStep step{&type};
  const bool by_name =
      type.kind == AvroType::Kind::record || (type.kind == AvroType::Kind::choice && type.alternatives() > 1);
  std::size_t field = 0;
  std::size_t next_child = 0;
  for (const AvroTypePtr& member : type.members) {
    const DataType* inner = needed;
    std::optional<std::size_t> child;
    if (by_name && (type.kind == AvroType::Kind::record || member->kind != AvroType::Kind::null)) {
      // The needed fields are in the schema's order.
      const std::string& name = type.type.fields()[field++].name;
      if (needed != nullptr && next_child < needed->fields().size() && needed->fields()[next_child].name == name)
        child = next_child++;
      inner = child ? &needed->fields()[*child].type : nullptr;
    } else if (needed != nullptr && type.kind != AvroType::Kind::choice) {
      inner = &needed->fields().back().type;
    }
    step.members.push_back(plan_avro(*member, inner));
    step.members.back().child = child;
  }
  return step;
}

/// Reads one row's values. A null column stands for one that is passed over.
class AvroValues {
public:
  explicit AvroValues(AvroBytes& in) : in_{in} {}

  void read_members(const AvroStep& record, std::span<Column> columns) {
    for (const AvroStep& member : record.members) read(member, member.child ? &columns[*member.child] : nullptr);
  }

  const AvroStep& take_branch(const AvroStep& choice) {
    const auto index = static_cast<std::uint64_t>(in_.take_long());
    if (index >= choice.members.size()) throw ValueError{"chooses a branch that its union lacks"};
    return choice.members[index];
  }

  std::uint64_t unpaid() const { return unpaid_; }

private:
  /// Values that take memory or time and no bytes, such as the fields of a null record, could otherwise be any number.
  void count_unpaid(std::size_t values) {
    constexpr std::uint64_t most = 1 << 22;
    unpaid_ += values;
    if (unpaid_ > most) throw ValueError{"has more than 4,194,304 empty values, which is the limit"};
  }

  void read(const AvroStep& step, Column* column) {
    const AvroType& type = *step.type;
    switch (type.kind) {
      case AvroType::Kind::null: count_unpaid(1); return column != nullptr ? column->append_null() : void();
      case AvroType::Kind::boolean: {
        const bool value = in_.take(1)[0] != 0;
        return column != nullptr ? column->append_boolean(value) : void();
      }
      case AvroType::Kind::integer: return read_integer(column);
      case AvroType::Kind::float32: return read_floating<float>(column);
      case AvroType::Kind::float64: return read_floating<double>(column);
      case AvroType::Kind::bytes:
      case AvroType::Kind::string: return store_bytes(in_.take_bytes(), column);
      case AvroType::Kind::fixed: count_unpaid(type.size == 0 ? 1 : 0); return store_bytes(in_.take(type.size), column);
      case AvroType::Kind::enumeration: {
        const std::uint64_t index = in_.take_count();
        if (index >= type.symbols.size()) throw ValueError{"has a symbol that its enum lacks"};
        count_unpaid(type.symbols[index].size() / sizeof(TextView));
        return column != nullptr ? column->append_text(type.symbols[index]) : void();
      }
      case AvroType::Kind::record:
        count_unpaid(1);
        read_members(step, column != nullptr ? column->children() : std::span<Column>{});
        return column != nullptr ? column->finish_row() : void();
      case AvroType::Kind::array:
      case AvroType::Kind::map: return read_items(step, column);
      case AvroType::Kind::choice: return read_choice(step, column);
    }
  }

  void read_integer(Column* column) {
    const std::int64_t value = in_.take_long();
    if (column == nullptr) return;
    if (column->width() == sizeof value) return column->append(value);
    if (!std::in_range<std::int32_t>(value)) throw ValueError{"has an int of more than 32 bits"};
    column->append(static_cast<std::int32_t>(value));
  }

  template <class T>
  void read_floating(Column* column) {
    const auto value = from_bytes<T>(in_.take(sizeof(T)));
    if (column != nullptr) column->append(value);
  }

  static void store_bytes(std::string_view bytes, Column* column) {
    if (column == nullptr) return;
    if (column->type().id() == TypeId::decimal) return column->append(decimal_of(bytes, column->type()));
    const auto is_ascii = [](char c) { return static_cast<signed char>(c) >= 0; };
    if (column->type().holds_characters() && !std::ranges::all_of(bytes, is_ascii)) check_is_text(bytes);
    column->append_text(bytes);
  }

  /// Big-endian, in two's complement.
  static Int128 decimal_of(std::string_view bytes, const DataType& type) {
    const Int128 bound = power_of_ten(type.precision());
    Int128 value = !bytes.empty() && static_cast<signed char>(bytes[0]) < 0 ? -1 : 0;
    for (const char byte : bytes) {
      const bool overflows = value >> 119 != 0 && value >> 119 != -1;
      if (!overflows) value = value * 256 + static_cast<std::uint8_t>(byte);
      if (overflows || value >= bound || value <= -bound)
        throw ValueError{fmt::format("has a decimal of more than {} digits", type.precision())};
    }
    return value;
  }

  void read_items(const AvroStep& step, Column* column) {
    const AvroStep& item = step.members[0];
    while (const std::uint64_t count = in_.take_block_count()) {
      for (std::uint64_t i = 0; i < count; ++i) {
        if (step.type->kind == AvroType::Kind::map)
          store_bytes(in_.take_bytes(), column != nullptr ? &column->child(0) : nullptr);
        read(item, column != nullptr ? &column->children().back() : nullptr);
      }
    }
    if (column != nullptr) column->finish_list();
  }

  void read_choice(const AvroStep& step, Column* column) {
    const AvroStep& branch = take_branch(step);
    // A column is filled in for the other branches too.
    count_unpaid(step.members.size() > 2 || branch.type->kind == AvroType::Kind::null ? step.type->extent : 0);
    const bool is_row = column != nullptr && step.members.size() > 1 && column->layout() == Layout::fields &&
                        step.type->alternatives() > 1 && branch.type->kind != AvroType::Kind::null;
    if (!is_row) return read(branch, column);
    read(branch, branch.child ? &column->child(*branch.child) : nullptr);
    for (Column& other : column->children()) other.pad_with_nulls(column->size() + 1);
    column->finish_row();
  }

  AvroBytes& in_;
  std::uint64_t unpaid_ = 0;
};

/// A type that is no record, as the one field of one.
AvroTypePtr as_avro_record(AvroTypePtr type) {
  const DataType row = columns_of(*type)->row_type();
  if (type->type.not_null() == row) return type;
  return std::make_shared<const AvroType>(
      AvroType{.kind = AvroType::Kind::record, .type = row, .members = {std::move(type)}});
}

}  // namespace

AvroRowReader::AvroRowReader(AvroTypePtr type, const Schema& needed)
    : type_{as_avro_record(std::move(type))}, root_{plan_avro(*type_, &needed.row_type())} {}

std::size_t AvroRowReader::read(AvroBytes& in, ColumnBatch& rows) const {
  const std::size_t bytes = in.size();
  AvroValues values{in};
  const Step& record = type_->kind == AvroType::Kind::choice ? values.take_branch(root_) : root_;
  if (record.type->kind == AvroType::Kind::null) throw ValueError{"is null"};
  values.read_members(record, rows.columns());
  rows.finish_row();
  return bytes - in.size() + values.unpaid() * sizeof(TextView);
}

AvroMessageReader::AvroMessageReader(const AvroTypePtr& type, const RowsWanted& wanted)
    : AvroMessageReader{type, columns_of(*type), wanted} {}

AvroMessageReader::AvroMessageReader(const AvroTypePtr& type, const SchemaPtr& stored, const RowsWanted& wanted)
    : rows_{wanted.needed_of(*stored)},
      reader_{type, *rows_.schema()},
      converter_{RowConverter::make(*rows_.schema(), *stored, wanted)} {}

void AvroMessageReader::append(std::string_view message, Batch& out) {
  // To empty the batch costs more than to add to it.
  constexpr std::size_t most_rows = 64;
  constexpr std::size_t most_bytes = 16 << 10;
  if (rows_.size() >= most_rows || held_bytes_ >= most_bytes) {
    rows_.clear();
    held_bytes_ = 0;
  }
  try {
    AvroBytes in{message};
    held_bytes_ += reader_.read(in, rows_);
    if (in.size() > 0) throw ValueError{"goes on after its record"};
  } catch (const ValueError& error) {
    rows_.clear();
    throw ValueError{"this is not Avro of its schema: the message " + error.cause};
  }
  converter_->append(rows_, rows_.size() - 1, out);
}

}  // namespace weir::detail
