// What clients saw of one string that they only APPEND to and GET, and whether that is
// linearizable.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace mayfly {

// Each append adds a token of its own, so the final value is the one order that could explain the
// replies, and no search is needed.
class AppendHistory {
 public:
  using Id = std::size_t;

  // Call them in the order of true time. An append that never ends may or may not have happened.
  Id begin();
  static std::string token_of(Id id);
  void appended(Id id, std::size_t new_length);
  void refused(Id id) { operations_[id].refused = true; }
  void read(Id id, std::string value);

  // Gives the first thing that no single copy of the string would have done.
  std::optional<std::string> fault(const std::string& final_value) const;

 private:
  struct Operation {
    std::size_t known_length;  // The longest that any reply had shown when it began.
    bool refused = false;
    std::optional<std::size_t> new_length;
    std::optional<std::string> value;
  };

  std::vector<Operation> operations_;
  std::size_t known_length_ = 0;
};

}  // namespace mayfly
