#include "tests/sim/visibility.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "server/node.h"
#include "server/roles/roles.h"
#include "store/types/value.h"
#include "tests/sim/auditor.h"
#include "tests/sim/judging_time.h"
#include "tests/sim/random_commands.h"
#include "tests/sim/seeds.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

// The names of a hash's fields, apart from those that are due.
class LiveFields final : public RecordSink {
 public:
  explicit LiveFields(UnixTime now) : now_{now} {}

  void begin(const RecordHeader& /*header*/) override {}
  void add(const Element& field) override {
    field.deadline.is_due(now_) ? void(++due) : void(names.emplace_back(field.name));
  }
  Status end() override { return {}; }

  Words names;
  std::size_t due = 0;

 private:
  UnixTime now_;
};

struct Question {
  std::string line;
  std::function<bool(const ReplyValue&)> is_right;
};

Question answered_with(std::string line, std::string text) {
  return {std::move(line), [text](const ReplyValue& reply) { return text_of(reply) == text; }};
}

Question answered_with_any_order_of(std::string line, Words words) {
  return {std::move(line), [words](const ReplyValue& reply) {
            const bool scans = !reply.items.empty() && reply.items.back().kind == reply.kind;
            return std::ranges::is_permutation(strings_of(scans ? reply.items[1] : reply), words);
          }};
}

}  // namespace

// The questions go in one transaction, so that the very next event answers them all.
std::size_t check_visibility(Cluster& cluster, Machine& machine, DbIndex db) {
  if (machine.run(fmt::format("SELECT {}", db)).is_error()) return 0;
  cluster.settle();
  if (machine.node().role().loading()) return 0;

  const FreeReadings free_readings{machine};
  const UnixTime now = judging_time(machine);
  std::vector<Question> questions;
  Words alive;
  std::size_t due = 0;
  for_each_held(machine.node(), [&](DbIndex held_in, const Entry& entry) {
    if (held_in != db) return;
    const std::string key{entry.key()};
    const RecordHeader header = record_header(db, entry);
    LiveFields fields{now};
    if (header.type == ValueType::hash) static_cast<void>(write_record(header, entry, fields));
    due += fields.due;
    if (entry.deadline().is_due(now) || (fields.due > 0 && fields.names.empty())) {
      ++due;
      questions.push_back(answered_with("EXISTS " + key, "0"));
      questions.push_back(answered_with("MGET " + key, "[null]"));
      return;
    }
    alive.push_back(key);
    if (fields.due == 0) return;
    questions.push_back(answered_with("HLEN " + key, fmt::to_string(fields.names.size())));
    questions.push_back(answered_with_any_order_of("HKEYS " + key, fields.names));
  });
  questions.push_back(answered_with_any_order_of("KEYS *", alive));
  questions.push_back(answered_with_any_order_of("SCAN 0 COUNT 100000", alive));
  questions.push_back({"RANDOMKEY", [&](const ReplyValue& reply) {
                         return reply.kind == ReplyValue::Kind::null ||
                                std::ranges::count(alive, reply.text) == 1;
                       }});
  std::ranges::shuffle(questions, cluster.timeline().random());

  std::string request = "MULTI\r\n";
  for (const Question& question : questions) request += question.line + "\r\n";
  machine.client().send_bytes(request + "EXEC\r\n");
  for (std::size_t i = 0; i <= questions.size(); ++i) machine.client().await();
  const ReplyValue answers = machine.client().await();
  if (answers.items.size() != questions.size()) violated("EXEC gave {}", text_of(answers));
  for (std::size_t i = 0; i < questions.size(); ++i) {
    if (questions[i].is_right(answers.items[i])) continue;
    violated("{} answered {} with {}, while the live keys are {}", machine.address().host,
             questions[i].line, text_of(answers.items[i]), fmt::join(alive, " "));
  }
  return due;
}

}  // namespace mayfly
