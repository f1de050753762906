#include "formats/src/text.hpp"
#include "json_rows.hpp"
#include "query/src/functions/aggregate.hpp"
#include "query/src/types/regex.hpp"

// Debezium's and Canal's JSON, in which an envelope says what happened to the rows within it.
namespace weir::detail::query {
namespace {

/// A JSON object whose members are looked at by name.
class Envelope {
public:
  explicit Envelope(std::string_view text) {
    JsonScanner json{text};
    json.for_each('{', '}', [&] {
      std::string room;
      std::string name{json.name(room)};
      members_.emplace_back(std::move(name), json.skip());
    });
    if (!json.at_end()) json.fail();
  }

  /// As it is spelled. Nothing if it is missing or null.
  std::optional<std::string_view> json(std::string_view name) const {
    const auto found = std::ranges::find(members_, name, [](const auto& member) -> auto& { return member.first; });
    return found == members_.end() || found->second == "null" ? std::nullopt : std::optional{found->second};
  }

  std::optional<std::string> text(std::string_view name) const {
    const auto spelled = json(name);
    std::string room;
    if (!spelled) return std::nullopt;
    return std::string{spelled->starts_with('"') ? JsonScanner{*spelled}.string(room) : *spelled};
  }

  std::vector<std::string_view> items(std::string_view name) const {
    std::vector<std::string_view> all;
    JsonScanner list{json(name).value_or("[]")};
    list.for_each('[', ']', [&] { all.push_back(list.skip()); });
    return all;
  }

private:
  std::vector<std::pair<std::string, std::string_view>> members_;
};

/// From a key of metadata to its member of the envelope, or of the envelope's "source". Those that end so are times.
using MetadataMembers = std::map<std::string, std::string>;

MetadataTypes types_of(const MetadataMembers& members) {
  MetadataTypes types;
  for (const auto& [key, member] : members)
    types.emplace(key, key.ends_with("timestamp") ? DataType::timestamp_ltz(3) : DataType::string());
  return types;
}

class ChangeParser : public RowParser {
protected:
  ChangeParser(const FormatFields& fields, MetadataColumns metadata, const MetadataMembers& members, JsonRules rules)
      : reader_{fields, rules, nulled}, metadata_{std::move(metadata)}, members_{members} {}

  virtual void append_changes(const Envelope& message, ColumnBatch& rows) = 0;
  virtual Envelope open(std::string_view bytes) const { return Envelope{bytes}; }

  /// Later objects overwrite the fields of earlier ones.
  void append(std::initializer_list<std::string_view> objects, RowKind kind, ColumnBatch& rows) {
    for (const std::string_view object : objects) {
      JsonScanner json{object};
      reader_.read(json, rows);
    }
    rows.finish_row(min_time, kind);
  }

private:
  void append_rows(std::string_view bytes, ColumnBatch& rows) final {
    if (trim(bytes).empty()) return;
    check_message_is_utf8(bytes);
    const Envelope message = open(bytes);
    const std::size_t first = rows.size();
    append_changes(message, rows);
    for (const MetadataColumn& column : metadata_) {
      const std::string& member = members_.at(column.key);
      const auto text = column.key.starts_with("source.") ? Envelope{message.json("source").value_or("{}")}.text(member)
                                                          : message.text(member);
      const bool is_time = text && column.key.ends_with("timestamp");
      column.fill(rows, first, is_time ? Value{text_to_integer(*text, DataType::bigint(), false)} : Value{text});
    }
  }

  JsonRowReader reader_;
  MetadataColumns metadata_;
  const MetadataMembers& members_;
};

const MetadataMembers& debezium_metadata() {
  static const MetadataMembers members{{"ingestion-timestamp", "ts_ms"},
                                       {"source.timestamp", "ts_ms"},
                                       {"source.database", "db"},
                                       {"source.schema", "schema"},
                                       {"source.table", "table"}};
  return members;
}

class DebeziumParser final : public ChangeParser {
public:
  DebeziumParser(const FormatFields& fields, const MetadataColumns& metadata, JsonRules rules, bool has_schema)
      : ChangeParser{fields, metadata, debezium_metadata(), rules}, has_schema_{has_schema} {}

private:
  Envelope open(std::string_view bytes) const override {
    return Envelope{has_schema_ ? Envelope{bytes}.json("payload").value_or("{}") : bytes};
  }

  void append_changes(const Envelope& message, ColumnBatch& rows) override {
    const std::string op = message.text("op").value_or("");
    const auto changes = debezium_changes(op);
    if (changes.empty()) {
      throw ValueError{message.json("payload")
                           ? "this change has a schema. Set 'debezium-json.schema-include' to 'true'"
                           : "this change has the unknown op " + quote(op)};
    }
    for (const auto& [member, kind] : changes) {
      const auto object = message.json(member);
      if (!object) throw change_lacks(member);
      append({*object}, kind, rows);
    }
  }

  bool has_schema_;
};

const MetadataMembers& canal_metadata() {
  static const MetadataMembers members{
      {"database", "database"}, {"table", "table"}, {"ingestion-timestamp", "ts"}, {"event-timestamp", "es"}};
  return members;
}

/// From a member of the envelope to what it must match.
using Includes = std::map<std::string, Regex>;

class CanalParser final : public ChangeParser {
public:
  CanalParser(const FormatFields& fields, const MetadataColumns& metadata, JsonRules rules, Includes includes)
      : ChangeParser{fields, metadata, canal_metadata(), rules}, includes_{std::move(includes)} {}

private:
  void append_changes(const Envelope& message, ColumnBatch& rows) override {
    for (auto& [member, pattern] : includes_) {
      if (!pattern.search(message.text(member).value_or(""))) return;
    }
    const std::string type = message.text("type").value_or("");
    if (type == "CREATE" || message.json("isDdl") == "true") return;
    if (type != "INSERT" && type != "UPDATE" && type != "DELETE")
      throw ValueError{"this change has the unknown type " + quote(type)};
    const auto data = message.items("data");
    const auto old = message.items("old");
    if (type == "UPDATE" && old.size() != data.size())
      throw ValueError{R"(this update lacks an "old" for a row of its "data")"};
    for (std::size_t i = 0; i < data.size(); ++i) {
      if (type == "UPDATE") append({data[i], old[i]}, RowKind::update_before, rows);
      append({data[i]},
             type == "UPDATE"   ? RowKind::update_after
             : type == "INSERT" ? RowKind::insert
                                : RowKind::remove,
             rows);
    }
  }

  Includes includes_;
};

/// What stands before a row and after it.
using Wrapping = std::array<std::string_view, 2>;

RowFormat change_format(JsonRules rules, const MetadataMembers& members, Wrapping added, Wrapping removed) {
  RowFormat format{.extension = ".jsonl",
                   .has_changes = true,
                   .ignores_errors = rules.ignores_errors,
                   .metadata = types_of(members)};
  format.make_writer = [=](const FormatFields& fields) -> RowWriter {
    return [=, write = json_row_writer(fields, rules)](std::string& out, const ColumnBatch& rows, std::size_t row) {
      const Wrapping& wrapping = adds_row(rows.kinds()[row]) ? added : removed;
      write(out += wrapping[0], rows, row);
      out += wrapping[1];
      return true;
    };
  };
  return format;
}

}  // namespace

std::vector<std::pair<const char*, RowKind>> debezium_changes(std::string_view op) {
  if (op == "c" || op == "r") return {{"after", RowKind::insert}};
  if (op == "d") return {{"before", RowKind::remove}};
  if (op == "u") return {{"before", RowKind::update_before}, {"after", RowKind::update_after}};
  return {};
}

ValueError change_lacks(const char* member) {
  return {"this change has no " + quote(member) +
          (member == std::string_view{"after"} ? "" : ". In PostgreSQL, set the table's REPLICA IDENTITY to FULL")};
}

RowFormat debezium_format(OptionReader& options, const std::string& prefix) {
  const JsonRules rules = JsonRules::of(options, prefix);
  RowFormat format = change_format(rules, debezium_metadata(), {R"({"before":null,"after":)", R"(,"op":"c"})"},
                                   {R"({"before":)", R"(,"after":null,"op":"d"})"});
  format.make_parser = [rules, has_schema = options.flag(prefix + "schema-include")](const auto& fields,
                                                                                     const auto& metadata) {
    return std::make_unique<DebeziumParser>(fields, metadata, rules, has_schema);
  };
  return format;
}

RowFormat canal_format(OptionReader& options, const std::string& prefix) {
  const JsonRules rules = JsonRules::of(options, prefix);
  Includes includes;
  for (const std::string member : {"database", "table"}) {
    const std::string option = prefix + member + ".include";
    try {
      if (const auto pattern = options.text(option)) includes.emplace(member, Regex{"\\A(?:" + *pattern + ")\\z"});
    } catch (const ValueError& error) {
      throw options.mistake(option, error.cause + '.');
    }
  }
  RowFormat format = change_format(rules, canal_metadata(), {R"({"data":[)", R"(],"type":"INSERT"})"},
                                   {R"({"data":[)", R"(],"type":"DELETE"})"});
  format.make_parser = [rules, includes](const auto& fields, const auto& metadata) {
    return std::make_unique<CanalParser>(fields, metadata, rules, includes);
  };
  return format;
}

}  // namespace weir::detail::query
