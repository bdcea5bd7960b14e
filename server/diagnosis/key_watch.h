// Surveys the keys and samples their use, but only while someone keeps asking for the results.
#pragma once

#include <optional>
#include <vector>

#include "server/diagnosis/hot_keys.h"
#include "server/diagnosis/survey.h"

namespace mayfly {

class KeyWatch {
 public:
  struct Findings {
    SurveyReport survey;  // The last whole one, or else as much as there is of the first.
    std::vector<HotKeys::Key> hottest;
  };

  explicit KeyWatch(Keyspace& keyspace) : keyspace_{keyspace} {}

  // Starts the work, or keeps it going for another ten seconds.
  Findings look();
  // Null while nobody looks.
  HotKeys* hot_keys() { return hot_keys_ ? &*hot_keys_ : nullptr; }

  // As Part::advance.
  SteadyTime advance(SteadyTime now);

 private:
  Keyspace& keyspace_;
  std::optional<HotKeys> hot_keys_;
  std::optional<Survey> survey_;
  std::optional<SurveyReport> report_;
  SteadyTime wanted_until_{};
  SteadyTime survey_began_{};
  SteadyTime next_slice_{};
};

}  // namespace mayfly
