#include "file_inputs.hpp"

#include <filesystem>
#include <mutex>
#include <set>

#include "formats/src/format.hpp"
#include "io/src/growing_file.hpp"
#include "io/src/text_encoding.hpp"

namespace weir::detail {
namespace {

std::string plainly_spelled(const std::filesystem::path& path) { return path.lexically_normal(); }

}  // namespace

FileInputs::FileInputs(std::shared_ptr<FileSystem> files, std::vector<std::string> paths, TextFormat spelling,
                       RecordType type, ReadFileHead read_head)
    : files_{std::move(files)},
      paths_{std::move(paths)},
      spelling_{std::move(spelling)},
      type_{std::move(type)},
      read_head_{std::move(read_head)} {
  if (!read_head_)
    read_head_ = [type = type_, spelling = spelling_](const FileStart& start) {
      return read_file_head(start, type, spelling);
    };
  check_format(spelling_, type_);
  check_encoding(spelling_.encoding);
}

void FileInputs::add_files(const std::string& path, std::vector<ListedFile>& found) const {
  const auto status = path == "-" ? FileStatus{.kind = FileStatus::Kind::pipe} : files_->status(path);
  if (status.kind == FileStatus::Kind::missing) {
    // One that was removed just now is no fault, but one that cannot be reached would be passed over.
    if (status.why_missing == std::errc::no_such_file_or_directory) return;
    throw Error{printable(path) + ": cannot open: " + status.why_missing.message() + ". Check the path."};
  }
  if (status.kind != FileStatus::Kind::folder) return found.push_back({plainly_spelled(path), status});
  for (const auto& name : files_->list(path)) {
    if (!name.starts_with('.') && !name.starts_with('_')) add_files(std::filesystem::path{path} / name, found);
  }
}

std::vector<ListedFile> FileInputs::list() const {
  std::vector<ListedFile> found;
  for (const auto& path : paths_) add_files(path, found);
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
    for (const auto& name : files_->list(folder)) {
      const auto path = plainly_spelled(std::filesystem::path{folder} / name);
      if (const auto status = files_->status(path); status.kind == FileStatus::Kind::file)
        found.push_back({path, status});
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
  auto file = files_->open(path);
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

std::unique_ptr<FileSplitReader> FileInputs::make_reader(std::unique_ptr<ByteStream> stored, const std::string& path,
                                                         const FilePosition& position) const {
  FileSplit split{.path = path,
                  .position = position,
                  .type = type_,
                  .spelling = spelling_,
                  .only_input = paths_.size() == 1 && files_->status(paths_[0]).kind != FileStatus::Kind::folder,
                  .open_readers = open_readers_,
                  .read_head = read_head_};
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
