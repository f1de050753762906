#pragma once

#include "io/src/file_system.hpp"
#include "snapshot.hpp"

// What release 1.0's checkpoints do not say for themselves.
namespace weir::detail {

/// The fields of its manifests.
std::string format_1_manifest_shape();

/// Works out what each sink's prepared transactions belong to, from their bytes. Those of a folder are left out if
/// their drafts are gone, as there is then nothing to commit.
void find_owners_in_format_1(Manifest& manifest, FileSystem& files);

}  // namespace weir::detail
