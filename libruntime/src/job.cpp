#include "weir/job.hpp"

#include "actors/src/graph.hpp"
#include "core/src/log.hpp"

namespace weir {

Job::Job(std::string name) : graph_{std::make_shared<detail::Graph>(detail::Graph{std::move(name)})} {
  detail::name_job_in_log(graph_->name);
}

const std::string& Job::name() const { return graph_->name; }

}  // namespace weir
