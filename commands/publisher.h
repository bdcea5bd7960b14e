// What commands need of pub/sub.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace mayfly {

// Shard channels are a namespace of their own, which patterns do not reach.
enum class ChannelKind : std::uint8_t { plain, pattern, shard };

class Publisher {
 public:
  virtual ~Publisher() = default;
  // Returns how many subscriptions got the message.
  virtual std::size_t publish(ChannelKind kind, std::string_view channel,
                              std::string_view message) = 0;

  // While it is muted, `publish` delivers nothing: neither messages nor keyspace notifications.
  void set_muted(bool muted) { muted_ = muted; }
  bool muted() const { return muted_; }

 private:
  bool muted_ = false;
};

}  // namespace mayfly
