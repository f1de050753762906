#include "file_reader.hpp"

#include <fmt/format.h>

#include "formats/src/text.hpp"
#include "parser_threads.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t smallest_chunk = 32 << 10;
constexpr std::size_t largest_chunk = 1 << 20;

}  // namespace

FileSplitReader::FileSplitReader(std::unique_ptr<ByteStream> input, FileSplit split)
    : SplitFileReader{std::move(split)}, input_{std::move(input)}, chunk_bytes_{2 * smallest_chunk} {}

FileSplitReader::~FileSplitReader() {
  for (const auto& pending : pending_) {
    if (pending.parsed.valid()) pending.parsed.wait();
  }
}

void FileSplitReader::refuse(std::uint64_t line, std::string_view cause) const {
  throw Error{fmt::format("{}:{}: {}.", printable(input_->name()), line, cause)};
}

std::uint64_t FileSplitReader::hash_of_first(std::uint64_t bytes) const {
  return hash_bytes(std::string_view{first_bytes_}.substr(0, bytes));
}

FilePosition FileSplitReader::file_position() const {
  FilePosition position = split_.position;
  // Without a record there is nothing to keep, and the header may yet change.
  if (resuming_ || !has_records()) return position;
  std::string last = last_bytes_;
  if (current_) keep_last_bytes(last, {current_->text.data(), position_.offset - chunk_start_.offset});
  position.read = {.length = position_.offset, .head = hash_of_first(position_.offset), .tail = hash_bytes(last)};
  position.line = position_.line;
  position.caught_up = ended_;
  return position;
}

std::string FileSplitReader::where(std::size_t index) const {
  return fmt::format("{}:{}", input_->name(),
                     chunk_start_.line + current_->index.good[first_of_last_read_ + index].first_line);
}

bool FileSplitReader::read_more(std::vector<char>& text, std::size_t& length) {
  // Many open files get small buffers, and a long row gets ever larger ones.
  std::size_t wanted = std::max(*split_.open_readers > few_readers ? 2 * smallest_chunk : chunk_bytes_,
                                std::min(length, longest_record / 4));
  if (length <= longest_record) wanted = std::min(wanted, longest_record + 1 - length);
  if (text.size() < length + wanted + text_padding) text.resize(length + wanted + text_padding);
  const auto count = input_->read({text.data() + length, wanted});
  first_bytes_.append(text.data() + length, std::min(count, fingerprinted_bytes - first_bytes_.size()));
  length += count;
  return count > 0;
}

/// Moves the position over the first bytes of the tail.
void FileSplitReader::pass_over(std::size_t count) {
  keep_last_bytes(last_bytes_, {tail_.data(), count});
  tail_.erase(tail_.begin(), tail_.begin() + static_cast<std::ptrdiff_t>(count));
  position_.offset += count;
}

bool FileSplitReader::try_head() {
  // A writer that goes on at its old offset, after its file was emptied, leaves any number of zeros. UTF-16 has one.
  const auto zeros =
      static_cast<std::size_t>(std::ranges::find_if(tail_, [](char c) { return c != 0; }) - tail_.begin());
  const bool big_endian_text = position_.offset == 0 && zeros == 1 && tail_.size() > 2 && tail_[2] == 0;
  if (!big_endian_text) pass_over(zeros);
  FileStart start{.path = split_.path, .bytes = {tail_.data(), tail_.size()}, .ended = input_->ended()};
  try {
    head_ = split_.read_head(start);
  } catch (const ValueError& error) {
    refuse(1, error.cause);
  }
  const bool may_be_one_unfinished_line = (takes_unfinished_line_ || resuming_) && !trim(start.bytes).empty();
  if (head_ || !may_be_one_unfinished_line) return head_.has_value();
  try {
    start.ended = true;
    head_ = split_.read_head(start);
    // Half a header is no header.
    if (head_ && head_->bytes == tail_.size() && !resuming_) head_.reset();
  } catch (const ValueError& error) {
    // More may come, and mend it.
    fault_of_head_ = error.cause;
  }
  return head_.has_value();
}

/// Reads until the format and any header are known. False if that must wait for more input.
bool FileSplitReader::read_head(ReadCall& call) {
  for (bool more = true; more;) {
    std::size_t length = tail_.size();
    more = read_more(tail_, length);
    tail_.resize(length);
    if (!try_head()) continue;
    fault_of_head_.clear();
    if (head_->records_above_header > 0) {
      warn_once(
          fmt::format("{}: {} of the lines above the header could be rows, and are skipped as titles. If they are "
                      "rows, move the header to the top, or name the columns with --header.",
                      printable(input_->name()), head_->records_above_header));
    }
    pass_over(head_->bytes);
    position_.line += head_->lines;
    records_close_themselves_ = head_->make_decoder()->records_close_themselves();
    if (resuming_) resume(call);
    return true;
  }
  return false;
}

void FileSplitReader::resume(ReadCall& call) {
  const Fingerprint& read = split_.position.read;
  while (position_.offset < read.length) {
    const std::uint64_t left = read.length - position_.offset;
    if (tail_.empty() && left > fingerprinted_bytes && first_bytes_.size() == fingerprinted_bytes) {
      call.reopened_by_reading = !input_->seeks();
      if (!input_->skip(left - fingerprinted_bytes)) break;
      position_.offset += left - fingerprinted_bytes;
    } else if (tail_.empty()) {
      std::size_t length = 0;
      const bool more = read_more(tail_, length);
      tail_.resize(length);
      if (!more) break;
    } else {
      pass_over(std::min<std::uint64_t>(left, tail_.size()));
    }
  }
  const Fingerprint found{position_.offset, hash_of_first(position_.offset), hash_bytes(last_bytes_)};
  if (!found.matches(read)) throw changed_since_checkpoint(fmt::format("{}:{}", input_->name(), split_.position.line));
  position_.line = split_.position.line;
  resuming_ = false;
  never_seen_.emplace();
}

bool FileSplitReader::is_whole_and_good(Chunk& chunk, std::size_t length) const {
  if (overlong_) return false;
  chunk.decoder->decode_chunk({chunk.text.data(), length}, *chunk.records, chunk.index);
  return chunk.index.bad.empty() && !chunk.index.good.empty();
}

/// Cuts the next whole records off the input, and starts to parse them.
bool FileSplitReader::start_chunk() {
  if (overlong_) return false;
  if (spare_.empty()) {
    auto& made = *spare_.emplace_back(std::make_unique<Chunk>());
    made.records = split_.type.make_batch();
    made.decoder = head_->make_decoder();
    if (split_.has_exact_name) made.decoder->ask_about_names(split_.has_exact_name);
  }
  Chunk& chunk = *spare_.back();
  std::size_t length = tail_.size();
  if (chunk.text.size() < length) chunk.text.resize(length);
  std::ranges::copy(tail_, chunk.text.begin());
  chunk.length = 0;
  for (bool more = true; more && chunk.length == 0 && !overlong_;) {
    more = read_more(chunk.text, length);
    chunk.length = input_->ended() ? length : chunk.decoder->chunk_length({chunk.text.data(), length});
    overlong_ = length - chunk.length > longest_record;
  }
  if (chunk.length == 0 && takes_unfinished_line_ && pending_.empty() && is_whole_and_good(chunk, length))
    chunk.length = length;
  tail_.assign(chunk.text.data() + chunk.length, chunk.text.data() + length);
  if (chunk.length == 0) return false;
  const auto parse = [&chunk] {
    chunk.decoder->decode_chunk({chunk.text.data(), chunk.length}, *chunk.records, chunk.index);
  };
  const bool ahead = parses_ahead() && chunk.length >= smallest_chunk / 2;
  auto parsed = ahead ? on_parser_thread(std::packaged_task<void()>{parse}) : std::async(std::launch::deferred, parse);
  pending_.push_back({std::move(spare_.back()), std::move(parsed)});
  spare_.pop_back();
  return true;
}

bool FileSplitReader::next_chunk(ReadCall& call) {
  const std::size_t ahead = parses_ahead() ? 2 * parser_thread_count() + 1 : 1;
  // A chunk is held as text and as records, and the one in use counts too.
  const std::size_t most_text = call.queue_bytes / 3 / static_cast<std::size_t>(split_.open_readers->load());
  const auto has_room = [&] {
    return pending_.empty() ||
           (pending_.size() < ahead && (pending_.size() + 1) * pending_.back().chunk->length < most_text);
  };
  // What follows an unfinished line is not a chunk's start.
  while (has_room() && start_chunk() && !takes_unfinished_line_) {
  }
  if (pending_.empty()) {
    if (!overlong_) return false;
    const auto cause = fmt::format("the record is longer than {} MiB, which is the limit", longest_record >> 20);
    refuse(position_.line, cause + ". Look for a missing line break or closing quote");
  }
  pending_.front().parsed.get();
  current_ = std::move(pending_.front().chunk);
  pending_.pop_front();
  chunk_start_ = position_;
  const std::size_t batch_bytes = current_->length * largest_limit_ / (current_->index.good.size() + 1);
  chunk_bytes_ = std::clamp(batch_bytes - batch_bytes / 16, smallest_chunk, largest_chunk);
  next_record_ = 0;
  next_bad_row_ = 0;
  if (!current_->index.good.empty()) check_named_columns();
  if (const auto& nulled = current_->index.nulled; nulled.count > 0) {
    call.nulled_values += nulled.count;
    call.first_nulled =
        fmt::format("{}:{}: {}", printable(input_->name()), position_.line + nulled.first_line, nulled.first_cause);
  }
  return true;
}

/// Warns at once of a named field that has not turned up, and refuses the file if it never does.
void FileSplitReader::check_named_columns() {
  const auto unseen = current_->decoder->never_seen();
  const bool first = !never_seen_;
  if (first) never_seen_ = unseen;
  std::erase_if(*never_seen_, [&](const std::string& name) { return std::ranges::count(unseen, name) == 0; });
  if (never_seen_->empty()) return;
  if (seen_names_.empty()) seen_names_ = current_->decoder->last_names();
  if (pending_.empty() && input_->ended() && tail_.empty()) refuse_never_seen();
  if (first) log(LogLevel::warning, fmt::format("{}: so far {}.", printable(input_->name()), describe_never_seen()));
}

std::string FileSplitReader::describe_never_seen() const {
  return fmt::format("no record has the field {}. {}", list_names(*never_seen_),
                     seen_names_.empty() ? "Check its name"
                                         : "The fields are " + list_names(seen_names_) + ".\nUse one of those names");
}

/// One file among several may well lack a field that the others have.
void FileSplitReader::refuse_never_seen() const {
  if (split_.only_input && never_seen_ && !never_seen_->empty()) refuse(1, describe_never_seen());
}

void FileSplitReader::advance(ChunkIndex::Place place) {
  position_ = {chunk_start_.offset + place.bytes, chunk_start_.line + place.lines};
}

void FileSplitReader::retire_current_chunk() {
  if (!current_) return;
  advance(current_->index.end);
  keep_last_bytes(last_bytes_, {current_->text.data(), current_->length});
  spare_.push_back(std::move(current_));
}

/// If a CSV row was read before it had its line break, more of it may come. That is no row, and shows that the other
/// was cut short. False while the line has not ended.
bool FileSplitReader::finish_continued_line(ReadCall& call) {
  const bool in_mid_line =
      has_records() && !last_bytes_.empty() && last_bytes_.find_first_of("\n\r\0"sv, last_bytes_.size() - 1) == npos;
  if (!in_mid_line || records_close_themselves_ || !pending_.empty()) return true;
  const auto line_end = [&] { return std::string_view{tail_.data(), tail_.size()}.find_first_of("\r\n"); };
  for (bool more = true; more && line_end() == npos && tail_.size() <= longest_record;) {
    std::size_t length = tail_.size();
    more = read_more(tail_, length);
    tail_.resize(length);
  }
  if (line_end() == npos && !input_->ended() && tail_.size() <= longest_record) return false;
  const std::size_t length = std::min(line_end(), tail_.size());
  if (const auto rest = trim({tail_.data(), length}); !rest.empty()) {
    call.reject({fmt::format("{}:{}", input_->name(), position_.line),
                 "the row was read without a line break, as the file seemed finished, and now it goes on. So its last "
                 "cell was read cut short",
                 std::string{rest}});
  }
  pass_over(length);
  return true;
}

std::optional<std::uint64_t> FileSplitReader::backlog() const {
  auto left = unfetched();
  if (!left) return std::nullopt;
  for (const Pending& each : pending_) *left += each.chunk->length;
  if (current_) *left += current_->length - (position_.offset - chunk_start_.offset);
  return *left + tail_.size();
}

bool FileSplitReader::holds_unfinished_end() const { return !trim({tail_.data(), tail_.size()}).empty(); }

bool FileSplitReader::chunk_used_up() const {
  return next_record_ == current_->index.good.size() && next_bad_row_ == current_->index.bad.size();
}

/// Rejects the chunk's next record if it is bad, and else emits the good ones up to the next bad one.
void FileSplitReader::hand_out(ReadCall& call) {
  const Chunk& chunk = *current_;
  first_of_last_read_ = next_record_;
  if (!has_records()) {
    const bool bad_first = !chunk.index.bad.empty() && chunk.index.bad.front().after == 0;
    const auto first_end = bad_first ? chunk.index.bad.front().entry.end : chunk.index.good.front().end;
    std::string lead = last_bytes_;
    keep_last_bytes(lead, {chunk.text.data(), first_end.bytes});
    split_.position.lead_length = chunk_start_.offset + first_end.bytes;
    split_.position.lead = hash_bytes(lead);
  }
  const std::size_t next_bad =
      next_bad_row_ < chunk.index.bad.size() ? chunk.index.bad[next_bad_row_].after : chunk.index.good.size();
  if (next_bad == next_record_) {
    const auto& bad = chunk.index.bad[next_bad_row_];
    if (bad.spoils_the_rest) refuse(chunk_start_.line + bad.entry.first_line, bad.cause);
    ++next_bad_row_;
    call.reject({fmt::format("{}:{}", input_->name(), chunk_start_.line + bad.entry.first_line), bad.cause, bad.text});
    advance(bad.entry.end);
  } else {
    next_record_ = std::min(next_bad, next_record_ + call.limit);
    // A position lies between lines, so the records of one line go together.
    const auto& good = chunk.index.good;
    while (next_record_ < next_bad && good[next_record_].end.bytes == good[next_record_ - 1].end.bytes) ++next_record_;
    if (call.batch.empty() && next_record_ - first_of_last_read_ == chunk.index.good.size())
      call.batch.swap_records(*chunk.records);
    else call.batch.move_from(*chunk.records, first_of_last_read_, next_record_);
    advance(chunk.index.good[next_record_ - 1].end);
  }
}

ReadStatus FileSplitReader::read_records(ReadCall& call) {
  if (!head_ && !read_head(call)) return ReadStatus::caught_up;
  instances_ = call.instances;
  largest_limit_ = std::max(largest_limit_, call.limit);
  while (!current_ || chunk_used_up()) {
    retire_current_chunk();
    if (!finish_continued_line(call)) return ReadStatus::caught_up;
    if (next_chunk(call)) continue;
    if (!input_->ended()) return ReadStatus::caught_up;
    refuse_never_seen();
    ended_ = true;
    return ReadStatus::end;
  }
  hand_out(call);
  return ReadStatus::more;
}

}  // namespace weir::detail
