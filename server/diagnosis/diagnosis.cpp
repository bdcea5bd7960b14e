#include "server/diagnosis/diagnosis.h"

namespace mayfly {

std::unique_ptr<Part> make_diagnosis(Node& /*node*/) { return std::make_unique<Part>(); }

void add_diagnosis_commands(CommandTable& /*table*/) {}

}  // namespace mayfly
