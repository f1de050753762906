#include "formats/src/row_converter.hpp"
#include "formats/src/row_file.hpp"
#include "target.hpp"

using namespace weir::detail;

namespace {

class BytesAsFile final : public FileReader {
public:
  explicit BytesAsFile(std::string_view bytes) : bytes_{bytes} {}

  std::size_t read_at(std::uint64_t offset, std::span<char> target) override {
    return offset < size() ? bytes_.copy(target.data(), target.size(), offset) : 0;
  }
  std::uint64_t size() override { return bytes_.size(); }

private:
  std::string_view bytes_;
};

/// Unset for a file that is refused.
std::optional<std::size_t> count_rows(std::string_view bytes, bool with_columns) {
  BytesAsFile stored{bytes};
  std::size_t count = 0;
  try {
    const auto file = open_row_file(RowFileFormat::avro, stored);
    if (!file) return std::nullopt;
    file->select(with_columns ? file->schema : make_schema({}));
    while (const auto part = file->next_part(0)) {
      while (const auto rows = part->next_rows()) {
        require(row_as_json(*rows->slice(rows->size() - 1, rows->size()), 0).ends_with('}'), "a row can be shown");
        count += rows->size();
      }
    }
  } catch (const ValueError&) {
    return std::nullopt;
  }
  return count;
}

}  // namespace

/// An input is a container file.
int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (const auto count = count_rows(text_of(data, size), /*with_columns=*/true))
    require(count == count_rows(text_of(data, size), /*with_columns=*/false), "to pass over values is to read them");
  return 0;
}
