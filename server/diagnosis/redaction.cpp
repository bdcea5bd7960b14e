#include "server/diagnosis/redaction.h"

#include "common/numbers.h"
#include "common/settings/setting.h"
#include "common/text.h"

namespace mayfly {
namespace {

bool harmless_in_hello(Args args, std::size_t i) {
  if (i == 1) return parse_integer(args[i]).has_value();
  std::size_t option = 2;
  while (option < i) {
    if (equals_ignoring_case(args[option], "auth")) {
      option += 3;
    } else if (equals_ignoring_case(args[option], "setname")) {
      if (option + 1 == i) return true;
      option += 2;
    } else {
      return false;
    }
  }
  return option == i &&
         (equals_ignoring_case(args[i], "auth") || equals_ignoring_case(args[i], "setname"));
}

bool harmless_in_config_set(Args args, std::size_t i, const SettingTable& settings) {
  const Setting* setting = settings.find(args[i - i % 2]);
  return setting != nullptr && (i % 2 == 0 || !setting->secret);
}

}  // namespace

std::vector<std::string_view> redacted(const Command& command, Args args,
                                       const SettingTable& settings) {
  std::vector<std::string_view> shown{args.begin(), args.end()};
  if (!command.has(kSecret)) return shown;
  const std::size_t name_words = command.name.find('|') == std::string_view::npos ? 1 : 2;
  for (std::size_t i = name_words; i < args.size(); ++i) {
    if (command.shown == ShownArgs::hello_options && harmless_in_hello(args, i)) continue;
    if (command.shown == ShownArgs::public_settings && harmless_in_config_set(args, i, settings))
      continue;
    shown[i] = "(redacted)";
  }
  return shown;
}

}  // namespace mayfly
