// One callable made of several lambdas, for std::visit.
#pragma once

namespace mayfly {

template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace mayfly
