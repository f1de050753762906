// All that a job needs. Tests add <weir/harness.hpp>, and each connector but the files has a header of its own.
#pragma once

#include "weir/error.hpp"
#include "weir/files.hpp"
#include "weir/job.hpp"
#include "weir/run.hpp"
#include "weir/text_format.hpp"
