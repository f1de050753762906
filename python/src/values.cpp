#include "values.hpp"

#include <datetime.h>
#include <fmt/format.h>

#include <chrono>

#include "weir/detail/key.hpp"

namespace weir::detail::python {
namespace {

constexpr int deepest_value = 200;
constexpr std::int64_t micros_per_second = 1'000'000;

nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error{};
  return nb::steal(made);
}

[[noreturn]] void raise(PyObject* type, const std::string& message) {
  PyErr_SetString(type, message.c_str());
  throw nb::python_error{};
}

/// Imported when it is first needed, and kept for good.
nb::handle decimal_type() {
  static PyObject* type = nullptr;
  if (type == nullptr) type = nb::object{nb::module_::import_("decimal").attr("Decimal")}.release().ptr();
  return type;
}

std::string_view utf8_of(nb::handle text) {
  Py_ssize_t size = 0;
  const char* const bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) throw nb::python_error{};
  return {bytes, static_cast<std::size_t>(size)};
}

std::string_view bytes_of(nb::handle bytes) {
  return {PyBytes_AS_STRING(bytes.ptr()), static_cast<std::size_t>(PyBytes_GET_SIZE(bytes.ptr()))};
}

std::int64_t days_of(PyObject* date) {
  using namespace std::chrono;
  const auto day = year{PyDateTime_GET_YEAR(date)} / PyDateTime_GET_MONTH(date) / PyDateTime_GET_DAY(date);
  return sys_days{day}.time_since_epoch().count();
}

std::int64_t micros_of_day(std::int64_t hour, std::int64_t minute, std::int64_t second, std::int64_t micros) {
  return ((hour * 60 + minute) * 60 + second) * micros_per_second + micros;
}

std::int64_t micros_of_timedelta(PyObject* span) {
  std::int64_t micros = 0;
  if (__builtin_mul_overflow(std::int64_t{PyDateTime_DELTA_GET_DAYS(span)} + 1, micros_per_day, &micros))
    raise(PyExc_OverflowError, "a timedelta is longer than 290,000 years, which is the limit.");
  return micros - micros_per_day +
         micros_of_day(0, 0, PyDateTime_DELTA_GET_SECONDS(span), PyDateTime_DELTA_GET_MICROSECONDS(span));
}

class Packer {
public:
  Packer(Dynamic& out, bool may_pickle) : out_{out}, may_pickle_{may_pickle} {}

  void add(nb::handle value, int depth) {
    PyObject* const object = value.ptr();
    if (depth > deepest_value)
      raise(PyExc_ValueError, fmt::format("a value holds itself, or is nested more than {} deep.", deepest_value));
    if (PyUnicode_CheckExact(object)) out_.add_text(utf8_of(value));
    else if (PyLong_CheckExact(object)) add_int(value);
    else if (PyFloat_Check(object)) out_.add_real(PyFloat_AS_DOUBLE(object));
    else if (PyDict_CheckExact(object)) add_dict(object, depth);
    else if (value.is_none()) out_.add_none();
    else if (PyBool_Check(object)) out_.add_boolean(object == Py_True);
    else if (PyList_CheckExact(object)) add_items(DynamicType::list, value, depth);
    else if (PyTuple_CheckExact(object)) add_items(DynamicType::tuple, value, depth);
    else if (PyDateTime_Check(object)) add_datetime(value);
    else add_rarer(value, depth);
  }

private:
  void add_int(nb::handle value) {
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    if (overflow == 0) out_.add_integer(number);
    else out_.add_text(utf8_of(nb::str{value}), DynamicType::big_integer);
  }

  void add_dict(PyObject* dict, int depth) {
    const std::size_t opened = out_.open(DynamicType::map);
    PyObject* key = nullptr;
    PyObject* item = nullptr;
    for (Py_ssize_t place = 0; PyDict_Next(dict, &place, &key, &item) != 0;) {
      // Packing the key may run code that changes the dict.
      const nb::object held = nb::borrow(item);
      add(nb::borrow(key), depth + 1);
      add(held, depth + 1);
    }
    out_.close(opened);
  }

  void add_items(DynamicType type, nb::handle items, int depth) {
    const std::size_t opened = out_.open(type);
    for (const nb::handle item : items) add(item, depth + 1);
    out_.close(opened);
  }

  void add_datetime(nb::handle value) {
    PyObject* const time = value.ptr();
    // pandas' NaT is a datetime that differs from itself.
    if (!PyDateTime_CheckExact(time) && checked(PyObject_RichCompare(time, time, Py_NE)).is(Py_True))
      return out_.add_none();
    const std::int64_t local = days_of(time) * micros_per_day +
                               micros_of_day(PyDateTime_DATE_GET_HOUR(time), PyDateTime_DATE_GET_MINUTE(time),
                                             PyDateTime_DATE_GET_SECOND(time), PyDateTime_DATE_GET_MICROSECOND(time));
    PyObject* const zone = PyDateTime_DATE_GET_TZINFO(time);
    if (zone == PyDateTime_TimeZone_UTC) return out_.add_integer(local, DynamicType::instant);
    const nb::object offset = zone == Py_None ? nb::none() : value.attr("utcoffset")();
    if (offset.is_none()) return out_.add_integer(local, DynamicType::local_time);
    const std::int64_t ahead = micros_of_timedelta(offset.ptr());
    out_.add_zoned_time(local - ahead, ahead);
  }

  void add_rarer(nb::handle value, int depth) {
    PyObject* const object = value.ptr();
    if (PyBytes_CheckExact(object)) {
      out_.add_text(bytes_of(value), DynamicType::bytes);
    } else if (PyAnySet_CheckExact(object)) {
      add_items(PyFrozenSet_Check(object) ? DynamicType::frozen_set : DynamicType::set, value, depth);
    } else if (PyDate_Check(object)) {
      out_.add_integer(days_of(object), DynamicType::date);
    } else if (PyDelta_Check(object)) {
      out_.add_integer(micros_of_timedelta(object), DynamicType::duration);
    } else if (PyTime_Check(object) && PyDateTime_TIME_GET_TZINFO(object) == Py_None) {
      out_.add_integer(micros_of_day(PyDateTime_TIME_GET_HOUR(object), PyDateTime_TIME_GET_MINUTE(object),
                                     PyDateTime_TIME_GET_SECOND(object), PyDateTime_TIME_GET_MICROSECOND(object)),
                       DynamicType::time_of_day);
    } else if (value.type().is(decimal_type())) {
      out_.add_text(utf8_of(nb::str{value}), DynamicType::decimal);
    } else {
      add_foreign(value, depth);
    }
  }

  void add_foreign(nb::handle value, int depth) {
    const std::string_view type = Py_TYPE(value.ptr())->tp_name;
    const auto is_numpys = [&](std::string_view name) {
      return type.starts_with("numpy.") && type.substr(6).starts_with(name);
    };
    if (is_numpys("int") || is_numpys("uint") || is_numpys("float") || is_numpys("bool") || is_numpys("str"))
      return add(value.attr("item")(), depth + 1);
    if (is_numpys("datetime64") || is_numpys("timedelta64"))
      return add(value.attr("astype")(is_numpys("datetime64") ? "M8[us]" : "m8[us]").attr("item")(), depth + 1);
    // pandas.NA
    if (type == "NAType") return out_.add_none();
    if (!may_pickle_) {
      raise(PyExc_TypeError,
            fmt::format(
                "a value of the type {} is not plain, so Weir cannot pass it on or save it. Use None, bool, int, "
                "float, Decimal, str, bytes, datetime, date, time, timedelta, list, tuple, set and dict: dict(x), "
                "x._asdict(), dataclasses.asdict(x) or str(x) may do. A job that is made with pickle=True takes "
                "other objects too, but only functions can look into those.",
                type));
    }
    out_.add_text(bytes_of(nb::module_::import_("pickle").attr("dumps")(value)), DynamicType::opaque);
  }

  Dynamic& out_;
  bool may_pickle_;
};

nb::object make_str(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

/// Records mostly have the same names, whose hashes are then known too.
nb::object make_name(std::string_view text) {
  constexpr std::size_t longest_kept = 64;
  static std::array<PyObject*, 512> recent{};
  if (text.size() > longest_kept) return make_str(text);
  PyObject*& known = recent[hash_bytes(text) % recent.size()];
  if (known == nullptr || utf8_of(known) != text) {
    PyObject* const made = make_str(text).release().ptr();
    Py_XDECREF(std::exchange(known, made));
  }
  return nb::borrow(known);
}

struct Civil {
  explicit Civil(std::int64_t micros) : of_day{floor_mod(micros, micros_per_day)} {
    constexpr std::int64_t first_day = -719'162;
    constexpr std::int64_t last_day = 2'932'896;
    if (micros == min_time) of_day = 0;
    if (micros == max_time) of_day = micros_per_day - 1;
    const std::int64_t days = micros == min_time   ? first_day
                              : micros == max_time ? last_day
                                                   : (micros - of_day) / micros_per_day;
    if (days < first_day || days > last_day)
      raise(PyExc_OverflowError, "a time is outside the years 1 to 9999, which a datetime can hold.");
    const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{days}}};
    year = static_cast<int>(date.year());
    month = static_cast<int>(static_cast<unsigned>(date.month()));
    day = static_cast<int>(static_cast<unsigned>(date.day()));
  }

  int seconds() const { return static_cast<int>(of_day / micros_per_second); }
  int fraction() const { return static_cast<int>(of_day % micros_per_second); }

  std::int64_t of_day;
  int year, month, day;
};

nb::object make_datetime(std::int64_t micros, PyObject* zone) {
  const Civil at{micros};
  return checked(PyDateTimeAPI->DateTime_FromDateAndTime(at.year, at.month, at.day, at.seconds() / 3600,
                                                         at.seconds() / 60 % 60, at.seconds() % 60, at.fraction(), zone,
                                                         PyDateTimeAPI->DateTimeType));
}

nb::object make_timedelta(std::int64_t micros) {
  return checked(PyDelta_FromDSU(static_cast<int>(micros / micros_per_day),
                                 static_cast<int>(micros % micros_per_day / micros_per_second),
                                 static_cast<int>(micros % micros_per_second)));
}

nb::object make_dict(DynamicView map, bool may_unpickle) {
  nb::object dict = checked(PyDict_New());
  for (auto items = map.items(); !items.empty();) {
    const DynamicView name = items.take();
    const nb::object key = name.type() == DynamicType::text ? make_name(name.text()) : to_object(name, may_unpickle);
    if (PyDict_SetItem(dict.ptr(), key.ptr(), to_object(items.take(), may_unpickle).ptr()) != 0)
      throw nb::python_error{};
  }
  return dict;
}

nb::object make_collection(DynamicView container, bool may_unpickle) {
  nb::list list;
  for (auto items = container.items(); !items.empty();) list.append(to_object(items.take(), may_unpickle));
  switch (container.type()) {
    case DynamicType::tuple: return checked(PyList_AsTuple(list.ptr()));
    case DynamicType::set: return checked(PySet_New(list.ptr()));
    case DynamicType::frozen_set: return checked(PyFrozenSet_New(list.ptr()));
    default: return list;
  }
}

}  // namespace

void import_value_types() {
  PyDateTime_IMPORT;
  if (PyDateTimeAPI == nullptr) throw nb::python_error{};
}

void add_object(Dynamic& out, nb::handle value, bool may_pickle) { Packer{out, may_pickle}.add(value, 0); }

nb::object to_object(DynamicView value, bool may_unpickle) {
  switch (value.type()) {
    case DynamicType::none: return nb::none();
    case DynamicType::no: return nb::bool_{false};
    case DynamicType::yes: return nb::bool_{true};
    case DynamicType::integer: return checked(PyLong_FromLongLong(value.integer()));
    case DynamicType::real: return checked(PyFloat_FromDouble(value.real()));
    case DynamicType::instant: return make_datetime(value.integer(), PyDateTime_TimeZone_UTC);
    case DynamicType::local_time: return make_datetime(value.integer(), Py_None);
    case DynamicType::zoned_time:
      return make_datetime(value.integer() + value.zone_offset(),
                           checked(PyTimeZone_FromOffset(make_timedelta(value.zone_offset()).ptr())).ptr());
    case DynamicType::date: {
      const Civil date{std::clamp<std::int64_t>(value.integer(), -100'000'000, 100'000'000) * micros_per_day};
      return checked(PyDate_FromDate(date.year, date.month, date.day));
    }
    case DynamicType::time_of_day: {
      const Civil at{value.integer()};
      return checked(PyTime_FromTime(at.seconds() / 3600, at.seconds() / 60 % 60, at.seconds() % 60, at.fraction()));
    }
    case DynamicType::duration: return make_timedelta(value.integer());
    case DynamicType::text: return make_str(value.text());
    case DynamicType::bytes: return nb::bytes{value.text().data(), value.text().size()};
    case DynamicType::decimal: return decimal_type()(make_str(value.text()));
    case DynamicType::big_integer: return checked(PyLong_FromUnicodeObject(make_str(value.text()).ptr(), 10));
    case DynamicType::opaque:
      if (!may_unpickle)
        raise(PyExc_TypeError, "the state holds a pickled object. If you trust it, make the job with pickle=True.");
      return nb::module_::import_("pickle").attr("loads")(nb::bytes{value.text().data(), value.text().size()});
    case DynamicType::map: return make_dict(value, may_unpickle);
    default: return make_collection(value, may_unpickle);
  }
}

nb::object to_datetime(Millis time) {
  Dynamic instant;
  instant.add_millis(time);
  return to_object(instant.view());
}

}  // namespace weir::detail::python
