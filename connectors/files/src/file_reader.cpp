#include "file_reader.hpp"

#include <fmt/format.h>

#include "formats/src/text.hpp"
#include "parser_threads.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t smallest_chunk = 32 << 10;
constexpr std::size_t largest_chunk = 1 << 20;
constexpr std::size_t fingerprinted_bytes = 1024;
/// With more files open than this, each keeps one small chunk.
constexpr int few_readers = 8;

}  // namespace

FileSplitReader::FileSplitReader(std::unique_ptr<ByteStream> input, FileSplit split)
    : input_{std::move(input)}, split_{std::move(split)}, chunk_bytes_{2 * smallest_chunk} {
  if (!split_.position.empty()) resume_at_ = from_bytes<Position>(split_.position);
  ++*split_.open_readers;
}

FileSplitReader::~FileSplitReader() {
  for (const auto& pending : pending_) {
    if (pending.parsed.valid()) pending.parsed.wait();
  }
  --*split_.open_readers;
}

void FileSplitReader::refuse(std::uint64_t line, std::string_view cause) const {
  throw Error{fmt::format("{}:{}: {}.", printable(input_->name()), line, cause)};
}

std::uint64_t FileSplitReader::fingerprint(std::uint64_t offset) const {
  return hash_bytes(std::string_view{first_bytes_}.substr(0, offset));
}

std::string FileSplitReader::position() const {
  return to_bytes(resume_at_.value_or(Position{position_.offset, position_.line, fingerprint(position_.offset)}));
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

/// Reads until the format and any header are known. False if that must wait for more input.
bool FileSplitReader::read_head() {
  for (bool more = true; more;) {
    std::size_t length = tail_.size();
    more = read_more(tail_, length);
    tail_.resize(length);
    const FileStart start{.path = split_.path, .bytes = {tail_.data(), length}, .ended = input_->ended()};
    try {
      head_ = read_file_head(start, split_.type, split_.spelling);
    } catch (const ValueError& error) {
      refuse(1, error.cause);
    }
    if (!head_) continue;
    position_ = {.offset = head_->bytes, .line = 1 + head_->lines};
    tail_.erase(tail_.begin(), tail_.begin() + static_cast<std::ptrdiff_t>(position_.offset));
    resume();
    return true;
  }
  return false;
}

void FileSplitReader::resume() {
  const auto saved = std::exchange(resume_at_, std::nullopt);
  if (!saved || saved->offset <= position_.offset) return;
  const auto held = std::min<std::uint64_t>(saved->offset - position_.offset, tail_.size());
  tail_.erase(tail_.begin(), tail_.begin() + static_cast<std::ptrdiff_t>(held));
  if (fingerprint(saved->offset) != saved->fingerprint || !input_->skip(saved->offset - position_.offset - held)) {
    refuse(saved->line,
           "the checkpoint had read up to here, but the file has been replaced or cut short since. Put it back, or "
           "start afresh with an empty checkpoint folder");
  }
  position_ = *saved;
  never_seen_.emplace();
}

bool FileSplitReader::parses_ahead() const { return input_->is_file() && *split_.open_readers <= few_readers; }

/// Cuts the next whole records off the input, and starts to parse them.
bool FileSplitReader::start_chunk() {
  if (overlong_) return false;
  if (spare_.empty()) {
    auto& made = *spare_.emplace_back(std::make_unique<Chunk>());
    made.records = split_.type.make_batch();
    made.decoder = head_->make_decoder();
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

bool FileSplitReader::next_chunk(std::size_t batch_size) {
  if (current_) spare_.push_back(std::move(current_));
  const std::size_t ahead = parses_ahead() ? 2 * parser_thread_count() + 1 : 1;
  while (pending_.size() < ahead && start_chunk()) {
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
  const std::size_t batch_bytes = current_->length * batch_size / (current_->index.good.size() + 1);
  chunk_bytes_ = std::clamp(batch_bytes - batch_bytes / 16, smallest_chunk, largest_chunk);
  next_record_ = 0;
  next_bad_row_ = 0;
  if (!current_->index.good.empty()) check_named_columns();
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

bool FileSplitReader::chunk_used_up() const {
  return next_record_ == current_->index.good.size() && next_bad_row_ == current_->index.bad.size();
}

/// Rejects the chunk's next record if it is bad, and else emits the good ones up to the next bad one.
void FileSplitReader::hand_out(ReadCall& call) {
  const Chunk& chunk = *current_;
  first_of_last_read_ = next_record_;
  const std::size_t next_bad =
      next_bad_row_ < chunk.index.bad.size() ? chunk.index.bad[next_bad_row_].after : chunk.index.good.size();
  if (next_bad == next_record_) {
    const auto& bad = chunk.index.bad[next_bad_row_];
    ++next_bad_row_;
    call.reject({fmt::format("{}:{}", input_->name(), chunk_start_.line + bad.entry.first_line), bad.cause, bad.text});
    advance(bad.entry.end);
  } else {
    next_record_ = std::min(next_bad, next_record_ + call.limit);
    if (call.batch.empty() && next_record_ - first_of_last_read_ == chunk.index.good.size())
      call.batch.swap_records(*chunk.records);
    else call.batch.move_from(*chunk.records, first_of_last_read_, next_record_);
    advance(chunk.index.good[next_record_ - 1].end);
  }
}

ReadStatus FileSplitReader::read_records(ReadCall& call) {
  if (!head_ && !read_head()) return ReadStatus::caught_up;
  largest_limit_ = std::max(largest_limit_, call.limit);
  while (!current_ || chunk_used_up()) {
    if (current_) advance(current_->index.end);
    if (next_chunk(largest_limit_)) continue;
    if (!input_->ended()) return ReadStatus::caught_up;
    refuse_never_seen();
    return ReadStatus::end;
  }
  hand_out(call);
  return ReadStatus::more;
}

}  // namespace weir::detail
