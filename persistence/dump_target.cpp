#include "persistence/dump_target.h"

#include "persistence/archive.h"

namespace mayfly {

DumpTarget::~DumpTarget() {
  if (partial_) (void)folder_.remove(partial_name_of(name_));
}

Status DumpTarget::write(std::string_view bytes) {
  if (!partial_) {
    auto created = folder_.create(partial_name_of(name_));
    if (!created) return created.error();
    partial_ = std::move(*created);
  }
  return partial_->append(bytes);
}

Status DumpTarget::finish() {
  // The sync comes first, so that a power cut cannot leave the dump's name on a partial file.
  if (Status synced = partial_->sync(); !synced) return synced;
  Status installed = Archive{folder_, name_, keep_}.install(partial_name_of(name_), clock_.now());
  if (installed) partial_.reset();
  return installed;
}

}  // namespace mayfly
