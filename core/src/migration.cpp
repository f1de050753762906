#include "migration.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weir/detail/exact_sum.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

bool has_named_parts(const Shape& shape) {
  return shape.kind == Kind::record || shape.kind == Kind::number || shape.kind == Kind::exact_number ||
         shape.kind == Kind::paged || shape.kind == Kind::exact_sum;
}

/// Format 1 has a key's list or map whole in one value. That is now the tail of a list with no pages.
bool became_paged(const Shape& saved, const Shape& current) {
  return current.kind == Kind::paged && (saved.kind == Kind::list || saved.kind == Kind::map);
}

/// Format 1 has a sum of fractions as one double, which is now the first part of an exact sum.
bool became_exact(const Shape& saved, const Shape& current) {
  return current.kind == Kind::exact_sum && saved.kind == Kind::floating && saved.width == sizeof(double);
}

const Shape& item_of_paged(const Shape& paged) { return paged.parts[0].parts[0]; }

/// Where the part at `index` of `from` is found in `to`: by name in a record, else by position.
std::size_t counterpart(const Shape& from, std::size_t index, const Shape& to) {
  if (!has_named_parts(from)) return index;
  return static_cast<std::size_t>(std::ranges::find(to.parts, from.parts[index].name, &Shape::name) - to.parts.begin());
}

/// Fields may be missing from either.
bool fits(const Shape& saved, const Shape& current) {
  if (became_paged(saved, current)) return fits(saved.parts[0], item_of_paged(current));
  if (became_exact(saved, current)) return true;
  const bool same_kind =
      saved.kind == current.kind || (saved.kind == Kind::number && current.kind == Kind::exact_number);
  if (!same_kind || saved.width != current.width) return false;
  if (!has_named_parts(saved) && saved.parts.size() != current.parts.size()) return false;
  for (std::size_t i = 0; i < saved.parts.size(); ++i) {
    const auto at = counterpart(saved, i, current);
    if (at < current.parts.size() && !fits(saved.parts[i], current.parts[at])) return false;
  }
  return true;
}

/// For shapes that otherwise fit.
void list_lost_fields(const Shape& saved, const Shape& current, std::vector<std::string>& names) {
  if (became_paged(saved, current)) return list_lost_fields(saved.parts[0], item_of_paged(current), names);
  for (std::size_t i = 0; i < saved.parts.size(); ++i) {
    const auto at = counterpart(saved, i, current);
    if (at == current.parts.size()) names.push_back(quote(saved.parts[i].name));
    else list_lost_fields(saved.parts[i], current.parts[at], names);
  }
}

bool renumbers(const Shape& saved, const Shape& current) {
  const auto kept = [&](const auto& enumerator) { return std::ranges::count(current.enumerators, enumerator) > 0; };
  return !current.enumerators.empty() && !std::ranges::all_of(saved.enumerators, kept);
}

bool same_encoding(const Shape& saved, const Shape& current) {
  const bool alike = saved.kind == current.kind && saved.name == current.name && !renumbers(saved, current);
  return alike && std::ranges::equal(saved.parts, current.parts, same_encoding);
}

}  // namespace

Migration::Migration(std::string_view saved_shape, const TypeInfo& type, std::string subject, LostFields lost_fields)
    : saved_{Shape::from_bytes(saved_shape)},
      current_{Shape::of(type)},
      type_{&type},
      subject_{std::move(subject)},
      changes_values_{!same_encoding(saved_, current_)} {
  if (!fits(saved_, current_)) {
    throw Error{
        fmt::format("the type of {} changed: it was saved as {} and is now {}. A field cannot change its type: add one "
                    "with a new name.",
                    subject_, saved_.text(), current_.text())};
  }
  std::vector<std::string> lost;
  list_lost_fields(saved_, current_, lost);
  if (lost.empty()) return;
  if (lost_fields == LostFields::refuse) {
    throw Error{
        fmt::format("the type of {} changed: it no longer has the field {}. Put the field back, or pass "
                    "--allow-dropped-state to discard what it held.",
                    subject_, fmt::join(lost, ", "))};
  }
  warn_once(fmt::format("discarding the field {} of {}", fmt::join(lost, ", "), subject_));
}

void Migration::convert(std::string_view& in, const Shape& saved, const Shape& current, const TypeInfo& type,
                        std::string& out) const {
  if (became_paged(saved, current)) {
    convert(in, saved, current.parts[0], *type.fields[0].type, out);
    encode(out, std::uint64_t{0});
  } else if (became_exact(saved, current)) {
    ExactSum sum;
    sum.add(from_bytes<double>(saved.take_value(in)));
    encode(out, sum);
  } else if (saved.repeats()) {
    const auto count = take_count(in);
    put_length(out, count);
    for (std::size_t i = 0; i < count; ++i) convert(in, saved.parts[0], current.parts[0], *type.element, out);
  } else if (has_named_parts(current) || !current.parts.empty()) {
    convert_fields(in, saved, current, type, out);
  } else if (!saved.enumerators.empty() && !current.enumerators.empty()) {
    convert_enum(in, saved, type, out);
  } else {
    out += saved.take_value(in);
  }
}

void Migration::convert_fields(std::string_view& in, const Shape& saved, const Shape& current, const TypeInfo& type,
                               std::string& out) const {
  std::vector<std::string_view> fields;
  fields.reserve(saved.parts.size());
  for (const auto& part : saved.parts) fields.push_back(part.take_value(in));
  // A record without fields is one byte.
  if (fields.empty()) saved.take_value(in);
  if (current.parts.empty()) out += type.default_bytes;
  std::string_view defaults = type.default_bytes;
  for (std::size_t i = 0; i < current.parts.size(); ++i) {
    const auto fallback = current.parts[i].take_value(defaults);
    const auto at = counterpart(current, i, saved);
    if (at == fields.size()) out += fallback;
    else convert(fields[at], saved.parts[at], current.parts[i], *type.fields[i].type, out);
  }
}

void Migration::convert_enum(std::string_view& in, const Shape& saved, const TypeInfo& type, std::string& out) const {
  const std::int64_t old_number = load_integer(type, take_bytes(in, type.width).data());
  const auto append = [&](std::int64_t number) { out.append(reinterpret_cast<const char*>(&number), type.width); };
  std::string_view lost_name;
  for (const auto& [old_name, number] : saved.enumerators) {
    if (number != old_number) continue;
    for (const auto& [name, new_number] : type.enumerators) {
      if (name == old_name) return append(new_number);
    }
    lost_name = old_name;
  }
  // A number that had no name, such as a set of flags, stays as it is.
  if (lost_name.empty()) return append(old_number);
  throw Error{fmt::format("{} holds the value {}, which its enum no longer has. Put that name back, at any number.",
                          subject_, quote(lost_name))};
}

}  // namespace weir::detail
