#pragma once

// All that a job needs. Tests add <weir/harness.hpp>, and each connector has a header of its own.

#include "weir/detail/sequence_source.hpp"
#include "weir/error.hpp"
#include "weir/files.hpp"
#include "weir/job.hpp"
#include "weir/run.hpp"
#include "weir/text_format.hpp"
