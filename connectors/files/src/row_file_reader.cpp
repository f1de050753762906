#include "row_file_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/src/column_fitter.hpp"
#include "parser_threads.hpp"
#include "partition_names.hpp"

namespace weir::detail {
namespace {

/// A fingerprint stops so far short of its part's end, since one that covers a whole file means that all is read.
constexpr std::uint64_t unread_margin = 4;

}  // namespace

std::unique_ptr<ColumnBatch> partition_constants(const std::string& path, const Schema& stored) {
  std::vector<PartitionValue> values = partition_values_in(path);
  std::erase_if(values,
                [&](const PartitionValue& each) { return find_name(stored.fields(), each.column).has_value(); });
  std::vector<Field> fields;
  fields.reserve(values.size());
  for (const PartitionValue& each : values) fields.push_back({each.column, DataType::string()});
  auto row = std::make_unique<ColumnBatch>(make_schema(std::move(fields)));
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (const auto& value = values[i].value) row->column(i).append_text(*value);
    else row->column(i).append_null();
  }
  row->finish_row();
  return row;
}

RowFileReader::RowFileReader(RowFileFormat format, std::unique_ptr<GrowingFile> input, AtEndOfFile at_end,
                             FileSplit split, FileConstants constants)
    : SplitFileReader{std::move(split)},
      format_{format},
      input_{std::move(input)},
      at_end_{at_end},
      constants_of_{std::move(constants)},
      wanted_{.type = split_.type,
              .spelling = split_.spelling,
              .insists_on_names = split_.only_input,
              .warns_of_missing = true},
      first_row_{split_.position.line - 1} {}

RowFileReader::~RowFileReader() {
  for (const Decoding& decoding : decodings_) {
    if (decoding.run.valid()) decoding.run.wait();
  }
}

std::string RowFileReader::place_of(std::uint64_t row) const {
  return fmt::format("{}, row {}", input_->name(), row + 1);
}

std::optional<std::uint64_t> RowFileReader::backlog() const {
  if (!file_) return input_->bytes_left();
  return file_->bytes_left() + decodings_.size() + pieces_.size();
}

Fingerprint RowFileReader::fingerprint_of(std::uint64_t length) const {
  std::string bytes(std::min<std::uint64_t>(length, fingerprinted_bytes), '\0');
  const auto hash_at = [&](std::uint64_t offset) {
    return hash_bytes({bytes.data(), input_->file().read_at(offset, bytes)});
  };
  return {.length = length, .head = hash_at(0), .tail = hash_at(length - bytes.size())};
}

/// False if the file is not yet whole enough.
bool RowFileReader::open() {
  if (resuming_ && !fingerprint_of(split_.position.read.length).matches(split_.position.read))
    throw changed_since_checkpoint(place_of(first_row_));
  resuming_ = false;
  // So that the input can tell when the file has been rewritten.
  std::array<char, fingerprinted_bytes> start{};
  if (input_->offset() == 0) input_->read(start);
  file_ = open_row_file(format_, input_->file(), wanted_.needs_nanoseconds());
  if (file_) choose_columns();
  return file_ != nullptr;
}

void RowFileReader::choose_columns() {
  for (const auto& [name, why] : file_->unreadable) {
    if (wanted_.needs(name)) throw Error{printable(input_->name()) + ": " + why};
  }
  constants_ = constants_of_(split_.path, *file_->schema);
  const auto is_constant = [&](const Field& field) { return constants_->schema()->find(field.name).has_value(); };
  std::vector<Field> fields;
  std::ranges::remove_copy_if(file_->schema->fields(), std::back_inserter(fields), is_constant);
  std::ranges::copy(constants_->schema()->fields(), std::back_inserter(fields));
  all_ = make_schema(std::exchange(fields, {}));
  needed_ = wanted_.needed_of(*all_);
  std::ranges::remove_copy_if(needed_->fields(), std::back_inserter(fields), is_constant);
  file_->select(make_schema(std::move(fields)));
  converter_ = RowConverter::make(*needed_, *all_, wanted_);
}

std::unique_ptr<ColumnBatch> RowFileReader::with_constants(std::unique_ptr<ColumnBatch> rows) const {
  const std::size_t stored = rows->columns().size();
  if (stored == needed_->fields().size()) return rows;
  auto wider = std::make_unique<ColumnBatch>(needed_);
  std::ranges::move(rows->columns(), wider->columns().begin());
  const std::vector<std::uint32_t> first_row(rows->size(), 0);
  for (std::size_t i = stored; i < needed_->fields().size(); ++i)
    wider->column(i).append_rows(constants_->column(*constants_->schema()->find(needed_->fields()[i].name)), first_row);
  wider->finish_rows(rows->size());
  return wider;
}

void RowFileReader::decode(Decoding& decoding, std::size_t most_bytes) const {
  for (std::size_t bytes = 0; bytes <= most_bytes;) {
    auto rows = decoding.part->next_rows();
    decoding.ended = !rows;
    if (decoding.ended) return;
    const std::uint64_t first_row = std::exchange(decoding.next_row, decoding.next_row + rows->size());
    if (decoding.next_row <= first_row_) continue;
    bytes += rows->bytes() + 1;
    decoding.pieces.push_back({first_row, std::move(rows)});
  }
}

void RowFileReader::start_run(Decoding& decoding, const ReadCall& call) {
  if (!has_cores_to_spare(call.instances)) {
    decoding.run = std::async(std::launch::deferred, [this, &decoding] { decode(decoding, 0); });
    return;
  }
  constexpr std::size_t longest_run = 8 << 20;
  const std::size_t share = call.queue_bytes / 2 / *split_.open_readers / (parser_thread_count() + 2);
  decoding.run = on_parser_thread(
      std::packaged_task<void()>{[this, &decoding, most = std::min(share, longest_run)] { decode(decoding, most); }});
}

/// False at the end of the parts that are there.
bool RowFileReader::next_pieces(const ReadCall& call) {
  const std::size_t ahead = has_cores_to_spare(call.instances) ? parser_thread_count() + 1 : 1;
  const auto has_room = [&] {
    const std::size_t share = call.queue_bytes / 2 / *split_.open_readers;
    return decodings_.empty() ||
           (decodings_.size() < ahead && (decodings_.size() + 1) * decodings_.back().part->bytes < share);
  };
  while (has_room()) {
    auto part = file_->next_part(first_row_);
    if (!part) break;
    Decoding started{.fingerprint = fingerprint_of(part->end_offset - unread_margin), .next_row = part->first_row};
    started.part = std::move(part);
    start_run(decodings_.emplace_back(std::move(started)), call);
  }
  if (decodings_.empty()) return false;
  Decoding& first = decodings_.front();
  first.run.get();
  pieces_.swap(first.pieces);
  fingerprint_ = first.fingerprint;
  if (first.ended) decodings_.pop_front();
  else start_run(first, call);
  return true;
}

/// Emits the good rows up to the next bad one, or rejects that if it comes first. Returns where it stopped.
std::size_t RowFileReader::convert(std::size_t from, std::size_t to, ReadCall& call) {
  const std::size_t size = call.batch.size();
  if (!slice_is_doubtful_) {
    try {
      converter_->append_all(*slice_, from, to, call.batch);
      return to;
    } catch (const ValueError&) {
      call.batch.truncate(size);
      slice_is_doubtful_ = true;
    }
  }
  for (std::size_t row = from; row < to; ++row) {
    try {
      converter_->append(*slice_, row, call.batch);
    } catch (const ValueError& error) {
      call.batch.truncate(size + row - from);
      if (row > from) return row;
      call.reject({place_of(slice_start_ + row), error.cause, row_as_json(*slice_, row)});
      return row + 1;
    }
  }
  return to;
}

void RowFileReader::hand_out(ReadCall& call) {
  FilePosition& position = split_.position;
  if (!has_records()) {
    position.lead_length = std::min(file_->header_bytes + fingerprinted_bytes, fingerprint_.length);
    position.lead = fingerprint_of(position.lead_length).tail.value_or(0);
  }
  const Piece& piece = pieces_.front();
  first_of_last_read_ = position.line - 1;
  if (!slice_) {
    const std::size_t first = first_of_last_read_ - piece.first_row;
    slice_ = with_constants(piece.rows->slice(first, std::min(piece.rows->size(), first + call.limit)));
    slice_start_ = first_of_last_read_;
    slice_is_doubtful_ = false;
  }
  const std::size_t from = first_of_last_read_ - slice_start_;
  const std::size_t to = convert(from, std::min(slice_->size(), from + call.limit), call);
  position.line += to - from;
  position.read = fingerprint_;
  position.caught_up = false;
  if (to == slice_->size()) slice_.reset();
  if (position.line - 1 == piece.first_row + piece.rows->size()) pieces_.pop_front();
}

/// `size` is the file's, from before it was found to have no more.
ReadStatus RowFileReader::at_end(std::uint64_t size) {
  fault_of_head_.clear();
  if (!file_ || file_->is_cut_short()) {
    fault_of_head_ = fmt::format("this {} file is cut short, or is still being written", name_of(format_));
    if (at_end_ == AtEndOfFile::end) throw ValueError{fault_of_head_};
  }
  input_->skip(size - std::min(size, input_->offset()));
  split_.position.caught_up = at_end_ == AtEndOfFile::end;
  return at_end_ == AtEndOfFile::end ? ReadStatus::end : ReadStatus::caught_up;
}

ReadStatus RowFileReader::read_rows(ReadCall& call) {
  while (pieces_.empty()) {
    const std::uint64_t size = input_->file().size();
    // What the tracker has not judged may yet turn out to be a copy of another file.
    if (!file_ && !has_records() && size > input_->limit()) return ReadStatus::caught_up;
    if (!file_ && !open()) return at_end(size);
    if (!next_pieces(call)) return at_end(size);
  }
  hand_out(call);
  return ReadStatus::more;
}

ReadStatus RowFileReader::read_records(ReadCall& call) {
  try {
    return read_rows(call);
  } catch (const ValueError& error) {
    if (!input_->intact()) throw changed_since_checkpoint(place_of(split_.position.line - 1));
    const std::string place =
        has_records() ? fmt::format("{}, after row {}", input_->name(), split_.position.line - 1) : input_->name();
    throw Error{fmt::format("{}: {}.", printable(place), error.cause)};
  }
}

}  // namespace weir::detail
