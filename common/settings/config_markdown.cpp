// Writes the reference page of the settings.
#include <fmt/core.h>

#include <algorithm>

#include "common/settings/bindings.h"
#include "common/settings/config.h"
#include "common/settings/foreign.h"
#include "common/text.h"

namespace mayfly {
namespace {

constexpr std::string_view kIntroduction = R"(# Configuration

<!-- Generated from the rows in common/settings/. Edit those, not this page. -->

```sh
mayfly-server mayfly.conf --port 6380 --maxmemory 4gb --save ""
```

The file is optional and has the syntax of `redis.conf`: one setting a line, with `#` starting a
line of comment. Flags come after it, and later values win, except that repeated `save` lines add
up. Sizes may end in `k`, `m` or `g` (powers of 1000) or `kb`, `mb` or `gb` (powers of 1024).

A flag may be `--name value...`, `--name=value`, or one argument that reads like a line of the file,
such as `'--save ""'`. A `-` as the first or last argument reads more lines from standard input,
between the file and the flags. Every setting that is wrong is reported at once.

`include PATH` reads other files at that point. The path may be a glob, and a relative one starts
from the working directory. A file may have 4 MB, and includes may go 16 deep.

`user NAME RULE...` defines a user, with the rules of `ACL SETUSER`; see
[operations](operations.md#security). `rename-command NAME NEW-NAME` gives a command another name,
or with `""` [takes it away](operations.md#renamed-commands).

`CONFIG GET` shows settings, `CONFIG SET` changes any that is not marked *at start*, and
`CONFIG REWRITE` writes the changes to the file.
)";

std::string table_row(const Setting& row) {
  const auto value = row.value.get();
  return fmt::format("| `{}`{} | `{}` | {}{} | {} |\n", row.name,
                     row.alias.empty() ? "" : fmt::format(", `{}`", row.alias),
                     value.empty() ? quote_word(value) : value, row.value.accepts,
                     row.change == Change::any_time ? "" : "; *at start*", row.summary);
}

std::string names_in(const SettingTable& table, std::string_view area) {
  std::vector<std::string> names;
  for (const Setting& row : table.rows()) {
    if (row.area == area) names.push_back(fmt::format("`{}`", row.name));
  }
  std::ranges::sort(names);
  return setting::joined(names, ", ");
}

}  // namespace

std::string settings_markdown() {
  Config defaults;
  const SettingTable table = table_of(defaults);
  std::string page{kIntroduction};
  std::string_view area;
  for (const Setting& row : table.rows()) {
    if (row.area == kIgnoredArea || row.area == kRefusedArea) continue;
    if (std::exchange(area, row.area) != row.area) {
      page += fmt::format(
          "\n## {}\n\n| Setting | Default | Values | Meaning |\n| --- | --- | --- | --- |\n", area);
    }
    page += table_row(row);
  }
  return page + fmt::format(
                    "\n## Other settings of Redis and Valkey\n\n"
                    "These have no effect. They are accepted, shown by `CONFIG GET`, and listed in "
                    "one notice at start:\n\n{}.\n\n"
                    "Ignoring these would be unsafe, so any value but Redis's default is an "
                    "error:\n\n{}.\n",
                    names_in(table, kIgnoredArea), names_in(table, kRefusedArea));
}

}  // namespace mayfly
