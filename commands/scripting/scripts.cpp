#include "commands/scripting/scripts.h"

namespace mayfly {

void add_scripting_commands(CommandTable& /*table*/) {}

}  // namespace mayfly
