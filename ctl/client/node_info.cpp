#include "ctl/client/node_info.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/numbers.h"

namespace mayfly::ctl {

NodeInfo::NodeInfo(std::string_view reply) : NodeInfo{reply, '\n', ':'} {}

NodeInfo::NodeInfo(std::string_view text, char separator, char equals) {
  while (!text.empty()) {
    auto item = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(text.size(), item.size() + 1));
    if (item.ends_with('\r')) item.remove_suffix(1);
    const auto split = item.find(equals);
    if (split != item.npos) fields_.emplace(item.substr(0, split), item.substr(split + 1));
  }
}

std::string_view NodeInfo::text(std::string_view field) const {
  const auto found = fields_.find(field);
  return found == fields_.end() ? std::string_view{""} : found->second;
}

std::optional<std::int64_t> NodeInfo::integer(std::string_view field) const {
  return parse_integer(text(field));
}

std::optional<double> NodeInfo::real(std::string_view field) const {
  return parse_double(text(field));
}

NodeInfo NodeInfo::parts(std::string_view field) const { return {text(field), ',', '='}; }

std::vector<Address> NodeInfo::replicas() const {
  std::vector<Address> addresses;
  for (std::size_t i = 0;; ++i) {
    const NodeInfo replica = parts(fmt::format("slave{}", i));
    if (replica.fields().empty()) return addresses;
    const auto address =
        Address::parse(fmt::format("{}:{}", replica.text("ip"), replica.text("port")));
    if (address) addresses.push_back(*address);
  }
}

std::vector<std::string> NodeInfo::databases() const {
  std::vector<std::string> numbers;
  for (const auto& [name, value] : fields_) {
    if (name.starts_with("db") && parse_integer(name.substr(2))) numbers.push_back(name.substr(2));
  }
  return numbers;
}

std::int64_t NodeInfo::total(std::string_view part) const {
  std::int64_t sum = 0;
  for (const std::string& db : databases()) {
    sum += std::clamp<std::int64_t>(parts("db" + db).integer(part).value_or(0), 0, INT64_MAX - sum);
  }
  return sum;
}

}  // namespace mayfly::ctl
