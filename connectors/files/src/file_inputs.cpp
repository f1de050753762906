#include "file_inputs.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <mutex>
#include <set>

#include "file_reader.hpp"
#include "formats/src/format.hpp"
#include "io/src/any_file_system.hpp"
#include "io/src/growing_file.hpp"
#include "io/src/text_encoding.hpp"
#include "io/src/unpacking.hpp"

namespace weir::detail {
namespace {

/// For a file that does not start as its table's format does. One that is empty has no rows.
std::optional<FileHead> refuse_other_format(RowFileFormat format, const RecordType& type, const FileStart& start) {
  constexpr std::size_t longest_magic = 5;
  if (!start.ended && start.bytes.size() < longest_magic) return std::nullopt;
  if (!start.bytes.empty()) throw ValueError{"this is not a plain file of " + std::string{name_of(format)}};
  return FileHead{.make_decoder = [type] { return make_decoder(Format::json, type, {}); }};
}

}  // namespace

FileInputs::FileInputs(std::shared_ptr<FileSystem> files, std::vector<std::string> paths, TextFormat spelling,
                       RecordType type, OwnFormat own)
    : files_{std::move(files)},
      paths_{std::move(paths)},
      spelling_{std::move(spelling)},
      type_{std::move(type)},
      own_{std::move(own)},
      read_head_{own_.read_head} {
  for (const std::string& path : paths_) check_scheme(path);
  if (own_.rows) read_head_ = std::bind_front(refuse_other_format, *own_.rows, type_);
  if (!read_head_)
    read_head_ = [type = type_, spelling = spelling_](const FileStart& start) {
      return read_file_head(start, type, spelling);
    };
  check_format(spelling_, type_);
  check_encoding(spelling_.encoding);
}

void FileInputs::wait_out_outages(WaitOutOutage wait_out) {
  if (std::ranges::any_of(paths_, is_remote)) files_ = any_file_system(std::move(wait_out));
}

void FileInputs::add_files(const std::string& path, const FileStatus& status, std::vector<ListedFile>& found) const {
  if (status.kind == FileStatus::Kind::missing) {
    // One that was removed just now is no fault, but one that cannot be reached would be passed over.
    if (status.why_missing == std::errc::no_such_file_or_directory) return;
    throw Error{printable(path) + ": cannot open: " + status.why_missing.message() + ". Check the path."};
  }
  if (status.kind != FileStatus::Kind::folder) return found.push_back({plain_spelling(path), status});
  for (const auto& [name, inner] : files_->list_entries(path)) {
    const bool is_partition = inner.kind == FileStatus::Kind::folder && name.find('=') != std::string::npos;
    if (!name.starts_with('.') && (!name.starts_with('_') || is_partition))
      add_files(fmt::format("{}/{}", path, name), inner, found);
  }
}

std::vector<ListedFile> FileInputs::list() const {
  std::vector<ListedFile> found;
  for (const auto& path : paths_)
    add_files(path, path == "-" ? FileStatus{.kind = FileStatus::Kind::pipe} : files_->status(path), found);
  return found;
}

std::vector<ListedFile> FileInputs::list_neighbours() const {
  std::set<std::string> folders;
  for (const auto& path : paths_) {
    if (!is_read_once(*files_, path) && files_->status(path).kind != FileStatus::Kind::folder)
      folders.insert(folder_of(path));
  }
  std::vector<ListedFile> found;
  for (const auto& folder : folders) {
    for (const auto& [name, status] : files_->list_entries(folder)) {
      if (status.kind == FileStatus::Kind::file)
        found.push_back({plain_spelling(fmt::format("{}/{}", folder, name)), status});
    }
  }
  return found;
}

bool FileInputs::covers(const std::string& path) const {
  const auto file = files_->canonical(path) + '/';
  return std::ranges::any_of(paths_, [&](const std::string& given) {
    return file.starts_with((std::filesystem::path{files_->canonical(given)} / "").string());
  });
}

bool FileInputs::has_exact_name(const std::string& path, const std::string& name) const {
  // This runs on a parser thread, which cannot wait out an outage as the task does.
  const auto files = is_remote(path) ? any_file_system() : files_;
  auto file = files->open(path);
  if (!file) return false;
  const auto text = text_of(std::make_unique<GrowingFile>(std::move(file), path), spelling_.encoding);
  std::string lines;
  std::string piece(1 << 16, '\0');
  while (const auto count = text->read(piece)) {
    const std::string_view fresh{piece.data(), count};
    const std::size_t whole = fresh.rfind('\n') + 1;
    lines += fresh.substr(0, whole);
    if (whole > 0 && json_lines_have_field(lines, name)) return true;
    if (whole > 0 || lines.size() > longest_record) lines.clear();
    lines += fresh.substr(whole);
  }
  return json_lines_have_field(lines, name);
}

FileSplit FileInputs::split_at(const std::string& path, const FilePosition& position) const {
  return {.path = path,
          .position = position,
          .type = type_,
          .spelling = spelling_,
          .only_input = paths_.size() == 1 && files_->status(paths_[0]).kind != FileStatus::Kind::folder,
          .open_readers = open_readers_,
          .read_head = read_head_};
}

std::optional<RowFileFormat> FileInputs::rows_in(FileReader& file) const {
  const auto format = row_file_format_of(file);
  return own_.read_head || (own_.rows && own_.rows != format) ? std::nullopt : format;
}

std::unique_ptr<SplitFileReader> FileInputs::make_following_reader(std::unique_ptr<GrowingFile> file,
                                                                   const FilePosition& position) const {
  const std::string path = file->name();
  const auto format = rows_in(file->file());
  if (!format) return make_reader(std::move(file), path, position);
  return std::make_unique<RowFileReader>(*format, std::move(file), AtEndOfFile::follow, split_at(path, position),
                                         own_.constants);
}

std::unique_ptr<SplitFileReader> FileInputs::open_reader(const std::string& path, FilePosition position) const {
  auto stored = open_stream(*files_, path, AtEndOfFile::end);
  if (is_read_once(*files_, path)) return make_reader(std::move(stored), path, {});
  if (auto file = files_->open(path)) {
    position.stamp = FileStamp::of(file->status());
    position.compressed = is_compressed(*file);
    if (const auto format = rows_in(*file)) {
      return std::make_unique<RowFileReader>(*format, std::make_unique<GrowingFile>(std::move(file), path),
                                             AtEndOfFile::end, split_at(path, position), own_.constants);
    }
  }
  return make_reader(std::move(stored), path, position);
}

std::unique_ptr<SplitFileReader> FileInputs::make_reader(std::unique_ptr<ByteStream> stored, const std::string& path,
                                                         const FilePosition& position) const {
  FileSplit split = split_at(path, position);
  if (!is_read_once(*files_, path)) {
    // The chunks' decoders all ask, from their threads, and the file is searched once.
    auto answers = std::make_shared<std::pair<std::mutex, std::map<std::string, bool>>>();
    split.has_exact_name = [this, path, answers](const std::string& name) {
      const std::lock_guard lock{answers->first};
      if (!answers->second.contains(name)) answers->second[name] = has_exact_name(path, name);
      return answers->second[name];
    };
  }
  return std::make_unique<FileSplitReader>(text_of(std::move(stored), spelling_.encoding), std::move(split));
}

}  // namespace weir::detail
