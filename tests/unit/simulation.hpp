#pragma once

#include "support.hpp"
#include "testing/src/simulation.hpp"

using weir::detail::Simulation;
