// How a job is run: its parallelism, checkpoints, memory, page and nodes.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "weir/time.hpp"

namespace weir {

/// How a job is run. `weir::run` has a flag for each; docs/options.md lists them. None changes what a job computes,
/// though `repeatable` chooses among the results that it may have.
struct Options {
  /// Instances per operator, up to 1,024. Zero means one per thread.
  std::uint32_t parallelism = 0;
  /// Scheduler threads. Zero means one per available core.
  std::uint32_t threads = 0;
  std::uint32_t batch_size = 4096;
  /// Batches that may be on their way over one channel.
  std::uint32_t credits = 4;
  /// The most records a second that all sources read together. Zero means no limit.
  double rate = 0;

  /// Empty means no checkpoints.
  std::string checkpoint_dir;
  /// Also how often output is committed, with or without checkpoints.
  Duration checkpoint_interval{5000};
  Duration checkpoint_timeout{600'000};
  /// From the end of one checkpoint to the start of the next.
  Duration checkpoint_pause{0};
  std::uint32_t checkpoints_in_flight = 1;
  std::uint32_t checkpoints_kept = 1;
  /// A checkpoint that takes this long lets its barriers overtake the data.
  Duration unaligned_after{1000};

  /// A savepoint to start from, unless `checkpoint_dir` has a checkpoint that descends from it.
  std::string restore;
  /// Lets a restore discard state whose operator is gone.
  bool allow_dropped_state = false;
  /// How many restarts in a row, with no checkpoint between, a transient fault may cause.
  std::uint32_t max_restarts = 10;

  std::uint64_t state_memory = std::uint64_t{1} << 30;
  /// Where state spills. Empty means the system's folder for temporary files.
  std::string state_dir;

  /// HOST:PORT for the page, metrics and control. Empty means none; port 0 picks a free one.
  std::string http;
  /// What requests that change the job must present. Without it they are served on loopback only.
  std::string http_token;

  /// HOST:PORT at which this node coordinates others, and how many nodes, itself included, it waits for.
  std::string coordinator;
  std::uint32_t nodes = 1;
  /// Makes this node a worker of whichever of these coordinators answers.
  std::vector<std::string> join;
  /// Where other workers reach this one. Empty means the address that reaches the coordinator, and any port.
  std::string listen;
  /// Makes this coordinator a standby until etcd elects it. Several members have commas between them.
  std::string etcd;
  /// How long a node may be silent before it counts as lost.
  Duration failure_timeout{3000};
  /// PEM files for mutual TLS between nodes. Beyond loopback it is these or `insecure`.
  std::string tls_cert;
  std::string tls_key;
  std::string tls_ca;
  bool insecure = false;

  /// Called once a second, on a thread of Weir's, for each operator whose watermark is `lag_limit` behind the clock.
  std::function<void(const std::string& operator_name, Duration lag)> on_lag;
  Duration lag_limit{60'000};

  /// Caps the process's resident memory, in bytes. `state_memory` applies within it. Zero means the control group's
  /// limit, if there is one.
  std::uint64_t memory = 0;

  /// Commits the same rows on every run, whatever the speed, the parallelism and the crashes. See docs/repeatable.md.
  bool repeatable = false;

  /// Checks the job against what it would start from, prints what would become of each state, and changes nothing.
  bool dry_run = false;
  /// Reads sources that have no end only up to their present one.
  bool until_end = false;
  /// With that: stops there with a checkpoint and fires nothing more, so that a live run can follow.
  bool keep_open = false;
  /// Each is OPERATOR or OPERATOR/STATE. It is discarded once, however often the job is started with it.
  std::vector<std::string> drop_state{};
  /// Each is SPLIT=POSITION, and is applied once too.
  std::vector<std::string> seek{};
  /// A folder for the records on which a function of yours throws. Without it, the first fails the job.
  std::string failed_output{};

  /// The login to `etcd`, if it asks for one.
  std::string etcd_user{};
  std::string etcd_password{};
};

}  // namespace weir
