#include "arrow_export.hpp"

#include <fmt/format.h>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// The children of an exported struct. Each frees its own memory, so that the receiver may move it out.
template <class Struct>
class ExportedChildren {
public:
  ExportedChildren() = default;
  ExportedChildren(const ExportedChildren&) = delete;
  ExportedChildren& operator=(const ExportedChildren&) = delete;
  ~ExportedChildren() {
    for (Struct* child : pointers_) {
      if (child->release != nullptr) child->release(child);
      delete child;
    }
  }

  void add(Struct child) { pointers_.push_back(new Struct{child}); }
  std::int64_t count() const { return std::ssize(pointers_); }
  Struct** pointers() { return pointers_.data(); }

private:
  std::vector<Struct*> pointers_;
};

/// What an ArrowSchema points to.
struct ExportedSchema {
  std::string format;
  std::string name;
  ExportedChildren<ArrowSchema> children;
};

/// What an ArrowArray points to.
struct ExportedArray {
  Column::Parts parts;
  std::vector<std::int64_t> block_sizes;
  std::vector<const void*> buffers;
  ExportedChildren<ArrowArray> children;
};

template <class Exported, class Struct>
void release_exported(Struct* released) {
  delete static_cast<Exported*>(released->private_data);
  released->release = nullptr;
}

bool is_exported_as_map(const DataType& type) { return type.id() == TypeId::map || type.id() == TypeId::multiset; }

char arrow_unit_of(const DataType& type) {
  if (type.ticks_per_second() == 1000) return 'm';
  return type.ticks_per_second() == 1'000'000 ? 'u' : 'n';
}

std::string arrow_format_of(const DataType& type) {
  switch (type.id()) {
    case TypeId::null: return "n";
    case TypeId::boolean: return "b";
    case TypeId::tinyint: return "c";
    case TypeId::smallint: return "s";
    case TypeId::integer: return "i";
    case TypeId::bigint: return "l";
    case TypeId::float32: return "f";
    case TypeId::float64: return "g";
    case TypeId::decimal: return fmt::format("d:{},{}", type.precision(), type.scale());
    case TypeId::character:
    case TypeId::varchar: return "vu";
    case TypeId::binary:
    case TypeId::varbinary: return "vz";
    case TypeId::date: return "tdD";
    case TypeId::time: return fmt::format("tt{}", arrow_unit_of(type));
    case TypeId::timestamp: return fmt::format("ts{}:", arrow_unit_of(type));
    case TypeId::timestamp_ltz: return fmt::format("ts{}:UTC", arrow_unit_of(type));
    case TypeId::interval_year_month: return "tiM";
    case TypeId::interval_day_time: return "tDm";
    case TypeId::array: return "+l";
    case TypeId::map:
    case TypeId::multiset: return "+m";
    case TypeId::row: break;
  }
  return "+s";
}

ArrowSchema export_field(const Field& field) {
  auto exported = std::make_unique<ExportedSchema>();
  exported->format = arrow_format_of(field.type);
  exported->name = field.name;
  const auto fields = field.type.fields();
  if (is_exported_as_map(field.type)) {
    // A key of type NULL cannot be NOT NULL. Such a map is exported only when empty, so any other type will do.
    const DataType key = fields[0].type.id() == TypeId::null ? DataType::boolean() : fields[0].type;
    exported->children.add(export_field({"entries", DataType::row({{"key", key.not_null()}, fields[1]}).not_null()}));
  } else {
    for (const Field& child : fields) exported->children.add(export_field(child));
  }
  return {.format = exported->format.c_str(),
          .name = exported->name.c_str(),
          .flags = field.type.nullable() ? ARROW_FLAG_NULLABLE : 0,
          .n_children = exported->children.count(),
          .children = exported->children.pointers(),
          .release = release_exported<ExportedSchema>,
          .private_data = exported.release()};
}

/// Some readers refuse a null pointer even for no bytes.
const void* never_null(const void* buffer) {
  alignas(Int128) static constexpr char nothing[sizeof(Int128)]{};
  return buffer != nullptr ? buffer : nothing;
}

void list_buffers(Layout layout, ExportedArray& exported) {
  if (layout == Layout::none) return;
  const Column::Parts& parts = exported.parts;
  auto& buffers = exported.buffers;
  buffers.push_back(parts.validity.empty() ? nullptr : parts.validity.data());
  if (layout == Layout::fields) return;
  buffers.push_back(never_null(layout == Layout::bits ? parts.booleans.data() : parts.values.data()));
  if (layout != Layout::text) return;
  for (const TextBlock& block : parts.blocks.all()) {
    buffers.push_back(never_null(block.bytes.data()));
    exported.block_sizes.push_back(std::ssize(block.bytes));
  }
  buffers.push_back(never_null(exported.block_sizes.data()));
}

/// Arrow has a struct of entries between a map and its keys and values.
std::vector<Column> as_entries(std::vector<Column> keys_and_values, const std::string& column_name) {
  Column& keys = keys_and_values[0];
  if (keys.parts().validity.count_zeros() > 0)
    throw Error{"the column " + quote(column_name) + " has a map with a NULL key, which Arrow cannot hold."};
  if (keys.layout() == Layout::none) keys = Column{DataType::boolean()};
  const auto type = DataType::row({{"key", keys.type()}, {"value", keys_and_values[1].type()}});
  Column::Parts parts{.size = keys.size(), .children = std::move(keys_and_values)};
  std::vector<Column> entries;
  entries.emplace_back(type, std::move(parts));
  return entries;
}

ArrowArray array_of(std::unique_ptr<ExportedArray> exported) {
  return {.length = static_cast<std::int64_t>(exported->parts.size),
          .null_count = static_cast<std::int64_t>(exported->parts.validity.count_zeros()),
          .n_buffers = std::ssize(exported->buffers),
          .n_children = exported->children.count(),
          .buffers = exported->buffers.data(),
          .children = exported->children.pointers(),
          .release = release_exported<ExportedArray>,
          .private_data = exported.release()};
}

ArrowArray export_column(Column column, const std::string& column_name) {
  const DataType type = column.type();
  auto exported = std::make_unique<ExportedArray>();
  exported->parts = std::move(column).take_parts();
  list_buffers(type.layout(), *exported);
  auto children = std::exchange(exported->parts.children, {});
  if (is_exported_as_map(type)) children = as_entries(std::move(children), column_name);
  for (Column& child : children) exported->children.add(export_column(std::move(child), column_name));
  return array_of(std::move(exported));
}

}  // namespace

ArrowSchema export_schema(const Schema& schema) { return export_field({"", schema.row_type()}); }

ArrowArray export_batch(ColumnBatch& batch) {
  auto exported = std::make_unique<ExportedArray>();
  exported->parts.size = batch.size();
  list_buffers(Layout::fields, *exported);
  const auto fields = batch.schema()->fields();
  for (std::size_t i = 0; i < fields.size(); ++i)
    exported->children.add(export_column(batch.column(i).share(), fields[i].name));
  return array_of(std::move(exported));
}

}  // namespace weir::detail
