#include "server/diagnosis/scripts_report.h"

#include "commands/scripting/scripts.h"
#include "common/info.h"

namespace mayfly {

void ScriptsReport::report(Info& info) {
  const Scripts::Figures figures = scripts_.figures();
  auto memory = info.section(Section::memory);
  memory.bytes("used_memory_lua", figures.scripts_memory);
  memory.gauge("used_memory_vm_eval", figures.scripts_memory);
  memory.gauge("used_memory_vm_functions", figures.functions_memory);
  memory.bytes("used_memory_vm_total", figures.scripts_memory + figures.functions_memory);
  memory.gauge("number_of_cached_scripts", figures.scripts);
  memory.gauge("number_of_functions", figures.functions);
  memory.gauge("number_of_libraries", figures.libraries);
  info.section(Section::stats).counter("evicted_scripts", figures.evicted_scripts);
}

void ScriptsReport::reset_counters() { scripts_.reset_counters(); }

}  // namespace mayfly
