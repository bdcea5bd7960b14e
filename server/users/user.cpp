#include "server/users/user.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "common/text.h"

namespace mayfly {
namespace {

constexpr std::size_t kHashSize = std::size_t{2} * SHA256_DIGEST_LENGTH;
// Adding to one of these lists searches it.
constexpr std::size_t kLongestList = 4096;

std::string without_secrets(std::string_view rule) {
  const auto secret = rule.find_first_of("><#!");
  return secret == rule.npos ? std::string{rule} : fmt::format("{}...", rule.substr(0, secret + 1));
}

Status check_length(std::size_t size) {
  if (size <= kLongestList) return {};
  return Error{fmt::format("A user may have {0} passwords and {0} selectors, each of {0} rules",
                           kLongestList)};
}

}  // namespace

std::string password_hash(std::string_view password) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(password.data()), password.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::vector<std::string_view> split_at_spaces(std::string_view line) {
  constexpr std::string_view kSpaces = " \t\r\n";
  std::vector<std::string_view> words;
  for (std::size_t end = 0, start = 0;
       (start = line.find_first_not_of(kSpaces, end)) != line.npos;) {
    end = line.find_first_of(kSpaces, start);
    words.push_back(line.substr(start, end - start));
  }
  return words;
}

User::User(std::string name, bool all_channels)
    : name_{std::move(name)}, selectors_{Selector{all_channels}} {}

std::optional<RuleError> User::apply(Args rules, bool all_channels) {
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const std::size_t first = i;
    std::string rule{rules[i]};
    while (rule.starts_with('(') && !rule.ends_with(')')) {
      if (++i == rules.size()) return RuleError{first, without_secrets(rules[first]), {}};
      rule.append(" ").append(rules[i]);
    }
    Status status = apply_one(rule, all_channels);
    if (status) {
      status = check_length(std::max({hashes_.size(), selectors_.size(), selectors_[0].size()}));
    }
    if (!status) return RuleError{first, without_secrets(rule), status.error().message};
  }
  return std::nullopt;
}

Status User::apply_one(std::string_view rule, bool all_channels) {
  const auto is = [rule](std::string_view word) { return equals_ignoring_case(rule, word); };
  if (rule.empty()) return {};
  if (rule.find_first_of("><#!") == 0) return change_passwords(rule);
  if (rule.starts_with('(')) return add_selector(rule.substr(1, rule.size() - 2), all_channels);
  if (is("on") || is("off")) {
    enabled_ = is("on");
  } else if (is("nopass") || is("resetpass")) {
    no_password_ = is("nopass");
    hashes_.clear();
  } else if (is("sanitize-payload") || is("skip-sanitize-payload")) {
    sanitizes_ = is("sanitize-payload");
  } else if (is("clearselectors")) {
    selectors_.erase(selectors_.begin() + 1, selectors_.end());
  } else if (is("reset")) {
    *this = User{name_, all_channels};
  } else {
    return selectors_.front().apply(rule);
  }
  return {};
}

Status User::change_passwords(std::string_view rule) {
  const bool is_plain = rule.starts_with('>') || rule.starts_with('<');
  const std::string hash = is_plain ? password_hash(rule.substr(1)) : std::string{rule.substr(1)};
  if (hash.size() != kHashSize || hash.find_first_not_of("0123456789abcdef") != hash.npos) {
    return Error{
        "The password hash must be exactly 64 characters and contain only lowercase hexadecimal "
        "characters"};
  }
  if (rule.starts_with('>') || rule.starts_with('#')) {
    if (std::ranges::count(hashes_, hash) == 0) hashes_.push_back(hash);
    no_password_ = false;
  } else if (std::erase(hashes_, hash) == 0) {
    return Error{"The password you are trying to remove from the user does not exist"};
  }
  return {};
}

Status User::add_selector(std::string_view rules, bool all_channels) {
  Selector selector{all_channels};
  for (const auto rule : split_at_spaces(rules)) {
    // Read back from a file, such a rule would end the selector.
    if (rule.ends_with(')')) return Error{std::string{kBadRule}};
    if (Status applied = selector.apply(rule); !applied) return applied;
    if (Status fits = check_length(selector.size()); !fits) return fits;
  }
  selectors_.push_back(std::move(selector));
  return {};
}

bool User::accepts(std::string_view hash) const {
  bool matches = no_password_;
  for (const std::string& own : hashes_) {
    matches |= CRYPTO_memcmp(own.data(), hash.data(), kHashSize) == 0;
  }
  return matches && enabled_;
}

std::optional<Denial> User::check(const Command& command, Args args,
                                  std::optional<DbIndex> db) const {
  const auto progress = [](const Denial& one) { return std::tie(one.reason, one.position); };
  std::optional<Denial> furthest;
  for (const Selector& selector : selectors_) {
    const auto denial = selector.check(command, args, db);
    if (!denial) return std::nullopt;
    if (!furthest || progress(*denial) > progress(*furthest)) furthest = denial;
  }
  return furthest;
}

bool User::allows_channel(ChannelKind kind, std::string_view channel) const {
  return std::ranges::any_of(
      selectors_, [&](const Selector& selector) { return selector.allows_channel(kind, channel); });
}

std::vector<std::string_view> User::flags() const {
  std::vector<std::string_view> words{enabled_ ? "on" : "off"};
  if (no_password_) words.emplace_back("nopass");
  words.emplace_back(sanitizes_ ? "sanitize-payload" : "skip-sanitize-payload");
  return words;
}

std::string User::line() const {
  std::string text = fmt::format("user {} {}", name_, fmt::join(flags(), " "));
  for (const std::string& hash : hashes_) text += " #" + hash;
  text += ' ' + selectors_.front().text();
  for (const Selector& selector : selectors().subspan(1)) text += " (" + selector.text() + ')';
  return text;
}

}  // namespace mayfly
