// Matches Lua 5.1's patterns. Lua's own matcher cannot be interrupted, and can take for ever or
// overflow the C stack. This one polls the supervisor, and limits its depth.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

struct lua_State;

namespace mayfly::lua {

class Matcher {
 public:
  // As in Lua, the pattern ends at a zero byte, and a fault in it is raised only once reached.
  Matcher(lua_State* lua, std::string_view subject, std::string_view pattern);

  // What matches from exactly that offset. A `^` means nothing special here.
  std::optional<std::string_view> match_at(std::size_t start);
  // Counts work towards the next poll.
  void spend(std::size_t steps);

  // The rest are about the last match.

  int capture_count() const { return count_; }
  // If the pattern has no captures, the whole match counts as number 0.
  void push_capture(int index) const;
  // Pushes them all, and gives their number.
  int push_captures() const;

 private:
  using End = std::optional<std::size_t>;  // Where in the subject a match ends.

  struct Capture {
    std::size_t start;
    End end;  // Nothing while it is open.
    bool is_position;
  };

  End match(std::size_t at, std::string_view rest, int depth);
  End open_capture(std::size_t at, std::string_view rest, int depth);
  End close_capture(std::size_t at, std::string_view rest, int depth);
  End longest(std::size_t at, std::string_view item, std::string_view rest, int depth);
  End shortest(std::size_t at, std::string_view item, std::string_view rest, int depth);

  // These take their part of the pattern from `rest`.
  End balanced(std::size_t at, std::string_view& rest);
  End frontier(std::size_t at, std::string_view& rest);
  End back_reference(std::size_t at, std::string_view& rest);
  // What stands for one byte: itself, a dot, a class or a set.
  std::string_view take_item(std::string_view& rest);

  bool accepts(std::string_view item, std::size_t at);

  lua_State* lua_;
  std::string_view subject_;
  std::string_view pattern_;
  std::string_view matched_;
  std::array<Capture, 32> captures_;
  int count_ = 0;
  std::size_t steps_ = 0;  // Since the last poll.
};

}  // namespace mayfly::lua
