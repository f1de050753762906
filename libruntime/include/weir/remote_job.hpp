// Watching and controlling a job in another process.
#pragma once

#include "weir/run.hpp"

namespace weir {

/// A job in another process, reached at its `--http` address. Each call is one request, and throws Error if that fails.
class RemoteJob {
public:
  /// `token` is the job's `--http-token`, if it has one.
  explicit RemoteJob(std::string address, std::string token = {})
      : address_{std::move(address)}, token_{std::move(token)} {}

  /// As RunningJob's.
  JobMetrics metrics() const;
  Diagnosis diagnosis() const;

  /// Returns once the job has ended.
  void stop(StopMode mode = StopMode::keep_windows) const;
  /// As RunningJob's. The folder is on the job's machine.
  std::string savepoint(const std::string& folder) const;
  std::string stop_with_savepoint(const std::string& folder) const;

private:
  std::string call(const std::string& path, const std::string& body = {}) const;

  std::string address_;
  std::string token_;
};

}  // namespace weir
