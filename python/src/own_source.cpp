// A source that is written in Python.
#include "instance.hpp"
#include "source_of_records.hpp"

namespace weir::detail::python {
namespace {

class PythonReader final : public SplitReader<Dynamic> {
public:
  /// `adapter` is a weir._sources.ReaderAdapter.
  PythonReader(Host host, nb::handle adapter) : host_{std::move(host)}, reader_{adapter} {}
  PythonReader(const PythonReader&) = delete;
  PythonReader& operator=(const PythonReader&) = delete;
  ~PythonReader() override {
    try {
      host_.run([&] { reader_.attribute("close")(); });
    } catch (const std::exception& error) {
      log(LogLevel::warning, std::string{"closing a reader failed: "} + error.what());
    }
  }

  ReadStatus read(SourceOutput<Dynamic>& out) override {
    return host_.run([&] {
      const nb::object got = reader_.attribute("read")(out.limit());
      const Attributes given{got};
      const auto times = given.get<std::map<std::size_t, Millis>>("times");
      std::size_t index = 0;
      for (const nb::handle record : got.attr("records")) {
        const auto time = times.find(index++);
        out.emit(host_.pack(record), timestamp(time != times.end() ? time->second : min_time));
      }
      for (const auto& bad : given.get<std::vector<std::vector<std::string>>>("rejected"))
        out.reject({bad[0], bad[1], bad[2]});
      if (const auto delay = given.get<std::optional<Duration>>("retry_after")) out.retry_after(*delay);
      return given.get<ReadStatus>("status");
    });
  }

  std::string position() const override {
    return host_.run([&] { return nb::cast<std::string>(reader_.attribute("position")()); });
  }
  void committed(std::string_view position) override {
    host_.run([&] { reader_.attribute("committed")(position); });
  }
  bool wait(Duration longest) override {
    return host_.run([&] { return nb::cast<bool>(reader_.attribute("wait")(longest.count())); });
  }

private:
  Host host_;
  Object reader_;
};

class PythonSource final : public Source<Dynamic> {
public:
  PythonSource(Host host, nb::handle adapter) : host_{std::move(host)}, adapter_{adapter} {
    Attributes{adapter}
        .read("replayable", traits_.replayable)
        .read("timestamps", traits_.timestamps)
        .read("discovery", traits_.discovery);
  }

  Traits traits() const override { return traits_; }

  std::vector<std::string> splits(const SplitRequest& request) override {
    const std::vector<std::string> known{request.known.begin(), request.known.end()};
    return host_.run(
        [&] { return nb::cast<std::vector<std::string>>(adapter_.attribute("splits")(request.parallelism, known)); });
  }

  void start(InstanceContext& context) override {
    host_.run([&] {
      link_ = std::make_shared<InstanceLink>(host_, context);
      adapter_ = Object{adapter_.attribute("started")(link_->object())};
    });
  }

  std::unique_ptr<SplitReader<Dynamic>> open(const std::string& split, const std::string& position) override {
    return host_.run(
        [&] { return std::make_unique<PythonReader>(host_, adapter_.attribute("open")(split, position)); });
  }

private:
  Host host_;
  /// From `start` on, this instance's own.
  Object adapter_;
  Traits traits_;
  std::shared_ptr<InstanceLink> link_;
};

}  // namespace

SourceOfRecords own_source(const Host& host, nb::handle adapter) {
  return {BuiltInSource::of(PythonSource{host, adapter}), record_type<Dynamic>(), own_record_at};
}

}  // namespace weir::detail::python
