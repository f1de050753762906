#include "connectors/files/src/file_source.hpp"

#include "support.hpp"
#include "testing/src/memory_file_system.hpp"

namespace file_source_test {

struct Folder {
  /// One call of a reader: the records' keys, and the places of the bad ones. "end" at the end.
  static Lines read_once(weir::detail::AnyReader& reader, std::size_t limit) {
    Lines seen;
    weir::detail::BatchOf<Event> batch;
    const auto reject = [&](const weir::BadRecord& bad) { seen.push_back(bad.where); };
    weir::detail::ReadCall call{.batch = batch, .limit = limit, .reject = reject};
    if (reader.read_records(call) == weir::ReadStatus::end) seen.emplace_back("end");
    for (std::size_t i = 0; i < batch.size(); ++i) seen.push_back(batch.values()[i].key);
    return seen;
  }

  std::shared_ptr<weir::detail::MemoryFileSystem> files = std::make_shared<weir::detail::MemoryFileSystem>();
  weir::detail::PathSource source{files, {"/in"}, {}, weir::detail::record_type<Event>()};
};

TEST_CASE_FIXTURE(Folder, "the file source lists the files in its file system, but not hidden ones") {
  CHECK_FAILS_WITH(source.splits({}), "/in: cannot open: No such file or directory. Check the path.");
  for (const auto* path : {"/in/a.csv", "/in/day/b.csv", "/in/.draft", "/in/_tmp/c.csv"}) files->publish(path, "");
  CHECK(source.splits({}) == Lines{"/in/a.csv", "/in/day/b.csv"});
}

TEST_CASE_FIXTURE(Folder, "a reader that is opened again at each position gives each record once") {
  files->publish("/in/a.csv", "key,value,time\na,1,1\n\"b\nb\",2,2\nbad,x,3\n\nc,4,4");
  std::string position;
  for (const auto* expected : {"a", "b\nb", "/in/a.csv:5", "c", "end"}) {
    const auto reader = source.open_reader("/in/a.csv", position);
    CHECK(read_once(*reader, 1) == Lines{expected});
    position = reader->position();
  }
  files->create("/in/a.csv")->append("key,value,time\nother,1,1\n");
  CHECK_FAILS_WITH(read_once(*source.open_reader("/in/a.csv", position), 1), "the file has been replaced or cut short");
}

}  // namespace file_source_test
