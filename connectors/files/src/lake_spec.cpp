#include "lake_spec.hpp"

#include <algorithm>

#include "formats/src/avro_file.hpp"
#include "formats/src/file_head.hpp"
#include "formats/src/parquet_file.hpp"
#include "formats/src/text.hpp"
#include "io/src/any_file_system.hpp"

namespace weir {
namespace detail {
namespace {

bool is_text(FileFormat format) { return format == FileFormat::json_lines || format == FileFormat::csv; }

PartitionColumn partition_column(const RecordType& type, const std::string& name) {
  const auto names = field_names(type);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw UsageError{"partition_by: the records have no field " + quote(name) + ". They have " +
                     (names.empty() ? "none" : list_names(names)) + '.'};
  }
  // It keeps no state for one field.
  const std::shared_ptr<Encoder> encoder = make_encoder(Format::plain, type, found - names.begin());
  return {name, std::bind_front(&Encoder::encode_message, encoder)};
}

BuiltInSink::Factory sinks_for(LakeSpec spec, const LakeOptions& options, const RecordType& type) {
  spec.type = type;
  for (const std::string& name : options.partition_by) spec.columns.push_back(partition_column(type, name));
  const Format text = options.format == FileFormat::csv ? Format::csv : Format::json;
  const OutputFormat format =
      is_text(options.format)
          ? text_output([=] { return make_encoder(text, type); }, std::string{file_extension(text)}, codec_of(options))
          : typed_output_of(options)(type, RowMaker{type, options.partition_by});
  spec.make_format = [format] { return OutputFormat{format}; };
  return lake_sinks(std::move(spec));
}

}  // namespace

bool LakeSpec::has_come(Millis due, const OperatorContext& context) const {
  if (!success) return false;
  return context.ending || due <= (success->domain == TimeDomain::event ? context.watermark : context.clock.wall());
}

Codec codec_of(const LakeOptions& options) {
  switch (options.compression) {
    case Compression::usual: return is_text(options.format) ? Codec::none : Codec::snappy;
    case Compression::gzip: return Codec::gzip;
    case Compression::zstd: return Codec::zstd;
    case Compression::snappy: return Codec::snappy;
    default: return Codec::none;
  }
}

TypedOutput typed_output_of(const LakeOptions& options) {
  return options.format == FileFormat::parquet ? parquet_output(codec_of(options)) : avro_output(codec_of(options));
}

LakeSpec lake_spec_of(const std::string& path, const LakeOptions& options) {
  if (path.empty()) throw UsageError{"the output folder's name is empty."};
  check_scheme(path);
  if (options.roll_bytes == 0) throw UsageError{"roll_bytes must be above zero."};
  if (options.roll_after < Duration::zero() || options.success_delay < Duration::zero())
    throw UsageError{"roll_after and success_delay cannot be negative."};
  for (const std::string& name : options.partition_by) {
    const bool names_time = (name == "dt" && options.partition_by_time != TimePartition::none) ||
                            (name == "hour" && options.partition_by_time == TimePartition::hour);
    if (names_time || std::ranges::count(options.partition_by, name) > 1)
      throw UsageError{"two levels of partitions are named " + quote(name) + '.'};
  }
  LakeSpec spec{.folder = absolute_path(path),
                .time_partition = options.partition_by_time,
                .zone = TimeZone{options.time_zone},
                .roll_bytes = options.roll_bytes,
                .roll_after = options.roll_after.count(),
                .compact = options.compact};
  if (options.mark_success) spec.success = SuccessRule{.delay = options.success_delay.count()};
  return spec;
}

BuiltInSink directory_in_own_format(const std::string& path, MakeEncoder make, std::string extension) {
  return BuiltInSink{[plain = lake_spec_of(path, {}), make = std::move(make),
                      extension = std::move(extension)](const RecordType& type) {
    LakeSpec spec = plain;
    spec.type = type;
    spec.make_format = [=] { return text_output(std::bind_front(make, type), extension, Codec::none); };
    return lake_sinks(std::move(spec));
  }};
}

}  // namespace detail

detail::BuiltInSink lake(std::string path, LakeOptions options) {
  detail::LakeSpec spec = detail::lake_spec_of(path, options);
  return detail::BuiltInSink{std::bind_front(detail::sinks_for, std::move(spec), std::move(options))};
}

detail::BuiltInSink directory(std::string path, FileFormat format) { return lake(std::move(path), {.format = format}); }

}  // namespace weir
