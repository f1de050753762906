#pragma once

// All that a job needs. Tests add <weir/harness.hpp>, and each connector has a header of its own.

#include "weir/core/json.hpp"
#include "weir/core/log.hpp"
#include "weir/files/file_sink.hpp"
#include "weir/files/file_source.hpp"
#include "weir/libruntime/command_line.hpp"
#include "weir/libruntime/io_context.hpp"
#include "weir/libruntime/job.hpp"
#include "weir/libruntime/running_job.hpp"
#include "weir/operators/sequence_source.hpp"
