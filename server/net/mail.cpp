#include "server/net/mail.h"

#include <algorithm>
#include <span>
#include <utility>

namespace mayfly {

void Mail::add(Kind kind, std::uint64_t connection, std::string_view bytes) {
  add_note(kind, connection, bytes.size());
  bytes_.append(bytes);
}

void Mail::add_credit(std::uint64_t connection, std::size_t size) {
  add_note(Kind::credit, connection, size);
}

void Mail::add_task(Task task) {
  add_note(Kind::task, 0, 0);
  tasks_.push_back(std::move(task));
}

void Mail::add_note(Kind kind, std::uint64_t connection, std::size_t size) {
  if (count_ == notes_.size()) notes_.emplace_back();
  Note& note = notes_[count_++];
  note.kind = kind;
  note.connection = connection;
  note.size = size;
  note.parsed.clear();
}

std::string_view Mail::take_bytes(const Note& note, std::size_t& position) const {
  if (note.kind == Kind::credit) return {};
  return bytes_.view().substr(std::exchange(position, position + note.size), note.size);
}

// No note is as long as the least limit that a logged-in client can have, so none applies here.
void Mail::parse(const CommandTable& table) {
  std::size_t position = 0;
  std::size_t used = 0;
  for (Note& note : std::span{notes_}.first(count_)) {
    std::string_view rest = take_bytes(note, position);
    RequestParser parser;
    while (note.kind == Kind::bytes && !rest.empty()) {
      if (used == batches_.size()) batches_.emplace_back();
      Batch& batch = batches_[used];
      const auto stop = batch.parse(parser, rest, table, {});
      // An inline request's words would not outlive this parser.
      if (batch.items().empty() || batch.items().back().request.encoded.empty()) break;
      note.parsed.push_back(&batches_[used++]);
      for (const Batch::Item& item : batch.items()) rest.remove_prefix(item.size);
      if (stop != Batch::Stop::full) break;
    }
  }
}

void Mail::read(Visit visit) {
  while (notes_read_ < count_) {
    Note& note = notes_[notes_read_++];
    note.bytes = take_bytes(note, bytes_read_);
    if (note.kind != Kind::task) {
      visit(note);
      continue;
    }
    tasks_.front()();
    tasks_.pop_front();
  }
}

void Mail::clear() {
  constexpr std::size_t kKeptBatches = 256;
  count_ = notes_read_ = bytes_read_ = 0;
  bytes_.clear();
  if (batches_.size() > kKeptBatches) batches_.resize(kKeptBatches);
}

bool Mailbox::send() {
  if (draft_->empty()) return false;
  const std::scoped_lock lock{mutex_};
  sent_.push_back(std::move(draft_));
  if (spare_.empty()) spare_.push_back(std::make_unique<Mail>());
  draft_ = std::move(spare_.back());
  spare_.pop_back();
  return sent_.size() == 1;
}

void Mailbox::read(Mail::Visit visit) {
  constexpr std::size_t kMostSpares = 8;
  std::unique_lock lock{mutex_};
  for (auto& piece : sent_) reading_.push_back(std::move(piece));
  sent_.clear();
  lock.unlock();
  const std::size_t in_use = reached_;
  for (reached_ = std::max<std::size_t>(in_use, 1); reached_ <= reading_.size(); ++reached_) {
    reading_[reached_ - 1]->read(visit);
  }
  reached_ = in_use;
  const auto finished = std::span{reading_}.subspan(in_use);
  for (const auto& piece : finished) piece->clear();
  lock.lock();
  for (auto& piece : finished) {
    if (spare_.size() < kMostSpares) spare_.push_back(std::move(piece));
  }
  lock.unlock();
  reading_.resize(in_use);
}

}  // namespace mayfly
