#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>
#include <set>

#include "core/src/per_process.hpp"
#include "custom_formats.hpp"
#include "io/src/descriptor.hpp"
#include "weir/files.hpp"

namespace weir {
namespace detail {
namespace {

/// How much a sink gathers before it writes.
constexpr std::size_t bytes_per_write = 60 << 10;

class PrintSink final : public AnySink {
public:
  /// The instances share `header_once`, so that the first to print puts the header there.
  PrintSink(std::unique_ptr<Encoder> encoder, std::shared_ptr<std::once_flag> header_once, StandardStream stream)
      : encoder_{std::move(encoder)}, header_once_{std::move(header_once)}, stream_{stream} {}

  void write_batch(Batch& batch, std::size_t from, std::size_t to) override {
    while (from < to) {
      from = encoder_->encode_chunk(batch, from, to, buffer_, bytes_per_write);
      if (buffer_.size() >= bytes_per_write) flush();
    }
  }

  std::string built_in_kind() const override { return "standard output"; }

  void flush() override {
    if (buffer_.empty()) return;
    struct WholeLines : std::mutex {};
    const std::lock_guard<std::mutex> lock{per_process<WholeLines>()};
    std::call_once(*header_once_, [&] { buffer_.insert(0, encoder_->header()); });
    if (stream_ == StandardStream::output) write_fully(STDOUT_FILENO, buffer_, "standard output");
    else write_fully(STDERR_FILENO, buffer_, "standard error");
    buffer_.clear();
  }

private:
  std::unique_ptr<Encoder> encoder_;
  std::shared_ptr<std::once_flag> header_once_;
  StandardStream stream_;
  std::string buffer_;
};

}  // namespace

BuiltInSink print_in_own_format(MakeEncoder make, StandardStream stream) {
  return BuiltInSink{[make = std::move(make), stream](const RecordType& type) {
    return [make, stream, type, header_once = std::make_shared<std::once_flag>()] {
      return std::make_unique<PrintSink>(make(type), header_once, stream);
    };
  }};
}

}  // namespace detail

detail::BuiltInSink print(FileFormat format) {
  if (format != FileFormat::json_lines && format != FileFormat::csv)
    throw UsageError{"print writes JSON lines or CSV. Write Parquet and Avro into a folder."};
  return detail::print_in_own_format([format](const detail::RecordType& type) {
    return make_encoder(format == FileFormat::csv ? detail::Format::csv : detail::Format::json, type);
  });
}

}  // namespace weir
