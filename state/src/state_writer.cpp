#include "state_writer.hpp"

#include "weir/error.hpp"

namespace weir::detail {

StateWriter::StateWriter(Store& store, FileSystem& files, std::string folder, std::uint64_t epoch, std::uint64_t task)
    : store_{store},
      files_{files},
      folder_{std::move(folder)},
      names_{epoch, task, 0},
      chain_{files, folder_, names_} {}

void StateWriter::resume(const RestoredFiles& restored, bool spilled) {
  spilled_ = spilled;
  chain_.start_anew();
  if (!restored.unchanged) return;
  if (std::ranges::none_of(restored.files, &StateFile::of_store))
    return chain_.resume(restored.files, restored.base_bytes, restored.change_bytes);
  // Only while checkpoints go on listing them do these files stay in the folder.
  if (!spilled) return;
  for (const StateFile& file : restored.files) copied_[file.name_in_store] = file;
}

void StateWriter::write(Changes changes, bool spilled, FunctionRef<void()> stored) {
  spilled_ = spilled_ || spilled;
  for (const auto dropped : changes.drops()) erase_space(dropped);
  apply(changes, stored);
}

void StateWriter::apply(Changes& changes, FunctionRef<void()> stored) {
  changes.sort();
  store_.write(changes);
  stored();
  if (!spilled_ && !folder_.empty()) chain_.add(changes);
}

// Entry by entry: range deletions slow every later read, and would not split by key group on a rescale.
void StateWriter::erase_space(Changes::DroppedSpace dropped) {
  constexpr std::size_t bytes_per_round = 2 << 20;
  std::string from = Address::bound(dropped.table, dropped.space);
  for (bool more = true; more;) {
    Changes erasures;
    more = false;
    store_.scan(from, Address::end_of(dropped.table, dropped.space), [&](std::string_view key, std::string_view) {
      more = erasures.bytes() >= bytes_per_round;
      if (more) from = key;
      else erasures.add({key, std::nullopt});
      return !more;
    });
    apply(erasures, [] {});
  }
}

StateWriter::Cut StateWriter::cut(Request request) {
  Cut cut{.request = std::move(request)};
  if (spilled_) {
    cut.snapshot = store_.snapshot();
    cut.names = names_;
    names_.sequence += cut.snapshot->files().size() + 1;
  } else {
    try {
      if (cut.request.full) chain_.start_anew();
      if (!folder_.empty()) cut.written.checkpoint = chain_.checkpoint(store_);
      if (!cut.request.savepoint.empty()) {
        cut.written.savepoint = write_entries(files_, cut.request.savepoint, names_.take(),
                                              [&](VisitEntry visit) { store_.scan({}, {}, visit); });
      }
    } catch (const Error& error) {
      cut.written.error = error.what();
    }
  }
  cut.written.next_sequence = names_.sequence;
  cut.written.bytes = chain_.take_written_bytes();
  return cut;
}

StateWriter::Written StateWriter::finish(Cut cut, const std::atomic<bool>& cancelled) {
  if (!cut.snapshot) return std::move(cut.written);
  const auto check_cancelled = [&] {
    if (cancelled.load(std::memory_order_relaxed)) throw Error{"the job was cancelled"};
  };
  const auto scan = [&](VisitEntry visit) {
    cut.snapshot->scan([&](std::string_view key, std::string_view value) {
      check_cancelled();
      return visit(key, value);
    });
  };
  try {
    if (!folder_.empty()) copy_new_files(cut, check_cancelled);
    if (!cut.request.savepoint.empty())
      cut.written.savepoint = write_entries(files_, cut.request.savepoint, cut.names.take(), scan);
  } catch (const Error& error) {
    cut.written.error = error.what();
  }
  return std::move(cut.written);
}

/// What is copied before a failure is not lost: no garbage is collected until a checkpoint completes, which lists it.
void StateWriter::copy_new_files(Cut& cut, FunctionRef<void()> check_cancelled) {
  const auto& wanted = cut.snapshot->files();
  std::erase_if(copied_, [&](const auto& copy) {
    const auto file = std::ranges::find(wanted, copy.first, &StoreSnapshot::File::name);
    return cut.request.full || file == wanted.end() || !file->immutable;
  });
  for (const auto& file : wanted) {
    if (!copied_.contains(file.name)) {
      StateFile copy = write_store_file(files_, folder_, cut.names.take(), *cut.snapshot->open(file.name), file.name,
                                        check_cancelled);
      cut.written.bytes += copy.bytes;
      copied_[file.name] = std::move(copy);
    }
    cut.written.checkpoint.push_back(copied_[file.name]);
  }
}

}  // namespace weir::detail
