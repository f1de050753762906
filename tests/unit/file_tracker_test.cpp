#include "connectors/files/src/file_tracker.hpp"

#include <zlib.h>

#include <fstream>

#include "support.hpp"
#include "temporary_folder.hpp"

namespace file_tracker_test {

namespace fs = std::filesystem;
using namespace weir::detail;
using Look = SplitFollower::Look;

struct ShiftedClock final : Clock {
  Millis wall() const override { return system_clock().wall() + ahead; }
  Nanos steady() const override { return system_clock().steady(); }
  Millis ahead = 0;
};

/// Follows a real folder as a source would, and gathers the keys that it reads.
struct Follower {
  std::string at(const std::string& name) const { return folder.path + '/' + name; }
  void append(const std::string& name, const std::string& text) const {
    std::ofstream{at(name), std::ios::app} << text;
  }
  void rewrite(const std::string& name, const std::string& text) const { std::ofstream{at(name)} << text; }
  static std::string row(const std::string& key) { return R"({"key":")" + key + R"(","value":1,"time":1})" + '\n'; }

  void compress(const std::string& name, const std::string& packed) const {
    const std::string text = read_all(*local_file_system()->open(at(name)));
    gzFile file = gzopen(at(packed).c_str(), "w1");
    gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
    gzclose(file);
  }

  void look(Look how = Look::usual) {
    for (auto& reader : tracker->look(how)) splits.push_back({std::move(reader)});
    std::erase_if(splits, [](const Split& split) { return split.reader->standing().gone; });
  }

  /// Reads up to `most` times from each file.
  void read(int most = 1000) {
    for (Split& split : splits) {
      for (int left = most; left > 0 && !split.reader->standing().asleep; --left) {
        BatchOf<Event> batch;
        const auto reject = [&](const weir::BadRecord& bad) { keys.push_back("bad " + bad.text); };
        ReadCall call{.batch = batch, .limit = 2, .reject = reject};
        const auto status = split.reader->read_records(call);
        split.records += batch.size();
        for (std::size_t i = 0; i < batch.size(); ++i) keys.push_back(batch.values()[i].key);
        if (status == weir::ReadStatus::caught_up) break;
      }
    }
  }

  /// Long enough for all that is held to be let go, and all that is missing to be forgotten.
  Lines settle() {
    for (int looks = 0; looks < 8; ++looks) {
      look();
      read();
    }
    return sorted(keys);
  }

  void restart() {
    std::vector<SavedSplit> saved;
    saved.reserve(splits.size());
    for (const Split& split : splits)
      saved.push_back({.name = std::string{split.reader->standing().name},
                       .position = split.reader->position(),
                       .records = split.records});
    splits.clear();
    tracker.emplace(inputs, clock);
    for (const auto& split : saved) splits.push_back({tracker->adopt(split), split.records});
  }

  std::size_t holding_the_watermark() const {
    return std::ranges::count_if(splits, [](const Split& split) { return split.reader->standing().holds_watermark; });
  }

  struct Split {
    std::unique_ptr<FollowedReader> reader;
    std::uint64_t records = 0;
  };

  TemporaryFolder folder;
  ShiftedClock clock;
  FileInputs inputs{local_file_system(), {folder.path}, {}, record_type<Event>()};
  std::optional<FileTracker> tracker{std::in_place, inputs, clock};
  std::vector<Split> splits;
  Lines keys;
};

TEST_CASE_FIXTURE(Follower,
                  "a log that is rotated in any usual way has each row read once, and no longer holds windows open") {
  append("app.log", row("a") + row("b"));
  settle();
  SUBCASE("open") {}
  SUBCASE("after a restart") { restart(); }
  append("app.log", row("c"));
  fs::rename(at("app.log"), at("app.log.1"));
  append("app.log", row("d"));
  CHECK(settle() == Lines{"a", "b", "c", "d"});

  append("app.log", row("e"));
  fs::copy_file(at("app.log"), at("app.log.2"));
  look();
  rewrite("app.log", row("f") + row("g") + row("h"));
  compress("app.log.1", "archive.gz");
  look();
  fs::remove(at("app.log.1"));
  CHECK(settle() == Lines{"a", "b", "c", "d", "e", "f", "g", "h"});
  CHECK(holding_the_watermark() == 1);
}

TEST_CASE_FIXTURE(Follower, "files that only hold the same rows each count") {
  append("one.jsonl", row("a"));
  settle();
  append("two.jsonl", row("a"));
  CHECK(settle() == Lines{"a", "a"});
  fs::remove(at("one.jsonl"));
  append("three.jsonl", row("a"));
  CHECK(settle() == Lines{"a", "a", "a"});
}

TEST_CASE_FIXTURE(Follower,
                  "a file that is replaced by a longer version of itself is read on, and by another is read again") {
  append("in.jsonl", row("a"));
  settle();
  append(".upload", row("a") + row("b"));
  fs::rename(at(".upload"), at("in.jsonl"));
  CHECK(settle() == Lines{"a", "b"});
  rewrite("in.jsonl", row("x") + row("y"));
  CHECK(settle() == Lines{"a", "b", "x", "y"});
}

TEST_CASE_FIXTURE(Follower, "a last line waits for its line break until the file has stopped growing") {
  append("in.csv", "key,value,time\na,1,1\nb,2,2");
  append("in.json", R"({"key":"c","value":1,"time":1})");
  append("half.json", R"({"key":"e","val)");
  CHECK(settle() == Lines{"a"});
  clock.ahead = 60'000;
  CHECK(settle() == Lines{"a", "b", "c"});
  SUBCASE("open") {}
  SUBCASE("after a restart") { restart(); }
  append("in.csv", "5\nd,1,1\n");
  append("in.json", row("f"));
  append("half.json", "ue\":1,\"time\":1}\n");
  CHECK(settle() == Lines{"a", "b", "bad 5", "c", "d", "e", "f"});
}

TEST_CASE_FIXTURE(Follower, "a file that comes back, or an upload that is tried again, is read on") {
  const TemporaryFolder elsewhere;
  append("moved.jsonl", row("a"));
  append("upload.jsonl.part", row("b"));
  clock.ahead = 60'000;
  settle();
  fs::rename(at("moved.jsonl"), elsewhere.path + "/moved");
  fs::remove(at("upload.jsonl.part"));
  settle();
  REQUIRE(splits.empty());
  fs::rename(elsewhere.path + "/moved", at("back.jsonl"));
  append("upload.jsonl", row("b") + row("c"));
  look();
  restart();
  CHECK(settle() == Lines{"a", "b", "c"});

  append("soon.jsonl.part", row("d"));
  settle();
  fs::remove(at("soon.jsonl.part"));
  append("soon.jsonl", row("d") + row("e"));
  CHECK(settle() == Lines{"a", "b", "c", "d", "e"});
}

TEST_CASE_FIXTURE(Follower, "the files of a folder that is not mounted yet are not taken for deleted") {
  const TemporaryFolder elsewhere;
  append("in.jsonl", row("a"));
  settle();
  fs::rename(folder.path, elsewhere.path + "/share");
  fs::create_directory(folder.path);
  restart();
  settle();
  restart();
  fs::rename(elsewhere.path + "/share", folder.path);
  CHECK(settle() == Lines{"a"});
}

TEST_CASE_FIXTURE(Follower, "a file that is named like a copy, and has more rows, is read") {
  append("sales.jsonl", row("a"));
  settle();
  append("sales_eu.jsonl", row("a") + row("b"));
  CHECK(settle() == Lines{"a", "a", "b"});
}

TEST_CASE_FIXTURE(Follower, "a rotated log holds windows open until its last rows are read") {
  append("app.log", row("a"));
  settle();
  append("app.log", row("b"));
  fs::rename(at("app.log"), at("app.log.1"));
  append("app.log", row("c"));
  look();
  CHECK(holding_the_watermark() == 2);
  read();
  CHECK(holding_the_watermark() == 1);
}

TEST_CASE_FIXTURE(Follower, "files that come and go leave nothing behind") {
  const auto descriptors = [] { return std::distance(fs::directory_iterator{"/proc/self/fd"}, {}); };
  const auto before = descriptors();
  for (int round = 0; round < 20; ++round) {
    for (int i = 0; i < 100; ++i) append(std::to_string(round * 100 + i), row(std::to_string(round * 100 + i)));
    look();
    read();
    for (const auto& entry : fs::directory_iterator{folder.path}) fs::remove(entry);
    REQUIRE(splits.size() <= 800);
    REQUIRE(descriptors() <= before + 64);
  }
  clock.ahead = 60'000;
  CHECK(settle().size() == 2000);
  CHECK(splits.empty());
  CHECK(descriptors() == before);
}

TEST_CASE("each row counts once, however writing, rotating, looking, reading and restarting interleave") {
  for_each_seed(60, [](Random& random) {
    Follower follower;
    Lines written;
    Lines rotated;
    follower.append("app.log", "");
    for (int step = 0; step < 60; ++step) {
      const std::string name = "app.log." + std::to_string(step);
      const auto meanwhile = [&] {
        if (random.one_in(2)) follower.look();
        if (random.one_in(2)) follower.read(static_cast<int>(random.between(1, 3)));
        if (random.one_in(6)) follower.restart();
      };
      const auto action = random.between(0, 9);
      if (action < 5) {
        for (auto left = random.between(1, 30); left > 0; --left)
          follower.append("app.log", Follower::row(written.emplace_back(std::to_string(written.size()))));
      } else if (action == 5) {
        fs::rename(follower.at("app.log"), follower.at(rotated.emplace_back(name)));
        meanwhile();
        follower.append("app.log", "");
      } else if (action == 6) {
        fs::copy_file(follower.at("app.log"), follower.at(rotated.emplace_back(name)));
        meanwhile();
        follower.rewrite("app.log", "");
      } else if (!rotated.empty()) {
        std::string& old = rotated[random.index(rotated.size())];
        const bool packs = action < 9 && !old.ends_with(".gz");
        const std::string next = packs ? old + ".gz" : name + (old.ends_with(".gz") ? ".gz" : "");
        if (packs) follower.compress(old, next);
        else fs::rename(follower.at(old), follower.at(next));
        meanwhile();
        fs::remove(follower.at(std::exchange(old, next)));
      }
      meanwhile();
    }
    REQUIRE(follower.settle() == sorted(written));
  });
}

}  // namespace file_tracker_test
