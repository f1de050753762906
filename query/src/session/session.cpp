#include "session.hpp"

#include <fmt/format.h>

#include "query/src/syntax/parser.hpp"

namespace weir::detail::query {
namespace {

std::string in_backticks(const std::string& name) {
  std::string text = "`";
  for (const char c : name) text.append(c == '`' ? 2 : 1, c);
  return text + '`';
}

using TextRows = std::vector<std::vector<std::string>>;

template <class Names>
TextRows one_each(const Names& names) {
  TextRows rows;
  rows.reserve(names.size());
  for (const std::string& name : names) rows.push_back({name});
  return rows;
}

/// Those that are called by name, each with its parameters, group and help.
TextRows function_rows(const Catalog& catalog) {
  TextRows rows;
  const auto add = [&](const std::string& name, const ScalarFunction& function) {
    if (!function.help.empty()) rows.push_back({name, function.parameters, function.group, function.help});
  };
  for (const auto* all : {&FunctionTable::built_in().all(), &catalog.functions}) {
    for (const auto& [name, function] : *all) add(name, function);
  }
  for (const auto* all : {&built_in_aggregates(), &catalog.aggregates}) {
    for (const auto& [name, function] : *all) add(name, function.signature);
  }
  std::ranges::sort(rows);
  return rows;
}

}  // namespace

struct Session::Executor {
  Session& session;
  bool wants_final_tables;
  Catalog& catalog = session.catalog_;
  Connectors opened{};

  Outcome operator()(const QueryPtr& query) const { return {{session.bind_query(*query, wants_final_tables)}}; }

  Outcome operator()(const Inserts& inserts) const {
    Outcome outcome;
    for (const Insert& insert : inserts.each) outcome.work.push_back(session.bind_insert(insert));
    return outcome;
  }

  Outcome operator()(const Explain& statement) { return {.text = explain(std::visit(*this, statement.subject).work)}; }

  Outcome operator()(const CreateTable& create) {
    if (create.if_missing && catalog.has(create.path)) return {};
    TableDeclaration table = catalog.complete(create);
    if (create.query) {
      const Rel rows = session.binder(opened).query(*create.query);
      for (const Attribute& column : rows->columns) {
        const auto is_it = [&](const ColumnDeclaration& declared) { return declared.name.text == column.name; };
        if (std::ranges::none_of(table.columns, is_it))
          table.columns.push_back({{column.name, table.name.place}, column.type});
      }
    }
    session.binder(opened).stored_table(table);
    catalog.add(create.path, {.table = table});
    if (!create.query) return {};
    Insert insert{.table = create.path, .query = create.query};
    for (const std::string& name : session.binder(opened).query(*create.query)->names())
      insert.columns.push_back({name, table.name.place});
    return {{session.bind_insert(insert)}};
  }

  Outcome operator()(const CreateView& create) {
    if (create.if_missing && catalog.has(create.path)) return {};
    catalog.add(create.path, {.view = create.view});
    try {
      session.binder(opened).read(create.path);
    } catch (const Error&) {
      catalog.drop({create.path, /*view=*/true});
      throw;
    }
    return {};
  }

  Outcome operator()(const CreateDatabase& create) const {
    catalog.create_database(create);
    return {};
  }
  Outcome operator()(const UseDatabase& use) const {
    catalog.use(use.name);
    return {};
  }
  Outcome operator()(const Drop& drop) const {
    catalog.drop(drop);
    return {};
  }

  Outcome operator()(const SetOption& set) const {
    OptionMap changed = set.name ? session.given_settings_ : OptionMap{};
    if (set.value) changed[set.name->text] = {*set.value, set.name->place};
    else if (set.name) changed.erase(set.name->text);
    session.settings_ = ScriptSettings::of(changed, session.unneeded_);
    session.given_settings_ = std::move(changed);
    return {};
  }

  Outcome operator()(const Show& show) const {
    if (show.what == "DATABASES") return {{session.listing({"database name"}, one_each(catalog.databases()))}};
    if (show.what == "FUNCTIONS")
      return {{session.listing({"function name", "parameters", "group", "gives"}, function_rows(catalog))}};
    if (show.what != "SETTINGS") {
      const bool views = show.what == "VIEWS";
      return {{session.listing({views ? "view name" : "table name"}, one_each(catalog.names(views)))}};
    }
    TextRows rows;
    for (const auto& [name, option] : session.given_settings_) rows.push_back({name, option.value});
    return {{session.listing({"key", "value"}, rows)}};
  }

  Outcome operator()(const Describe& describe) {
    const auto& table = catalog.at(describe.table).table;
    TextRows rows;
    Binder binder = session.binder(opened);
    for (const Attribute& column :
         table ? binder.declared_columns(*table) : std::vector{binder.read(describe.table)->columns}) {
      auto& row = rows.emplace_back(std::vector<std::string>{column.name, column.type.text(), "", "", ""});
      if (!table) continue;
      const ColumnDeclaration& declared = table->columns[rows.size() - 1];
      if (!declared.declared.nullable()) row[1] += " NOT NULL";
      if (std::ranges::count(table->primary_key, column.name, &Name::text) > 0) row[2] = "PRIMARY";
      if (declared.computed) row[3] = fmt::format("AS {}", declared.computed->place.text());
      if (declared.metadata)
        row[3] = fmt::format("METADATA FROM '{}'{}", *declared.metadata, declared.is_virtual ? " VIRTUAL" : "");
      if (table->watermark && table->watermark->column.text == column.name)
        row[4] = table->watermark->value.place.text();
    }
    return {{session.listing({"name", "type", "key", "extras", "watermark"}, rows)}};
  }
};

Outcome Session::execute(const Statement& statement, bool wants_final_tables) {
  return std::visit(Executor{*this, wants_final_tables}, statement);
}

void Session::add_table(const GivenTable& given) {
  std::vector<std::string> parts, key;
  parts.reserve(given.fields.size() + 2);
  key.reserve(given.primary_key.size());
  for (const Field& field : given.fields)
    parts.push_back(in_backticks(field.name) + ' ' + all_nullable(field.type).text());
  for (const std::string& name : given.primary_key) key.push_back(in_backticks(name));
  if (!key.empty()) parts.push_back(fmt::format("PRIMARY KEY ({}) NOT ENFORCED", fmt::join(key, ", ")));
  if (!given.time.empty()) {
    parts.push_back(fmt::format("WATERMARK FOR {0} AS {0} - INTERVAL '{1}.{2:03}' SECOND", in_backticks(given.time),
                                given.delay.count() / 1000, given.delay.count() % 1000));
  }
  const Statement create =
      parse_script({.text = fmt::format("CREATE TABLE {} ({})", in_backticks(given.name), fmt::join(parts, ", "))})
          .at(0);
  execute(create);
  given_[std::get<CreateTable>(create).table.name.place.script] = given.connect;
}

void Session::report_unneeded() {
  std::vector<std::string> names;
  for (const std::string& name : unneeded_) {
    if (reported_.insert(name).second) names.push_back(printable(name));
  }
  if (!names.empty()) log(LogLevel::info, fmt::format("Weir does not need {}.", fmt::join(names, ", ")));
}

std::vector<std::string> Session::known_names() const {
  std::vector<std::string> names;
  for (const auto& function : function_rows(catalog_)) names.push_back(function[0]);
  for (const std::string& name : catalog_.names()) {
    names.push_back(name);
    const auto& table = catalog_.at({{name}}).table;
    for (const ColumnDeclaration& column : table ? table->columns : std::vector<ColumnDeclaration>{})
      names.push_back(column.name.text);
  }
  return names;
}

ConnectorPtr Session::open(const TablePtr& table) {
  const Place& declared = table->name.place;
  std::string key = fmt::format("{} {} {} {}", fmt::ptr(declared.script.get()), declared.from, settings_.zone.name(),
                                settings_.batch);
  for (const auto& [name, option] : table->options) key += '\n' + name + '=' + option.value;
  ConnectorPtr& connector = opened_[key];
  if (!connector)
    connector = given_.contains(declared.script) ? given_.at(declared.script)(table)
                                                 : make_connector(table, settings_.zone, unneeded_);
  return connector;
}

Binder Session::binder(Connectors& opened) {
  const auto open_table = [this, &opened](TablePtr& table) {
    const ConnectorPtr connector = open(table);
    table = connector->table;
    opened[table.get()] = connector;
    return connector->gives;
  };
  return Binder{{.catalog = catalog_,
                 .zone = settings_.zone,
                 .batch = settings_.batch,
                 .changes_may_repeat = settings_.changes_may_repeat,
                 .allowed_lateness = settings_.batch ? 0 : settings_.allowed_lateness,
                 .open_table = open_table,
                 .reads_stream = [&opened] { return has_watermarks(opened); }}};
}

Work Session::work_of(std::string target, Rel relation, Connectors inputs) const {
  Work work{.target = std::move(target),
            .relation = std::move(relation),
            .settings = settings_,
            .inputs = std::move(inputs),
            .only_final = settings_.batch};
  for_each_step(work.relation, [&](const Rel& step) {
    const Scan* const scan = step->as<Scan>();
    if (scan == nullptr || work.inputs.at(scan->table.get())->ends) return;
    if (settings_.batch) throw Mistake{step->place, "this table has no end, so it cannot be read in batch mode."};
    work.ends = false;
  });
  return work;
}

Work Session::bind_query(const Query& query, bool wants_final_table) {
  Connectors inputs;
  const Rel rows = binder(inputs).query(query, wants_final_table || settings_.batch);
  Work work = work_of("result", rows, inputs);
  if (wants_final_table && !work.ends) return bind_query(query, /*wants_final_table=*/false);
  work.only_final = work.only_final || wants_final_table;
  return work;
}

Work Session::bind_insert(const Insert& insert) {
  const auto& declared = catalog_.at(insert.table).table;
  const Place& place = insert.table.back().place;
  if (!declared) throw Mistake{place, "this is a view, and only a table can be written."};
  Connectors inputs;
  Binder names = binder(inputs);
  const ConnectorPtr sink = open(names.stored_table(*declared, insert.hinted_options));
  const Rel rows = fit_to_table(names.query(*insert.query, settings_.batch), insert, *sink, names, settings_);
  if (rows->updating && sink->takes == ChangeMode::inserts && !settings_.batch) {
    Rel cause = rows;
    for_each_step(rows, [&](const Rel& step) { cause = step->updating ? step : cause; });
    throw Mistake{
        place,
        fmt::format("{} can only add rows, and {} updates its results. Write to a table with a primary key, such as "
                    "upsert-kafka's or jdbc's, or in the format 'debezium-json'. Or use a window, or batch mode, where "
                    "results are final.",
                    quote(declared->name.text), quote(describe_step(*cause)))};
  }
  Work work = work_of(declared->name.text, rows, inputs);
  work.sink = sink;
  return work;
}

Work Session::listing(const std::vector<std::string>& columns, const TextRows& rows) const {
  Relation made;
  for (const std::string& name : columns) made.columns.push_back({name, DataType::string()});
  Constants constants;
  for (const auto& row : rows)
    std::ranges::transform(row, std::back_inserter(constants.rows.emplace_back()), text_constant);
  made.step = std::move(constants);
  return work_of("result", finish_relation(std::move(made)), {});
}

}  // namespace weir::detail::query
