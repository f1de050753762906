#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>
#include <set>

#include "core/src/per_process.hpp"
#include "custom_formats.hpp"
#include "io/src/any_file_system.hpp"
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

/// Writes one hidden file between barriers. To prepare is to sync it, and to commit is to rename it.
class DirectorySink final : public AnySink {
public:
  DirectorySink(std::unique_ptr<Encoder> encoder, std::string folder, std::string_view extension)
      : encoder_{std::move(encoder)}, folder_{std::move(folder)}, extension_{extension} {}

  std::string built_in_kind() const override { return "folder"; }
  std::string describe_target() const override { return folder_; }

  void open(InstanceContext& context) override {
    context_ = &context;
    files_ = context.internals().files;
    files_->make_folder(folder_);
    prefix_ = fmt::format("part-{}{:04x}-", context.run(), hash_bytes(context.name()) & 0xffff);
  }

  void recover(std::span<const std::string> prepared) override {
    const auto start = context_->start();
    AnySink::recover(prepared);
    const bool starts_afresh =
        context_->checkpoint_interval() && start.number == 0 && !context_->internals().state.saved();
    for (const auto& name : files_->list(folder_)) {
      if (starts_afresh && name.starts_with("part-") && !name.starts_with("part-" + context_->run()))
        warn_once(printable(folder_) +
                  " holds the output of an earlier run, and this job starts afresh. If it reads the same input, its "
                  "rows are there twice.");
      if (name.starts_with('.' + prefix_) && id_in(name.substr(1)).epoch < start.epoch)
        files_->remove(folder_ + '/' + name);
      if (name.starts_with(prefix_) && id_in(name).number > start.number) {
        throw Error{
            fmt::format("{}/{} was committed after checkpoint {}, which the job would resume from, so its rows would "
                        "be written twice. Put the newer checkpoint back, or remove that output.",
                        printable(folder_), name, start.number)};
      }
    }
  }

  void write_batch(Batch& batch, std::size_t from, std::size_t to) override {
    while (from < to) {
      from = encoder_->encode_chunk(batch, from, to, buffer_, bytes_per_write);
      if (buffer_.size() >= bytes_per_write) spill();
    }
  }

  std::string prepare(CheckpointId id) override {
    if (!buffer_.empty()) spill();
    if (!file_) return {};
    file_->finish();
    files_->sync_folder(folder_);
    file_.reset();
    // No checkpoint holds these rows yet, so the job can make them again.
    if (files_->status(draft_).kind == FileStatus::Kind::missing) throw TransientError{draft_is_gone(draft_)};
    own_drafts_.insert(draft_);
    return to_bytes(std::pair{draft_, folder_ + '/' + name_for(id) + extension_});
  }

  void commit(std::string_view transaction) override {
    const auto [draft, target] = from_bytes<std::pair<std::string, std::string>>(transaction);
    // With no draft it was committed before, though perhaps not synced, and its reader may have taken it since.
    const auto folder = folder_of(target);
    const bool renamed = files_->rename(draft, target);
    const bool never_committed = own_drafts_.erase(draft) > 0;
    if (!renamed && never_committed && files_->status(target).kind == FileStatus::Kind::missing)
      throw Error{draft_is_gone(draft) +
                  ". Its rows are lost, and a rerun goes on without them. To make them again, start from a savepoint "
                  "or afresh."};
    if (renamed || folder == folder_) files_->sync_folder(folder);
  }

  void abort() override {
    if (file_) files_->remove(draft_);
  }

private:
  static std::string draft_is_gone(const std::string& draft) {
    return printable(draft) + " was deleted before it was committed. Leave the files that start with a dot to Weir";
  }

  std::string name_for(CheckpointId id) const {
    return fmt::format("{}{:04}-{:08}-{:04}", prefix_, id.epoch, id.number, context_->instance());
  }

  CheckpointId id_in(const std::string& name) const {
    char* rest = nullptr;
    const auto epoch = std::strtoull(name.c_str() + prefix_.size(), &rest, 10);
    return {epoch, *rest == '-' ? std::strtoull(rest + 1, nullptr, 10) : 0};
  }

  void spill() {
    if (!file_) {
      draft_ = fmt::format("{}/.{}.pending", folder_, name_for({context_->start().epoch, drafts_++}));
      file_ = files_->create(draft_);
      buffer_.insert(0, encoder_->header());
    }
    file_->append(buffer_);
    buffer_.clear();
  }

  std::unique_ptr<Encoder> encoder_;
  std::string folder_;
  std::string extension_;
  InstanceContext* context_ = nullptr;
  std::shared_ptr<FileSystem> files_;
  std::string prefix_;
  std::string buffer_;
  std::string draft_;
  std::uint64_t drafts_ = 0;
  /// Prepared by this object, and so certainly not committed yet.
  std::set<std::string> own_drafts_;
  std::unique_ptr<FileWriter> file_;
};

Format format_of(FileFormat format) { return format == FileFormat::csv ? Format::csv : Format::json; }

MakeEncoder encoders_for(FileFormat format) {
  return [format](const RecordType& type) { return make_encoder(format_of(format), type); };
}

}  // namespace

BuiltInSink print_in_own_format(MakeEncoder make, StandardStream stream) {
  return BuiltInSink{[make = std::move(make), stream](const RecordType& type) {
    return [make, stream, type, header_once = std::make_shared<std::once_flag>()] {
      return std::make_unique<PrintSink>(make(type), header_once, stream);
    };
  }};
}

BuiltInSink directory_in_own_format(std::string path, MakeEncoder make, std::string extension) {
  if (path.empty()) throw UsageError{"the output folder's name is empty."};
  if (is_in_s3(path))
    throw UsageError{printable(path) + ": only checkpoints and savepoints can be in S3. Write output to a folder."};
  path = (std::filesystem::absolute(path) / "").lexically_normal().parent_path();
  return BuiltInSink{[path, make = std::move(make), extension = std::move(extension)](const RecordType& type) {
    return [path, make, extension, type] { return std::make_unique<DirectorySink>(make(type), path, extension); };
  }};
}

}  // namespace detail

detail::BuiltInSink print(FileFormat format) { return detail::print_in_own_format(detail::encoders_for(format)); }

detail::BuiltInSink directory(std::string path, FileFormat format) {
  return detail::directory_in_own_format(std::move(path), detail::encoders_for(format),
                                         std::string{file_extension(detail::format_of(format))});
}

}  // namespace weir
