#include "prometheus.hpp"

#include <fmt/format.h>

#include <cmath>

#include "weir/error.hpp"
#include "weir/text_format.hpp"

namespace weir::detail {
namespace {

/// JSON's escapes are Prometheus's too, once control characters are spelled out, but for its \ufffd.
std::string label(std::string_view name, std::string_view value) {
  std::string quoted;
  write_json_string(quoted, printable(value));
  return fmt::format(",{}={}", name, to_json(from_json<std::string>(quoted)));
}

double seconds(Duration span) { return static_cast<double>(span.count()) / 1000; }
double seconds(Timestamp time) { return seconds(time.time_since_epoch()); }

/// Gathers samples by family, as the format wants them.
class Exposition {
public:
  void counter(std::string_view name, std::string_view help, const std::string& labels, auto value) {
    sample(family(name, "counter", help), name, "", labels, static_cast<double>(value));
  }
  void gauge(std::string_view name, std::string_view help, const std::string& labels, auto value) {
    sample(family(name, "gauge", help), name, "", labels, static_cast<double>(value));
  }

  /// The bounds are edges of the histogram's own buckets, four times apart, so the counts are exact.
  void histogram(std::string_view name, std::string_view help, const std::string& labels, const Histogram& values,
                 double per_unit) {
    auto& out = family(name, "histogram", help);
    std::uint64_t count = 0;
    std::size_t bucket = 0;
    for (std::int64_t edge = 1; edge <= (std::int64_t{1} << 30); edge *= 4) {
      for (; bucket < values.buckets.size() && Histogram::upper_bound(bucket) < edge; ++bucket)
        count += values.buckets[bucket];
      sample(out, name, "_bucket", fmt::format("{},le=\"{}\"", labels, static_cast<double>(edge - 1) / per_unit),
             static_cast<double>(count));
    }
    sample(out, name, "_bucket", labels + ",le=\"+Inf\"", static_cast<double>(values.count));
    sample(out, name, "_sum", labels, values.sum / per_unit);
    sample(out, name, "_count", labels, static_cast<double>(values.count));
  }

  std::string text() const {
    std::string all;
    for (const auto& [name, lines] : families_) all += lines;
    return all;
  }

private:
  std::string& family(std::string_view name, std::string_view type, std::string_view help) {
    auto& lines = families_[name];
    if (lines.empty()) lines = fmt::format("# HELP weir_{0} {1}\n# TYPE weir_{0} {2}\n", name, help, type);
    return lines;
  }

  static void sample(std::string& out, std::string_view name, std::string_view suffix, std::string_view labels,
                     double value) {
    // Prometheus refuses the whole scrape for "-nan", which is what 0.0 / 0.0 prints as.
    if (std::isnan(value)) value = std::abs(value);
    fmt::format_to(std::back_inserter(out), "weir_{}{}{{{}}} {}\n", name, suffix, labels.substr(1), value);
  }

  std::map<std::string_view, std::string> families_;
};

void add_records(Exposition& out, const std::string& labels, const ActorMetrics& actor) {
  const auto& records = actor.records;
  out.counter("records_in_total", "Records taken in or, by a source, read.", labels, records.in);
  out.counter("records_out_total", "Records emitted or, by a sink, written.", labels, records.out);
  out.counter("records_filtered_total", "Records that a function chose to drop.", labels, records.filtered);
  out.counter("records_late_total", "Records too late for all their windows.", labels, records.late);
  out.counter("records_partly_late_total", "Records too late for some of their windows.", labels, records.partly_late);
  out.counter("records_no_window_total", "Records that fell between windows.", labels, records.no_window);
  out.counter("records_rejected_total", "Records that a source could not use.", labels, records.rejected);
  out.counter("overlapping_sessions_total", "Sessions opened where a forgotten one may lie.", labels,
              records.overlapping_sessions);
  out.counter("batches_in_total", "Batches received.", labels, actor.batches_in);
  out.counter("batches_out_total", "Batches sent.", labels, actor.batches_out);
}

void add_time(Exposition& out, const std::string& labels, const OperatorMetrics& op, const ActorMetrics& actor,
              Timestamp now) {
  if (actor.watermark) {
    out.gauge("watermark_timestamp_seconds", "The actor's watermark.", labels, seconds(*actor.watermark));
    out.gauge("watermark_lag_seconds", "How far the watermark is behind the clock.", labels,
              seconds(now) - seconds(*actor.watermark));
    out.histogram("watermark_lag_observed_seconds", "The watermark's lag, sampled while the actor works.", labels,
                  actor.watermark_lag, 1000);
  }
  if (!op.uses_watermarks) return;
  if (actor.next_firing)
    out.gauge("next_firing_timestamp_seconds", "The watermark that the next window or timer needs.", labels,
              seconds(*actor.next_firing));
  out.gauge("open_windows", "Entries of open windows in memory.", labels, actor.open_windows);
  out.gauge("timers", "Timers in memory.", labels, actor.timers);
  out.histogram("lateness_seconds", "How much more disorder each late record needed.", labels, actor.lateness, 1000);
  out.histogram("firing_delay_seconds", "From a window's end to its firing, on the clock.", labels, actor.firing_delay,
                1000);
}

void add_channels(Exposition& out, const std::string& labels, const ActorMetrics& actor) {
  out.gauge("mailbox_depth", "Batches waiting in the mailbox.", labels, actor.mailbox_depth);
  out.gauge("mailbox_bound", "The credits of all input channels together.", labels, actor.mailbox_bound);
  // Per peer operator and not per channel, whose number is the square of the parallelism.
  for (const auto& [direction, channels] : {std::pair{"in", &actor.inputs}, std::pair{"out", &actor.outputs}}) {
    std::map<std::string, ChannelMetrics> peers;
    for (const auto& channel : *channels) {
      auto [peer, first] = peers.try_emplace(channel.peer, channel);
      if (first) continue;
      peer->second.credits += channel.credits;
      peer->second.credits_used += channel.credits_used;
      peer->second.watermark = std::min(peer->second.watermark, channel.watermark);
    }
    for (const auto& [name, peer] : peers) {
      const auto of_peer = labels + label("peer", name);
      out.gauge("credits_in_use", "Credits spent and not yet returned.", of_peer + label("direction", direction),
                peer.credits_used);
      out.gauge("credits", "Credits in all.", of_peer + label("direction", direction), peer.credits);
      if (channels == &actor.inputs && peer.watermark)
        out.gauge("input_watermark_timestamp_seconds", "The watermark from one upstream operator.", of_peer,
                  seconds(*peer.watermark));
    }
  }
  for (const auto& split : actor.splits) {
    if (split.ended) continue;
    const auto of_split = labels + label("split", split.name);
    if (split.watermark)
      out.gauge("split_watermark_timestamp_seconds", "One split's watermark.", of_split, seconds(*split.watermark));
    if (split.backlog)
      out.gauge("split_backlog", "What is left to read, in the source's own unit.", of_split, *split.backlog);
    out.gauge("split_idle", "Whether the split counts as idle.", of_split, split.idle);
  }
}

void add_actor(Exposition& out, const std::string& labels, const ActorMetrics& actor) {
  out.counter("busy_seconds_total", "Time spent working.", labels, actor.busy_seconds);
  out.counter("idle_seconds_total", "Time spent waiting for input.", labels, actor.idle_seconds);
  out.counter("backpressured_seconds_total", "Time spent waiting for credits.", labels, actor.backpressured_seconds);
  out.counter("disk_seconds_total", "Time spent reading and spilling state.", labels, actor.disk_seconds);
  out.counter("alignment_seconds_total", "Time from a checkpoint's first barrier to the snapshot.", labels,
              actor.alignment_seconds);
  out.gauge("longest_snapshot_seconds", "The longest that handing state to a checkpoint has held the actor up.", labels,
            actor.longest_snapshot_seconds);
  out.gauge("state_memory_bytes", "Keyed state in memory.", labels, actor.state_memory_bytes);
  out.gauge("state_disk_bytes", "Keyed state in RocksDB's files.", labels, actor.state_disk_bytes);
  std::map<std::string, double> shares;
  for (const auto& hot : actor.hot_keys) shares[label("key", hot.key)] += hot.share;
  for (const auto& [key, share] : shares) {
    if (share >= 0.05)
      out.gauge("hot_key_ratio", "A key's share of the actor's recent records, from 5% up.", labels + key, share);
  }
  for (const auto& [name, value] : actor.counters)
    out.counter("user_total", "A user's counter.", labels + label("name", name), value);
  for (const auto& [name, value] : actor.gauges)
    out.gauge("user_value", "A user's gauge.", labels + label("name", name), value);
  for (const auto& [name, values] : actor.histograms)
    out.histogram("user_distribution", "A user's histogram.", labels + label("name", name), values, 1);
}

void add_job(Exposition& out, const std::string& labels, const JobMetrics& job) {
  out.gauge("uptime_seconds", "Time since the job was started.", labels, job.uptime_seconds);
  out.counter("restarts_total", "Restarts within this process.", labels, job.restarts);
  out.counter("checkpoints_completed_total", "Checkpoints and savepoints completed.", labels,
              job.checkpoints_completed);
  out.counter("checkpoints_failed_total", "Checkpoints and savepoints that failed.", labels, job.checkpoints_failed);
  const auto last = std::find_if(job.checkpoints.rbegin(), job.checkpoints.rend(), [](const auto& checkpoint) {
    return !checkpoint.in_progress && checkpoint.error.empty();
  });
  if (last == job.checkpoints.rend()) return;
  out.gauge("last_checkpoint_timestamp_seconds", "When the last complete checkpoint began.", labels,
            seconds(last->started));
  out.gauge("last_checkpoint_duration_seconds", "How long it took, commit included.", labels, seconds(last->duration));
  out.gauge("last_checkpoint_written_bytes", "What it wrote.", labels, last->written_bytes);
  out.gauge("last_checkpoint_size_bytes", "What a restore from it reads.", labels, last->total_bytes);
}

}  // namespace

std::string prometheus_text(const JobMetrics& job) {
  Exposition out;
  // Prometheus itself sets the labels "job" and "instance".
  const auto of_job = label("job_name", job.name);
  add_job(out, of_job, job);
  for (const auto& op : job.operators) {
    for (const auto& actor : op.actors) {
      const auto labels = of_job + label("operator", op.name) + label("actor", std::to_string(actor.instance));
      add_records(out, labels, actor);
      add_time(out, labels, op, actor, job.now);
      add_channels(out, labels, actor);
      add_actor(out, labels, actor);
    }
  }
  return out.text();
}

}  // namespace weir::detail
