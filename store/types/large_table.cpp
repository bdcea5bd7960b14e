#include "store/types/large_table.h"

namespace mayfly {
namespace {

class BucketWalk final : public LargeValue::Walk {
 public:
  explicit BucketWalk(const MemberTable& table) : table_{table} {}

  bool step(RecordSink& sink) override {
    table_.for_each_in(next_, [&](const Element& element) { sink.add(element); });
    return ++next_ < table_.bucket_count();
  }

 private:
  const MemberTable& table_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<LargeValue> LargeTable::clone() const { return of(table, table.seed()); }

std::unique_ptr<LargeValue::Walk> LargeTable::walk() const {
  return std::make_unique<BucketWalk>(table);
}

}  // namespace mayfly
