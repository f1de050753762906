#pragma once

#include <map>

#include "weir/detail/batch.hpp"

namespace weir::detail {

/// A record's columns, whose paths have underscores for dots and are then `renamed`; an empty name leaves one out.
/// Throws UsageError for a name that the record lacks or has twice.
///
/// For rows of a schema, a column's offset is its number, and its type is the C++ type that is most like it.
std::vector<LeafField> flat_columns(const RecordType& type, const std::map<std::string, std::string>& renamed);

/// A record type as the sinks see it that overwrite by key on a server.
class KeyedColumns {
public:
  /// `columns` are those of `type`, under the names that `key_names` uses. No names mean a window result's key and
  /// start, or no key for rows of a schema. Throws UsageError for a name that is not among them.
  KeyedColumns(const RecordType& type, std::vector<LeafField> columns, const std::vector<std::string>& key_names,
               bool needs_key = true);

  struct Record {
    Batch& batch;
    std::size_t index;
  };

  /// Nothing for a null.
  std::optional<std::string> text_of(const LeafField& column, Record record) const;
  bool is_retraction(Record record) const;
  std::string json_of(Record record) const;

  /// Without `firing`, which says what to do with a row and is no part of it.
  std::vector<LeafField> all;
  std::vector<LeafField> key;

private:
  const char* struct_of(Record record) const {
    return static_cast<const char*>(type_.record_at(record.batch, record.index));
  }

  RecordType type_;
  std::optional<std::size_t> firing_offset_;
};

}  // namespace weir::detail
