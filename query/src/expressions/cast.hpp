#pragma once

#include "expression.hpp"
#include "query/src/types/calendar.hpp"

namespace weir::detail::query {

enum class OnBadValue : std::uint8_t { fail, give_null };

/// Throws Mistake if there is no such cast.
Expr cast(const Expr& value, const DataType& to, const Zone& zone, const Place& place = {},
          OnBadValue on_bad_value = OnBadValue::fail);

}  // namespace weir::detail::query
