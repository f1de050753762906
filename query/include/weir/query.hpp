// Flink SQL within a job: streams as tables, results as streams, and functions of your own. Link weir::query.
#pragma once

#include "weir/detail/erased_functions.hpp"
#include "weir/job.hpp"

namespace weir {

/// How a stream becomes a table. Each field of its records is a column.
struct SqlTableOptions {
  /// The column that holds the stream's timestamps, with its watermarks. It is added if no field has this name.
  std::string time;
  /// For the versioned table of a temporal join.
  std::vector<std::string> primary_key;
};

/// What a row does to its table. An update is the old row and then the new one.
enum class ChangeKind : std::uint8_t { insert, update_before, update_after, remove };
WEIR_ENUM(ChangeKind, insert, update_before, update_after, remove);

/// One change of a result that updates.
template <class T>
struct RowChange {
  ChangeKind kind = ChangeKind::insert;
  T row{};
  WEIR_FIELDS(RowChange, kind, row)
};

/// Adds SQL's steps to a job, which runs them as any others. The job does not need the session afterwards.
/// Each call throws UsageError for a mistake, and shows its place.
class SqlSession {
public:
  explicit SqlSession(Job& job);
  ~SqlSession();

  /// Takes statements that give no rows: CREATE, DROP, SET and INSERT.
  void execute(std::string script);
  /// What EXPLAIN says of a query or an INSERT.
  std::string explain(std::string statement);

  /// Lets queries read a stream.
  template <class T>
  void add_table(const std::string& name, const Stream<T>& records, const SqlTableOptions& options = {}) {
    add_stream(name, detail::Access::cursor(records), detail::described_record_type<T>(), options);
  }

  /// The rows of a query that only adds rows. A struct's fields are found by name, and a tuple's by place. The records
  /// have timestamps if the query selects an event time. `name` ties the query's steps to their saved state.
  template <class T>
  [[nodiscard]] Stream<T> select(std::string query, const std::string& name = "result") {
    return Stream<T>{add_query(std::move(query), name, detail::described_record_type<T>(), /*as_changes=*/false)};
  }

  /// The same for any query.
  template <class T>
  [[nodiscard]] Stream<RowChange<T>> changes(std::string query, const std::string& name = "result") {
    return Stream<RowChange<T>>{
        add_query(std::move(query), name, detail::described_record_type<RowChange<T>>(), /*as_changes=*/true)};
  }

  /// Lets SQL call a function, whose parameters' types are not `auto`. Each instance has its own copy. Where a
  /// parameter is no std::optional, NULL gives NULL without a call.
  template <class Fn>
  void add_function(const std::string& name, Fn function) {
    add_erased(name, detail::erase_function(std::function{std::move(function)}));
  }

  /// Lets SQL use an aggregate of records of type T, as <weir/aggregates.hpp> describes it. If T is a struct or a
  /// tuple, each of its fields is an argument.
  template <class T, class Aggregate>
  void add_aggregate(const std::string& name, Aggregate aggregate) {
    add_erased(name, detail::erase_aggregate<T>(detail::bind_aggregate<T>(std::move(aggregate))));
  }

private:
  struct Parts;

  void add_stream(const std::string& name, const detail::Cursor& records, const detail::RecordType& type,
                  const SqlTableOptions& options);
  detail::Cursor add_query(std::string text, const std::string& name, const detail::RecordType& type, bool as_changes);
  void add_erased(const std::string& name, const detail::ErasedFunction& function);
  void add_erased(const std::string& name, const detail::ErasedAggregate& aggregate);

  std::unique_ptr<Parts> parts_;
};

}  // namespace weir
