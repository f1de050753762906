#include "split_file_reader.hpp"

#include "parser_threads.hpp"

namespace weir::detail {

SplitFileReader::SplitFileReader(FileSplit split)
    : split_{std::move(split)}, resuming_{split_.position.read.length > 0} {
  ++*split_.open_readers;
}

bool SplitFileReader::has_cores_to_spare(std::size_t instances) const {
  const int readers = *split_.open_readers;
  return readers <= few_readers && std::min(static_cast<std::size_t>(readers), instances) < parser_thread_count();
}

FileChanged SplitFileReader::changed_since_checkpoint(const std::string& place) {
  return FileChanged{printable(place) +
                     ": the checkpoint had read up to here, but the file has been replaced or cut short since. Put it "
                     "back, or pass --seek FILE=LINE to go on from a line of the new one."};
}

}  // namespace weir::detail
