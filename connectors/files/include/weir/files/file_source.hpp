#pragma once

#include "weir/core/text_format.hpp"
#include "weir/operators/source.hpp"

namespace weir {
namespace detail {

/// How a text source makes records of a type that it knows only at run time.
struct RecordMaker {
  RecordType type;
  /// Appends a default-constructed record, and returns it.
  void* (*add)(Batch& batch) = nullptr;

  template <class T>
  static RecordMaker of() {
    require_description<T>();
    return {record_type<T>(), [](Batch& batch) -> void* {
              auto& typed = static_cast<BatchOf<T>&>(batch);
              typed.push_each(1, [](std::size_t) { return T{}; });
              typed.times()[typed.size() - 1] = min_time;
              return typed.values() + typed.size() - 1;
            }};
  }
};

class FileSourceBase : public AnySource {
public:
  FileSourceBase(std::vector<std::string> paths, TextFormat format, RecordMaker maker);

  Traits traits() const override;
  std::vector<std::string> splits(const SplitRequest& request) override;
  std::unique_ptr<AnyReader> open_reader(const std::string& split, const std::string& position) override;

protected:
  std::optional<Duration> follow_;

private:
  std::vector<std::string> paths_;
  TextFormat format_;
  RecordMaker maker_;
  std::shared_ptr<std::atomic<int>> open_readers_ = std::make_shared<std::atomic<int>>(0);
};

}  // namespace detail

/// CSV or JSON lines, plain or gzipped. Each file is a split. docs/files.md says what is understood.
template <class T>
class FileSource final : public detail::FileSourceBase {
public:
  using Record = T;

  FileSource(std::vector<std::string> paths, TextFormat format)
      : FileSourceBase{std::move(paths), std::move(format), detail::RecordMaker::of<T>()} {}

  /// Never ends: reads lines as they are appended, and looks for new files this often.
  [[nodiscard]] FileSource follow(Duration interval = Duration{1000}) const {
    FileSource changed = *this;
    changed.follow_ = interval;
    return changed;
  }
};

/// Reads a file, a pipe, "-" for standard input, or every file under a folder whose name does not start with . or _.
template <class T>
FileSource<T> files(std::string path, TextFormat format = {}) {
  return {{std::move(path)}, std::move(format)};
}

/// The same for several paths, as one source.
template <class T>
FileSource<T> files(std::vector<std::string> paths, TextFormat format = {}) {
  return {std::move(paths), std::move(format)};
}

}  // namespace weir
