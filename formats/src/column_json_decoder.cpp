#include "column_formats.hpp"
#include "column_json_reader.hpp"
#include "core/src/column_batch.hpp"
#include "json_decoder.hpp"
#include "json_layout.hpp"

namespace weir::detail {
namespace {

/// Puts JSON texts into columns. See JsonDecoder.
///
/// It has two ways, which give the same: by the layout that it has learnt from earlier texts, and else by the parser.
class ColumnJsonStore {
public:
  ColumnJsonStore(const RecordType& type, const TextFormat& spelling)
      : values_{spelling}, reader_{type.schema->row_type(), spelling} {
    const auto columns = input_columns(*type.schema, spelling);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const bool renamed = spelling.columns.contains(type.schema->fields()[i].name);
      inputs_.push_back({.name = columns[i].name, .awaited = renamed && !columns[i].name.empty()});
    }
  }

  void append(std::string_view padded_text, Batch& batch) {
    ColumnBatch& rows = as_columns(batch);
    if (!read_by_layout(padded_text, rows)) read_by_parser(padded_text, rows);
    rows.finish_row();
  }

  std::vector<std::string> never_seen() const {
    std::vector<std::string> names;
    for (const Input& input : inputs_) {
      if (input.awaited) names.push_back(input.name);
    }
    return names;
  }

  std::vector<std::string> last_names() const { return reader_.parser().last_names(); }

private:
  /// Where one column's values come from.
  struct Input {
    std::string name;
    /// The format names it, and no text has had it yet.
    bool awaited = false;
    /// Which of the layout's values it is, unless the layout lacks it.
    std::optional<std::size_t> place;
  };

  void append_value(const JsonLayout::Value& value, Column& column) {
    using ValueKind = JsonLayout::Value::Kind;
    if (value.kind == ValueKind::text) values_.append_text(value.text, column);
    else if (value.kind == ValueKind::null) ColumnValueParser::append_null(column);
    else if (value.number.whole) values_.append_whole(value.number.integer, column);
    else if (ColumnValueParser::needs_digits(column.type())) values_.append_digits(value.text, column);
    else values_.append_number(value.number, column);
  }

  /// False if the text needs the full parser, which then also words any error.
  bool read_by_layout(std::string_view text, ColumnBatch& rows) {
    if (!layout_.match(text)) return false;
    try {
      for (std::size_t i = 0; i < inputs_.size(); ++i) {
        if (const auto place = inputs_[i].place) append_value(layout_.values()[*place], rows.column(i));
        else rows.column(i).append_null();
      }
      return true;
    } catch (const ValueError&) {
      rows.discard_unfinished();
      return false;
    }
  }

  void read_by_parser(std::string_view text, ColumnBatch& rows) {
    constexpr std::uint64_t misses_per_lesson = 16;
    const auto root = reader_.parse(text);
    try {
      if (!root.parsed.is_object()) throw mismatch("a JSON object", root.parsed);
      for (std::size_t i = 0; i < inputs_.size(); ++i) {
        if (inputs_[i].name.empty()) ColumnValueParser::append_null(rows.column(i));
        else if (reader_.append_field(root, inputs_[i].name, rows.column(i))) inputs_[i].awaited = false;
      }
    } catch (const ValueError& error) {
      throw ValueError{"the record " + error.cause};
    }
    if (reader_.parser().rewrote_text()) return;
    ++misses_;
    if (misses_ % misses_per_lesson == 0) learn(text, simdjson::dom::object{root.parsed}, *rows.schema());
  }

  /// Keeps the layout of a text that was just read, if each field in it is flat and was found by its exact name.
  void learn(std::string_view text, simdjson::dom::object root, const Schema& schema) {
    const auto keys = layout_.learn(text);
    if (keys.empty()) return layout_.forget();
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      Input& input = inputs_[i];
      input.place.reset();
      if (input.name.empty()) continue;
      const auto key = std::ranges::find(keys, input.name);
      if (key != keys.end() && !schema.fields()[i].type.is_nested()) input.place = key - keys.begin();
      else if (find_field(root, input.name)) return layout_.forget();
    }
  }

  ColumnValueParser values_;
  ColumnJsonReader reader_;
  /// One for each column.
  std::vector<Input> inputs_;
  JsonLayout layout_;
  /// How many texts did not match the layout.
  std::uint64_t misses_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> make_column_json_decoder(const RecordType& type, const TextFormat& spelling, char newline) {
  return std::make_unique<JsonDecoder<ColumnJsonStore>>(type, spelling, newline);
}

}  // namespace weir::detail
