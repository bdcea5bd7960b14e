// Gathers samples, in any order, and writes them in Prometheus's text format.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace mayfly {

class Exposition {
 public:
  enum class Type : std::uint8_t { gauge, counter, histogram };
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  struct Family {
    std::string_view name;  // Without "mayfly_".
    Type type;
    std::string_view help;
  };

  // `suffix` is a histogram's: _bucket, _sum or _count.
  void add(const Family& family, double value, Labels labels = {}, std::string_view suffix = {});
  std::string text() const;

 private:
  std::map<std::string, std::string> families_;
};

}  // namespace mayfly
