#include "flat_records.hpp"

#include <fmt/format.h>

#include "formats/src/csv_cells.hpp"
#include "formats/src/dynamic_text.hpp"
#include "formats/src/text.hpp"
#include "formats/src/type_finder.hpp"
#include "weir/windows.hpp"

namespace weir::detail::python {
namespace {

using VisitLeaf = FunctionRef<void(const std::string& path, DynamicView value)>;

void for_each_leaf(DynamicView value, VisitLeaf visit, const std::string& path = {}) {
  if (value.type() != DynamicType::map && value.type() != DynamicType::tuple)
    return visit(path.empty() ? "value" : path, value);
  std::size_t place = 0;
  for (auto items = value.items(); !items.empty(); ++place) {
    std::string inner = path.empty() ? "" : path + '.';
    if (value.type() == DynamicType::map) write_text(inner, items.take());
    else inner += std::to_string(place);
    for_each_leaf(items.take(), visit, inner);
  }
}

/// The columns so far, in the order in which they came.
class ColumnNames {
public:
  const std::vector<std::string>& all() const { return names_; }

  std::size_t place_of(const std::string& name) {
    const auto [entry, added] = places_.try_emplace(name, names_.size());
    if (added) names_.push_back(name);
    return entry->second;
  }

private:
  std::vector<std::string> names_;
  std::map<std::string, std::size_t> places_;
};

class FlatCsvEncoder final : public Encoder {
public:
  std::string header() const override {
    std::string line;
    for (const std::string& name : names_.all()) {
      write_csv_cell(line, name, CellContent::text);
      line += &name == &names_.all().back() ? '\n' : ',';
    }
    return line;
  }

  std::size_t encode_chunk(Batch& batch, std::size_t from, std::size_t to, std::string& out,
                           std::size_t full) override {
    do {
      encode_message(batch, from++, out);
      out += '\n';
    } while (from < to && out.size() < full);
    return from;
  }

  bool encode_message(Batch& batch, std::size_t index, std::string& out) override {
    std::vector<DynamicView> cells(names_.all().size());
    const bool has_header = !cells.empty();
    for_each_leaf(values_of<Dynamic>(batch)[index].view(), [&](const std::string& path, DynamicView value) {
      if (has_header && value.is_none()) return;
      const std::size_t place = names_.place_of(path);
      if (has_header && place == cells.size()) {
        throw Error{
            fmt::format("a record has the field {}, which the CSV header lacks. That is from the first record, so "
                        "give all the same fields, or write JSON lines.",
                        quote(path))};
      }
      cells.resize(names_.all().size());
      cells[place] = value;
    });
    for (const DynamicView& cell : cells) {
      std::string text;
      write_text(text, cell);
      write_csv_cell(out, text, cell.type() == DynamicType::text ? CellContent::text : CellContent::other);
      if (&cell != &cells.back()) out += ',';
    }
    return true;
  }

private:
  ColumnNames names_;
};

/// Has a place for each type that a column may have. A record is a row of these, described as if it were a struct.
struct Cell {
  std::optional<bool> boolean;
  std::optional<std::int64_t> integer;
  std::optional<double> real;
  std::optional<Decimal> decimal;
  std::optional<Timestamp> time;
  std::optional<std::string> text;
  Firing firing = Firing::on_time;
};
WEIR_RECORD(Cell, boolean, integer, real, decimal, time, text, firing);

using Cells = std::vector<Cell>;

std::optional<Firing> firing_in(const std::string& path, DynamicView value) {
  if (path != "firing" || value.type() != DynamicType::text) return std::nullopt;
  for (const auto& [name, number] : type_info<Firing>().enumerators) {
    if (name == value.text()) return static_cast<Firing>(number);
  }
  return std::nullopt;
}

Cell cell_of(const std::string& path, DynamicView value, DynamicType sort) {
  Cell cell{.firing = firing_in(path, value).value_or(Firing::on_time)};
  if (value.is_none()) return cell;
  std::string text;
  write_text(text, value);
  if (sort == DynamicType::yes) cell.boolean = value.type() == DynamicType::yes;
  else if (sort == DynamicType::integer) cell.integer = value.integer();
  else if (sort == DynamicType::real) cell.real = value.type() == DynamicType::real ? value.real() : std::stod(text);
  else if (sort == DynamicType::decimal) cell.decimal = Decimal{text};
  else if (sort == DynamicType::instant) cell.time = timestamp(millis_of(value).value());
  else cell.text = std::move(text);
  return cell;
}

std::string_view member_for(DynamicType sort) {
  switch (sort) {
    case DynamicType::yes: return "boolean";
    case DynamicType::integer: return "integer";
    case DynamicType::real: return "real";
    case DynamicType::decimal: return "decimal";
    case DynamicType::instant: return "time";
    default: return "text";
  }
}

class FoundColumnsSink final : public AnySink, private SinkExtension {
public:
  FoundColumnsSink(const BuiltInSink& sink, std::string kind) : sink_{sink}, kind_{std::move(kind)} {}

  std::string built_in_kind() const override { return kind_; }
  void open(InstanceContext& context) override { context_ = &context; }
  void flush() override {
    if (opened_) opened_->flush();
  }
  std::string prepare(CheckpointId id) override { return opened_ ? opened_->prepare(id) : ""; }
  void abort() override {
    if (opened_) opened_->abort();
  }

  SinkExtension* runtime_extension() override { return this; }

  void write_batch(Batch& batch, std::size_t from, std::size_t to) override {
    const std::span records{values_of<Dynamic>(batch) + from, to - from};
    const auto sorts_before = sorts_;
    for (const Dynamic& record : records)
      for_each_leaf(record.view(), [&](const std::string& path, DynamicView value) { see(path, value); });
    if (!opened_ || sorts_ != sorts_before) reopen();
    BatchOf<Cells> rows;
    for (const Dynamic& record : records) {
      Cells cells(sorts_.size());
      for_each_leaf(record.view(), [&](const std::string& path, DynamicView value) {
        const std::size_t place = names_.place_of(path);
        cells[place] = cell_of(path, value, sorts_[place]);
      });
      rows.push(std::move(cells), min_time);
    }
    opened_->write_batch(rows, 0, rows.size());
  }

private:
  SinkExtension* extension() const { return opened_ ? opened_->runtime_extension() : nullptr; }
  Nanos next_tick() const override { return extension() != nullptr ? extension()->next_tick() : never; }
  void tick() override {
    if (extension() != nullptr) extension()->tick();
  }
  void finish() override {
    if (extension() != nullptr) extension()->finish();
  }

  void see(const std::string& path, DynamicView value) {
    const std::size_t place = names_.place_of(path);
    if (place == sorts_.size() && firing_in(path, value)) firing_place_ = place;
    sorts_.resize(names_.all().size());
    // A Timestamp would lose them.
    const bool has_micros =
        millis_of(value) && value.type() != DynamicType::date && value.integer() % micros_per_milli != 0;
    sorts_[place] =
        common_sort(sorts_[place], has_micros ? DynamicType::text : value.type()).value_or(DynamicType::text);
  }

  void reopen() {
    flush();
    finish();
    opened_.reset();
    described_names_ = names_.all();
    description_ = {.kind = Kind::record, .size = sorts_.size() * sizeof(Cell)};
    for (std::size_t place = 0; place < sorts_.size(); ++place) {
      const std::string_view name = place == firing_place_ ? "firing" : member_for(sorts_[place]);
      const FieldInfo& member = *std::ranges::find(type_info<Cell>().fields, name, &FieldInfo::name);
      description_.fields.push_back({described_names_[place], place * sizeof(Cell) + member.offset, member.type});
    }
    RecordType type = record_type<Cells>();
    type.record_at = [](Batch& rows, std::size_t index) -> const void* { return values_of<Cells>(rows)[index].data(); };
    type.info = &description_;
    opened_ = sink_.for_type(type)();
    opened_->open(*context_);
    opened_->recover({});
  }

  BuiltInSink sink_;
  std::string kind_;
  InstanceContext* context_ = nullptr;
  ColumnNames names_;
  std::vector<DynamicType> sorts_;
  std::optional<std::size_t> firing_place_;
  /// What `opened_` refers to.
  std::vector<std::string> described_names_;
  TypeInfo description_;
  std::unique_ptr<AnySink> opened_;
};

}  // namespace

std::unique_ptr<Encoder> flat_csv_encoder() { return std::make_unique<FlatCsvEncoder>(); }

std::unique_ptr<AnySink> sink_with_found_columns(const BuiltInSink& sink, std::string kind) {
  return std::make_unique<FoundColumnsSink>(sink, std::move(kind));
}

}  // namespace weir::detail::python
