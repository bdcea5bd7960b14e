// Which clients have read which keys. It is made of trees, so that growing never stalls the node.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/deadline.h"
#include "common/function_ref.h"

namespace mayfly {

class TrackedKeys {
 public:
  struct Taken {
    std::string key;
    std::vector<std::uint64_t> readers;
  };

  // `still_tracks` lets it drop the readers that have gone since.
  void add(std::string_view key, std::uint64_t reader, Deadline deadline,
           FunctionRef<bool(std::uint64_t)> still_tracks);

  // Each forgets a key. The last two need one to exist.
  std::optional<Taken> take(std::string_view key);
  Taken take_oldest() { return *take(*by_age_.front()); }
  Taken take_soonest() { return *take(*by_deadline_.begin()->second); }

  Deadline first_deadline() const {
    return by_deadline_.empty() ? Deadline{} : by_deadline_.begin()->first;
  }
  std::size_t size() const { return keys_.size(); }
  // The size, with a long name counted as several keys, so that a limit on it bounds memory.
  std::size_t weight() const { return weight_; }
  std::size_t readers() const { return readers_; }

 private:
  using ByAge = std::list<const std::string*>;  // The one read longest ago first.
  using ByDeadline = std::multimap<Deadline, const std::string*>;

  struct Key {
    std::vector<std::uint64_t> readers;  // In order.
    ByAge::iterator age;
    std::optional<ByDeadline::iterator> deadline;
  };

  std::map<std::string, Key, std::less<>> keys_;
  ByAge by_age_;
  ByDeadline by_deadline_;
  std::size_t weight_ = 0;
  std::size_t readers_ = 0;
};

}  // namespace mayfly
