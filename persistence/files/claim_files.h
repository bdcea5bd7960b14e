// Keeps apart the files of nodes that share a `dir`.
#pragma once

#include "common/settings/settings.h"
#include "persistence/files/local_folder.h"

namespace mayfly {

// Claims the names of the node's dump, AOF and ballot, or says which setting must differ.
//
// Redis's servers may share `appenddirname` if their `appendfilename`s differ, but mayfly's AOF is
// a whole folder. So that folder records the `appendfilename` of the first node to use it, and for
// any other node `appenddirname` is changed to a name made of both.
Status claim_files(LocalFolder& folder, Settings& settings);

}  // namespace mayfly
