#include "weir/detail/built_in.hpp"

namespace weir::detail {

BuiltInSource::BuiltInSource(std::unique_ptr<AnySource> held, Copy copy) : held_{std::move(held)}, copy_{copy} {}

BuiltInSource::BuiltInSource(const BuiltInSource& other) : BuiltInSource{other.copy_(*other.held_), other.copy_} {}

BuiltInSource& BuiltInSource::operator=(const BuiltInSource& other) {
  if (this == &other) return *this;
  held_ = other.copy_(*other.held_);
  copy_ = other.copy_;
  return *this;
}

BuiltInSource::~BuiltInSource() = default;

SourceTraits BuiltInSource::traits() const { return held_->traits(); }

std::vector<std::string> BuiltInSource::splits(const SplitRequest& request) { return held_->splits(request); }

void BuiltInSource::start(InstanceContext& context) { held_->start(context); }

std::unique_ptr<AnyReader> BuiltInSource::open_reader(const std::string& split, const std::string& position) {
  return held_->open_reader(split, position);
}

BuiltInSink::BuiltInSink(std::function<Factory(const RecordType& type)> for_type) : for_type_{std::move(for_type)} {}
BuiltInSink::BuiltInSink(const BuiltInSink& other) = default;
BuiltInSink& BuiltInSink::operator=(const BuiltInSink& other) = default;
BuiltInSink::~BuiltInSink() = default;

BuiltInSink::Factory BuiltInSink::for_type(const RecordType& type) const { return for_type_(type); }

}  // namespace weir::detail
