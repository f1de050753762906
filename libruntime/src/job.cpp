#include "weir/job.hpp"

#include "actors/src/graph.hpp"

namespace weir {

Job::Job(std::string name) : graph_{std::make_shared<detail::Graph>(detail::Graph{std::move(name)})} {}

const std::string& Job::name() const { return graph_->name; }

}  // namespace weir
