// Something kept for a few keys, such as who watches them, beside the keyspace.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/replication_state.h"
#include "common/string_map.h"

namespace mayfly {

// Look-ups cost almost nothing while it is empty.
template <typename Value>
class KeyMap {
 public:
  Value* find(DbIndex db, std::string_view key) {
    const auto keys = databases_.find(db);
    if (keys == databases_.end()) return nullptr;
    const auto found = keys->second.find(key);
    return found == keys->second.end() ? nullptr : &found->second;
  }

  Value& find_or_add(DbIndex db, const std::string& key) { return databases_[db][key]; }

  void erase(DbIndex db, const std::string& key) {
    databases_[db].erase(key);
    if (databases_[db].empty()) databases_.erase(db);
  }

  template <typename Visit>
  void for_each(DbIndex db, Visit&& visit) {
    const auto keys = databases_.find(db);
    if (keys == databases_.end()) return;
    for (auto& [key, value] : keys->second) visit(key, value);
  }

  std::size_t size() const {
    std::size_t keys = 0;
    for (const auto& database : databases_) keys += database.second.size();
    return keys;
  }

 private:
  std::map<DbIndex, StringMap<Value>> databases_;
};

}  // namespace mayfly
