// What INFO says of scripts and functions.
#pragma once

#include "common/part.h"

namespace mayfly {

class Scripts;

class ScriptsReport final : public Part {
 public:
  explicit ScriptsReport(Scripts& scripts) : Part{Phase::reports}, scripts_{scripts} {}

  void report(Info& info) override;
  void reset_counters() override;

 private:
  Scripts& scripts_;
};

}  // namespace mayfly
