#include "commands/renamed_request.h"

#include "commands/call.h"
#include "commands/command_table.h"
#include "common/settings/settings.h"
#include "common/text.h"

namespace mayfly {

std::optional<std::string_view> own_name(std::span<const CommandRename> renames,
                                         std::string_view name) {
  for (auto rename = renames.rbegin(); rename != renames.rend(); ++rename) {
    if (!name.empty() && equals_ignoring_case(name, rename->to)) {
      name = rename->from;
    } else if (equals_ignoring_case(name, rename->from)) {
      return std::nullopt;
    }
  }
  return name;
}

RenamedRequest::RenamedRequest(const Services& services, Args args)
    : table_{services.table}, args_{args} {
  const auto name = own_name(services.settings.access.renames, args[0]);
  hidden_ = !name;
  if (hidden_ || name->data() == args[0].data()) return;
  renamed_.assign(args.begin(), args.end());
  renamed_[0] = *name;
  args_ = renamed_;
}

const Command* RenamedRequest::resolve() const { return hidden_ ? nullptr : table_.resolve(args_); }

const Command* RenamedRequest::named() const { return hidden_ ? nullptr : table_.find(args_[0]); }

std::string RenamedRequest::explain_unresolved() const {
  return hidden_ ? unknown_command(args_) : table_.explain_unresolved(args_);
}

}  // namespace mayfly
