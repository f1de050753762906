#pragma once

#include "query/src/operators/operators.hpp"
#include "work.hpp"

// What tells one step from another: within a statement, and from one run of a script to the next.
//
// Checkpoints hold the names and owners, so their wording never changes.
namespace weir::detail::query {

/// Whether two steps make the same rows of the same inputs.
bool same_step(const Relation& a, const Relation& b);
/// The same for all steps below them too.
bool same_plan(const Relation& a, const Relation& b);

/// For a step's name: its kind and its keys, and nothing that a changed filter changes.
std::string meaning_of(const Relation& relation);
/// All else that must stay the same for its saved state to fit.
std::vector<std::string> owner_of_state(const StepSetup& setup);
/// Tells it from the step with the same meaning in another statement.
std::string origin_of(const Work& work, const std::string& meaning);

/// `declared` is false for a table that had no DDL.
std::string caption_of_source(const Relation& scan, bool declared);

}  // namespace weir::detail::query
