#include "part_files.hpp"

#include <fmt/format.h>

#include <set>

#include "io/src/any_file_system.hpp"

namespace weir::detail {

PartFolder::PartFolder(std::string path, InstanceContext& context, std::string_view sink)
    : path_{std::move(path)},
      context_{context},
      files_{context.internals().files},
      prefix_{fmt::format("part-{}{:04x}-", context.run(), hash_bytes(sink) & 0xffff)} {
  if (is_remote(path_)) {
    // A server that has never answered is more likely a mistake than an outage, so this call gives up.
    if (context.start().epoch <= 1) files_->status(path_);
    files_ = any_file_system(std::bind_front(&InstanceContext::retry, &context));
  }
  files_->make_folder(path_);
}

std::string PartFolder::name_for(std::uint64_t checkpoint) const {
  return fmt::format("{}{:04}-{:08}-{:04}", prefix_, context_.start().epoch, checkpoint, context_.instance());
}

std::string PartFolder::next_draft(std::string_view suffix) {
  return fmt::format("{}/.{}{}", path_, name_for(drafts_++), suffix);
}

CheckpointId PartFolder::id_in(const std::string& name) const {
  char* rest = nullptr;
  const auto epoch = std::strtoull(name.c_str() + prefix_.size(), &rest, 10);
  return {epoch, *rest == '-' ? std::strtoull(rest + 1, nullptr, 10) : 0};
}

void PartFolder::remove_old_drafts(std::span<const PartFile> kept) const {
  const auto is_old = [&](const std::string& name) {
    return name.starts_with(prefix_) && id_in(name).epoch < context_.start().epoch;
  };
  std::set<std::string_view> spared;
  for (const PartFile& file : kept) spared.insert(file.draft);
  for (const auto& name : files_->list(path_)) {
    const std::string draft = path_ + '/' + name;
    if (name.starts_with('.') && is_old(name.substr(1)) && !spared.contains(draft)) files_->remove(draft);
  }
  files_->discard_uploads(path_, is_old);
}

void PartFolder::check_nothing_is_ahead() const {
  // A lake may have any number of partitions. The last by name are the likeliest to be the newest.
  std::size_t folders_left = 200;
  check_folder(path_, folders_left);
}

void PartFolder::check_folder(const std::string& folder, std::size_t& folders_left) const {
  const CheckpointId start = context_.start();
  const bool starts_afresh = context_.checkpoint_interval() && start.number == 0 && !context_.internals().state.saved();
  const std::vector<std::string> names = files_->list(folder);
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    const std::string path = folder + '/' + *name;
    if (starts_afresh && name->starts_with("part-") && !name->starts_with("part-" + context_.run())) {
      warn_once(printable(path_) +
                " holds the output of an earlier run, and this job starts afresh. If it reads the same input, its "
                "rows are there twice.");
    }
    if (name->starts_with(prefix_) && id_in(*name).number > start.number) refuse_newer_file(path);
    const bool is_partition = folders_left > 0 && name->find('=') != std::string::npos;
    if (is_partition && files_->status(path).kind == FileStatus::Kind::folder) check_folder(path, --folders_left);
  }
}

void PartFolder::report_lost(const std::string& draft) const {
  const std::string name = draft.substr(draft.rfind('/') + 2);
  if (name.starts_with(prefix_) && id_in(name).epoch + 1 == context_.start().epoch) {
    throw Error{
        draft_is_gone(draft) +
        ". Put it back. Otherwise its rows are lost, and a rerun goes on without them; to make them again, start "
        "from a savepoint or afresh."};
  }
  log(LogLevel::warning, printable(draft) + " is gone. Unless an earlier restart has committed it, its rows are lost.");
}

void PartFolder::refuse_newer_file(const std::string& file) const {
  throw Error{
      fmt::format("{} was committed after checkpoint {}, which the job would resume from, so its rows would be written "
                  "twice. Put the newer checkpoint back, or remove that output. To write them again all the same, pass "
                  "the checkpoint to --restore, with an empty --checkpoint-dir.",
                  printable(file), context_.start().number)};
}

std::string draft_is_gone(const std::string& draft) {
  return printable(draft) + " was deleted before it was committed. Leave the files that start with a dot to Weir";
}

}  // namespace weir::detail
