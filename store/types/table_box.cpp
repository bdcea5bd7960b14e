#include "store/types/table_box.h"

namespace mayfly {
namespace {

class BucketWalk final : public Box::Walk {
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

std::unique_ptr<Box> TableBox::clone() const { return of(table, table.seed()); }

std::unique_ptr<Box::Walk> TableBox::walk() const { return std::make_unique<BucketWalk>(table); }

}  // namespace mayfly
