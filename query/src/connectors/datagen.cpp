#include <fmt/format.h>

#include "connector.hpp"

namespace weir::detail::query {
namespace {

/// What one value is made of. The same row has the same bits after a restore.
struct Draw {
  std::uint64_t row;
  std::uint64_t bits;
  Millis now;

  Draw part(std::uint64_t number) const { return {row, mix(mix(bits + number + 1) >> 7), now}; }
  double share() const { return static_cast<double>(bits >> 11) * 0x1p-53; }
  std::int64_t between(std::int64_t low, std::int64_t high) const {
    return static_cast<std::int64_t>(low +
                                     static_cast<Int128>((static_cast<UInt128>(Int128{high} - low) + 1) * bits >> 64));
  }
};
/// What a repeatable job has for the present time.
constexpr Millis no_clock = min_time;
using Generator = std::function<Value(Draw)>;

class DatagenConnector final : public Connector {
public:
  DatagenConnector(const TablePtr& declared, const Zone& zone, OptionReader& options)
      : Connector{declared, zone}, rows_per_second_{options.number("rows-per-second", 1).value_or(10'000)} {
    check_metadata({});
    if (const auto rows = options.number("number-of-rows")) count_ = static_cast<std::uint64_t>(*rows);
    for (const auto& stored : table->fields)
      generators_.push_back(generator_for(stored.field.type, "fields." + stored.field.name + '.', options));
    ends = count_ != UINT64_MAX;
  }

  std::vector<BuiltInSource> sources(const Columns& fields) const override {
    const auto append = [fields, generators = generators_](std::uint64_t number, const OperatorContext& context,
                                                           ColumnBatch& rows) {
      const Draw of_run = context.repeatable
                              ? Draw{number, hash_bytes(context.name), no_clock}
                              : Draw{number, hash_bytes(context.run + context.name), context.clock.wall()};
      const Draw of_row = of_run.part(number);
      for (std::size_t i = 0; i < fields.size(); ++i)
        append_value(rows.column(i), generators[fields[i]](of_row.part(fields[i])));
      rows.finish_row();
    };
    return {counted_source(count_, rows_per_second_, append)};
  }

private:
  Generator generator_for(const DataType& type, const std::string& prefix, OptionReader& options) {
    if (options.choice(prefix + "kind", {"random", "sequence"}) == "sequence")
      return sequence_for(type, prefix, options);
    Generator values = type.is_nested()                ? nested_for(type, prefix, options)
                       : type.layout() == Layout::text ? text_for(type, prefix, options)
                       : is_moment(type)               ? time_for(type, prefix, options)
                                                       : number_for(type, prefix, options);
    const double null_rate = real_option(prefix + "null-rate", 0, options);
    return [values, null_rate](Draw draw) { return draw.part(0).share() < null_rate ? Value{} : values(draw); };
  }

  static double real_option(const std::string& name, double usual, OptionReader& options) {
    try {
      const auto given = options.text(name);
      return given ? text_to_real(*given, DataType::float64()) : usual;
    } catch (const ValueError&) {
      throw options.mistake(name, "this must be a number.");
    }
  }

  Conversion conversion(const DataType& from, const DataType& to, const std::string& option,
                        const OptionReader& options) const {
    if (Conversion convert = from == to ? std::identity{} : find_conversion(from, to, zone_)) return convert;
    throw options.mistake(option, "datagen cannot make such values of " + to.text() + '.');
  }

  Generator sequence_for(const DataType& type, const std::string& prefix, OptionReader& options) {
    options.required(prefix + "start");
    options.required(prefix + "end");
    const std::int64_t start = *options.number(prefix + "start", min_time);
    const Int128 count = Int128{*options.number(prefix + "end", start)} - start + 1;
    count_ = static_cast<std::uint64_t>(std::min<Int128>(count_, count));
    return [start, convert = conversion(DataType::bigint(), type, prefix + "kind", options)](Draw draw) {
      return convert(static_cast<std::int64_t>(static_cast<std::uint64_t>(start) + draw.row));
    };
  }

  Generator number_for(const DataType& type, const std::string& prefix, OptionReader& options) const {
    if (type.id() == TypeId::boolean) return [](Draw draw) { return Value{draw.share() < 0.5}; };
    if (is_integer(type) || is_interval(type)) {
      const std::int64_t largest = max_time >> (64 - 8 * type.width());
      const std::int64_t low = options.number(prefix + "min", -largest - 1).value_or(-largest - 1);
      const std::int64_t high = options.number(prefix + "max", low).value_or(largest);
      if (std::max(low, high) > largest)
        throw options.mistake(prefix + "max", "this does not fit " + type.text() + '.');
      return [low, high](Draw draw) { return Value{draw.between(low, high)}; };
    }
    const double largest = is_decimal(type) ? std::pow(10, type.precision() - type.scale()) *
                                                  (1 - std::pow(10, -std::min(type.precision(), 12)))
                                            : std::numeric_limits<float>::max();
    return [low = real_option(prefix + "min", 0, options), high = real_option(prefix + "max", largest, options),
            convert = conversion(DataType::float64(), type, prefix, options)](Draw draw) {
      return convert(low + draw.share() * (high - low));
    };
  }

  static std::int64_t length_option(const std::string& prefix, std::int64_t usual, OptionReader& options) {
    constexpr std::int64_t longest = 1 << 20;
    const std::int64_t length = options.number(prefix + "length").value_or(usual);
    if (length > longest) throw options.mistake(prefix + "length", fmt::format("the limit is {}.", longest));
    return length;
  }

  static Generator text_for(const DataType& type, const std::string& prefix, OptionReader& options) {
    const std::int64_t length =
        length_option(prefix, type.length() == DataType::longest ? 100 : type.length(), options);
    return [length, varies = options.flag(prefix + "var-len") && length > 0](Draw draw) {
      const auto size = static_cast<std::size_t>(varies ? draw.between(1, length) : length);
      std::string text;
      while (text.size() < size) text += fmt::format("{:016x}", draw.part(text.size() + 1).bits);
      return Value{text.substr(0, size)};
    };
  }

  Generator time_for(const DataType& type, const std::string& prefix, OptionReader& options) const {
    return [past = options.duration(prefix + "max-past").value_or(Duration{0}).count(),
            convert = conversion(DataType::timestamp_ltz(3), type, prefix, options)](Draw draw) {
      if (draw.now == no_clock) OperatorContext::throw_unrepeatable("makes times from the clock");
      return convert(draw.now - draw.between(0, past));
    };
  }

  Generator nested_for(const DataType& type, const std::string& prefix, OptionReader& options) {
    std::vector<Generator> parts;
    for (const Field& field : type.fields()) {
      const std::string name = type.id() == TypeId::row   ? field.name
                               : type.id() != TypeId::map ? "element"
                               : parts.empty()            ? "key"
                                                          : "value";
      if (type.id() == TypeId::multiset && !parts.empty()) parts.emplace_back([](Draw) { return Value{1}; });
      else parts.push_back(generator_for(field.type, prefix + name + '.', options));
    }
    Generator tuple = [parts](Draw draw) {
      Value::List values;
      for (const Generator& part : parts) values.push_back(part(draw.part(values.size() + 1)));
      return Value{values};
    };
    if (type.id() == TypeId::row) return tuple;
    return [item = is_map(type) ? tuple : parts[0], length = length_option(prefix, 3, options),
            keyed = is_map(type)](Draw draw) {
      Value::List items;
      std::set<Value> keys;
      for (std::int64_t i = 1; i <= length; ++i) {
        Value made = item(draw.part(static_cast<std::uint64_t>(i)));
        if (!keyed || keys.insert(made.items()[0]).second) items.push_back(std::move(made));
      }
      return Value{items};
    };
  }

  std::int64_t rows_per_second_;
  std::uint64_t count_ = UINT64_MAX;
  std::vector<Generator> generators_;
};

}  // namespace

std::shared_ptr<Connector> datagen_connector(const TablePtr& table, const Zone& zone, OptionReader& options) {
  return std::make_shared<DatagenConnector>(table, zone, options);
}

}  // namespace weir::detail::query
