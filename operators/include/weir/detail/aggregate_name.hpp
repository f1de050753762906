#pragma once

#include <functional>
#include <string>
#include <vector>

#include "weir/detail/reflection.hpp"

namespace weir::detail {

/// What an aggregate says of itself, so that its accumulators are never restored into another.
struct AggregateName {
  /// How much of a record the user's code sees, and so whether it could handle retractions.
  enum class Sight : std::uint8_t { none, through_function, whole_records };

  /// Such as "count" and "sum of amount". Checkpoints hold these.
  std::vector<std::string> parts;
  Sight sight = Sight::none;

  /// Adds a built-in aggregate over a field or a function of T.
  template <class T, class Field>
  void add(std::string what, [[maybe_unused]] const Field& field) {
    if constexpr (std::is_member_object_pointer_v<Field> && Described<T>) {
      boost::mp11::mp_for_each<Members<T>>([&](auto member) {
        if constexpr (std::same_as<std::remove_const_t<decltype(member.pointer)>, Field>) {
          if (member.pointer == field) what.append(" of ").append(member.name);
        }
      });
    } else if constexpr (!std::is_member_object_pointer_v<Field> && !std::same_as<Field, std::identity>) {
      sight = std::max(sight, Sight::through_function);
    }
    parts.push_back(std::move(what));
  }

  void add_users_own(std::string what) {
    parts.push_back(std::move(what));
    sight = Sight::whole_records;
  }
};

/// Weir's aggregates name themselves. A user's may derive from one, and is still the user's.
template <class T, class Aggregate>
void add_name(AggregateName& name, [[maybe_unused]] const Aggregate& aggregate) {
  if constexpr (requires { requires std::same_as<typename Aggregate::BuiltIn, Aggregate>; })
    aggregate.template add_own_name<T>(name);
  else name.add_users_own("a custom aggregate");
}

template <class T, class Aggregate>
AggregateName name_of_aggregate(const Aggregate& aggregate) {
  AggregateName name;
  add_name<T>(name, aggregate);
  return name;
}

}  // namespace weir::detail
