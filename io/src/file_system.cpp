#include "file_system.hpp"

#include <fmt/format.h>

#include <random>

namespace weir::detail {
namespace {

class HiddenFileWriter final : public DraftWriter {
public:
  HiddenFileWriter(std::unique_ptr<FileWriter> file, std::string path)
      : file_{std::move(file)}, path_{std::move(path)} {}

  void append(std::string_view bytes) override { file_->append(bytes); }
  void finish() override { file_->finish(); }
  std::string ticket() const override { return path_; }

private:
  std::unique_ptr<FileWriter> file_;
  std::string path_;
};

}  // namespace

std::vector<FolderEntry> FileSystem::list_entries(const std::string& folder) {
  std::vector<FolderEntry> entries;
  const std::string start = folder.ends_with('/') ? folder : folder + '/';
  for (const std::string& name : list(folder)) entries.push_back({name, status(start + name)});
  return entries;
}

std::unique_ptr<DraftWriter> FileSystem::create_draft(const std::string& hidden, const std::string& /*target*/) {
  return std::make_unique<HiddenFileWriter>(create(hidden), hidden);
}

std::string FileReader::read(std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(read_at(next_, bytes));
  next_ += bytes.size();
  return bytes;
}

std::string read_all(FileReader& reader) {
  constexpr std::size_t piece_bytes = 64 << 10;
  std::string bytes;
  for (auto piece = reader.read(piece_bytes); !piece.empty(); piece = reader.read(piece_bytes)) bytes += piece;
  return bytes;
}

std::string folder_of(const std::string& path) {
  const auto slash = path.rfind('/', path.find_last_not_of('/'));
  if (slash == std::string::npos) return ".";
  return slash == 0 ? "/" : path.substr(0, slash);
}

std::string unique_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace weir::detail
