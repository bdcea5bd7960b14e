// A callable passed by reference, for visitors: no allocation, and no template in the callee.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace mayfly {

template <typename Signature>
class FunctionRef;

template <typename Return, typename... Args>
class FunctionRef<Return(Args...)> {
 public:
  template <typename Callable>
    requires std::is_invocable_r_v<Return, const Callable&, Args...>
  FunctionRef(const Callable& callable)
      : callable_{std::addressof(callable)}, call_{[](const void* target, Args... args) -> Return {
          return (*static_cast<const Callable*>(target))(std::forward<Args>(args)...);
        }} {}

  Return operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Return (*call_)(const void*, Args...);
};

}  // namespace mayfly
