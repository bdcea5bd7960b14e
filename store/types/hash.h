// The hash type: packed pairs while it is small, and a member table beyond. Each has a timed form,
// which the hash takes for good when a field first gets a deadline.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/random.h"
#include "store/types/value.h"

namespace mayfly {

// Fields that are due at `hide_before` are hidden: only `hidden` and `hidden_names` tell of them.
class Hash {
 public:
  static constexpr ValueType kType = ValueType::hash;
  // A later deadline is moved to this one, which is the latest that Redis accepts for a field.
  static constexpr Deadline kLatestDeadline = Deadline::at_ms((std::int64_t{1} << 46) - 1);

  explicit Hash(const Entry& entry, UnixTime hide_before = kHideNothing)
      : entry_{&entry}, hide_before_{hide_before} {}

  std::string_view encoding() const;
  std::size_t size() const { return held() - hidden(); }
  std::optional<Element> find(std::string_view field) const;
  std::optional<std::string_view> get(std::string_view field) const;
  Deadline earliest_deadline() const;

  void for_each(ElementVisitor visit) const;
  // Visits a few fields, and returns the next cursor, which is 0 at the end.
  std::uint64_t scan(std::uint64_t cursor, ElementVisitor visit) const;
  void visit_random(Random& random, ElementVisitor visit) const;

  std::size_t hidden() const;
  std::vector<std::string> hidden_names(std::size_t most) const;

  // No argument may view the hash itself. A hidden field that is written or erased expires first.
  class Editor {
   public:
    Editor(EntryWriter& writer, const EditRules& rules, FieldExpiry* expiry = nullptr)
        : writer_{writer}, rules_{rules}, expiry_{expiry} {}

    Hash view() const {
      return Hash{writer_.entry(), expiry_ != nullptr ? expiry_->hide_before() : kHideNothing};
    }
    bool empty() const { return view().held() == 0; }

    // Leaves the packed form at once if this many fields would not fit it.
    void expect(std::size_t fields);
    // Gives the hash its timed form.
    void expect_deadlines();
    // Replaces the value and the deadline. Returns whether the field is new.
    bool set(std::string_view field, std::string_view value, Deadline deadline = {});
    // The field must be one that `view` shows.
    void set_deadline(std::string_view field, Deadline deadline);
    bool erase(std::string_view field);

   private:
    // Gives nothing, having done nothing, if the field does not fit the packed form.
    std::optional<bool> set_packed(std::string_view field, std::string_view value,
                                   Deadline deadline);
    void expire_if_hidden(std::string_view field);
    bool erase_held(std::string_view field);
    void take_timed_form();
    void unpack();

    EntryWriter& writer_;
    EditRules rules_;
    FieldExpiry* expiry_;
  };

 private:
  std::size_t held() const;
  bool shows(const Element& field) const { return !field.deadline.is_due(hide_before_); }

  const Entry* entry_;
  UnixTime hide_before_;
};

}  // namespace mayfly
