// A journal that is opened when it is first needed, so that a node without an AOF makes no folder.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "persistence/aof/journal.h"

namespace mayfly {

// For the AOF's worker only.
class LazyJournal {
 public:
  using MakeStore = std::function<std::shared_ptr<JournalStore>()>;

  explicit LazyJournal(MakeStore make_store) : make_store_{std::move(make_store)} {}

  // After an error, the next call tries again.
  Status open() {
    if (journal_) return {};
    auto opened = Journal::open(make_store_());
    if (!opened) return opened.error();
    journal_ = std::move(*opened);
    journal_->defer_removals();
    return {};
  }

  // Once it is open.
  Journal* operator->() { return journal_.get(); }

 private:
  MakeStore make_store_;
  std::unique_ptr<Journal> journal_;
};

}  // namespace mayfly
