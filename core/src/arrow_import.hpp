#pragma once

#include <map>

#include "arrow_type.hpp"
#include "column_batch.hpp"

// Takes rows from another library through Arrow's C data interface.
namespace weir::detail {

/// An array that is released when the last column that points into it is gone, on whichever thread that happens.
using SharedArrowArray = std::shared_ptr<const ArrowArray>;

/// Moves `array`, which is left marked as released.
SharedArrowArray take_over(ArrowArray& array);

/// The dictionaries of one array, which are then read once for all runs of its rows. The array outlives it.
using ArrowDictionaries = std::map<const ArrowArray*, Column>;

/// Reads record batches of one Arrow schema.
///
/// What is laid out as a `Column` is, stays where it is. So does the text of any string layout, to which views are
/// made. The rest is converted without loss: unsigned integers and narrow decimals widen, times take SQL's units, and
/// dictionaries are expanded.
class ArrowImporter {
public:
  /// `schema` stays the caller's. Throws UsageError, with the column's name, for a type that SQL cannot hold.
  explicit ArrowImporter(const ArrowSchema& schema);

  /// From now on a value that is finer than its SQL type loses those digits, and is not refused.
  void cut_fine_values();

  const SchemaPtr& schema() const { return schema_; }

  /// The rows [from, to), as inserts without a time. Throws Error, with the column's name, for a value that SQL's type
  /// cannot hold, or an array that contradicts itself or the schema. The interface does not say how long a buffer is,
  /// so that is taken on trust, as are UTF-8 and the digits of decimals.
  std::unique_ptr<ColumnBatch> read(const SharedArrowArray& array, std::size_t from, std::size_t to,
                                    ArrowDictionaries* dictionaries = nullptr) const;
  std::unique_ptr<ColumnBatch> read(const SharedArrowArray& array) const {
    return read(array, 0, static_cast<std::size_t>(array->length));
  }

private:
  ArrowType type_;
  SchemaPtr schema_;
};

}  // namespace weir::detail
