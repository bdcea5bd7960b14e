#include "ctl/backup/compression.h"

#define ZLIB_CONST
#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

#include <string>

#include "common/check.h"

namespace mayfly::ctl {
namespace {

constexpr std::size_t kPieceSize = std::size_t{256} << 10;
// Adding 16 to the window's size makes zlib use gzip's header and checksum.
constexpr int kGzipWindow = MAX_WBITS + 16;
constexpr int kGzipMemoryLevel = 8;  // zlib's default.

Error undecodable(Compression format, std::uint64_t position, std::string_view why) {
  return {fmt::format("its {} data is damaged at or before byte {}: {}", name_of(format), position,
                      why)};
}

Error cut_short(Compression format, std::uint64_t position) {
  return {fmt::format("its {} data is cut short at byte {}", name_of(format), position)};
}

class Unchanged final : public Codec {
 public:
  Status feed(std::string_view bytes, Output output) override { return output(bytes); }
  Status finish(Output /*output*/) override { return {}; }
};

// The buffers of zlib's stream, which are alike in both directions.
class GzipCodec : public Codec {
 protected:
  void set_input(std::string_view bytes) {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = static_cast<uInt>(bytes.size());
  }
  void clear_output() {
    stream_.next_out = reinterpret_cast<Bytef*>(piece_.data());
    stream_.avail_out = static_cast<uInt>(piece_.size());
  }
  std::string_view produced() const { return {piece_.data(), piece_.size() - stream_.avail_out}; }

  z_stream stream_{};

 private:
  std::string piece_ = std::string(kPieceSize, '\0');
};

class GzipCompressor final : public GzipCodec {
 public:
  GzipCompressor() {
    const int started = deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow,
                                     kGzipMemoryLevel, Z_DEFAULT_STRATEGY);
    MAYFLY_CHECK(started == Z_OK);
  }
  ~GzipCompressor() override { deflateEnd(&stream_); }

  Status feed(std::string_view bytes, Output output) override {
    return run(bytes, Z_NO_FLUSH, output);
  }
  Status finish(Output output) override { return run({}, Z_FINISH, output); }

 private:
  Status run(std::string_view bytes, int flush, Output output) {
    set_input(bytes);
    do {
      clear_output();
      const int result = deflate(&stream_, flush);
      MAYFLY_CHECK(result != Z_STREAM_ERROR);
      if (Status taken = output(produced()); !taken) return taken;
    } while (stream_.avail_out == 0);
    return {};
  }
};

class GzipDecompressor final : public GzipCodec {
 public:
  GzipDecompressor() {
    const int started = inflateInit2(&stream_, kGzipWindow);
    MAYFLY_CHECK(started == Z_OK);
  }
  ~GzipDecompressor() override { inflateEnd(&stream_); }

  Status feed(std::string_view bytes, Output output) override {
    set_input(bytes);
    fed_ += bytes.size();
    while (stream_.avail_in > 0 || (!ended_ && stream_.avail_out == 0)) {
      if (ended_) inflateReset(&stream_);
      clear_output();
      const int result = inflate(&stream_, Z_NO_FLUSH);
      ended_ = result == Z_STREAM_END;
      if (!ended_ && result != Z_OK && result != Z_BUF_ERROR) {
        return undecodable(Compression::gzip, fed_ - stream_.avail_in,
                           stream_.msg != nullptr ? stream_.msg : zError(result));
      }
      if (Status taken = output(produced()); !taken) return taken;
    }
    return {};
  }
  Status finish(Output /*output*/) override {
    return ended_ ? Status{} : cut_short(Compression::gzip, fed_);
  }

 private:
  std::uint64_t fed_ = 0;
  bool ended_ = false;  // Whether the input so far ends with a whole member.
};

class ZstdCompressor final : public Codec {
 public:
  ZstdCompressor() { ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1); }

  Status feed(std::string_view bytes, Output output) override {
    return run(bytes, ZSTD_e_continue, output);
  }
  Status finish(Output output) override { return run({}, ZSTD_e_end, output); }

 private:
  Status run(std::string_view bytes, ZSTD_EndDirective directive, Output output) {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    std::size_t held = 0;
    do {
      ZSTD_outBuffer out{piece_.data(), piece_.size(), 0};
      held = ZSTD_compressStream2(context_.get(), &out, &in, directive);
      if (ZSTD_isError(held) != 0) {
        return Error{fmt::format("cannot compress: {}", ZSTD_getErrorName(held))};
      }
      if (Status taken = output({piece_.data(), out.pos}); !taken) return taken;
    } while (directive == ZSTD_e_end ? held > 0 : in.pos < in.size);
    return {};
  }

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string piece_ = std::string(kPieceSize, '\0');
};

class ZstdDecompressor final : public Codec {
 public:
  Status feed(std::string_view bytes, Output output) override {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    fed_ += bytes.size();
    for (bool filled = false; in.pos < in.size || (filled && !ended_);) {
      ZSTD_outBuffer out{piece_.data(), piece_.size(), 0};
      const std::size_t wanted = ZSTD_decompressStream(context_.get(), &out, &in);
      if (ZSTD_isError(wanted) != 0) {
        return undecodable(Compression::zstd, fed_, ZSTD_getErrorName(wanted));
      }
      ended_ = wanted == 0;
      filled = out.pos == out.size;
      if (Status taken = output({piece_.data(), out.pos}); !taken) return taken;
    }
    return {};
  }
  Status finish(Output /*output*/) override {
    return ended_ ? Status{} : cut_short(Compression::zstd, fed_);
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string piece_ = std::string(kPieceSize, '\0');
  std::uint64_t fed_ = 0;
  bool ended_ = false;  // Whether the input so far ends with a whole frame.
};

}  // namespace

std::string_view name_of(Compression compression) {
  constexpr std::string_view kNames[] = {"none", "gzip", "zstd"};
  return kNames[static_cast<int>(compression)];
}

Compression compression_for_name(std::string_view path) {
  if (path.ends_with(".gz")) return Compression::gzip;
  return path.ends_with(".zst") ? Compression::zstd : Compression::none;
}

Compression compression_of(std::string_view head) {
  if (head.starts_with("\x1f\x8b")) return Compression::gzip;
  // pzstd opens its files with a frame of the kind that readers skip.
  const bool is_zstd = head.starts_with("\x28\xb5\x2f\xfd") || head.starts_with("\x50\x2a\x4d\x18");
  return is_zstd ? Compression::zstd : Compression::none;
}

std::unique_ptr<Codec> compressor(Compression compression) {
  if (compression == Compression::gzip) return std::make_unique<GzipCompressor>();
  if (compression == Compression::zstd) return std::make_unique<ZstdCompressor>();
  return std::make_unique<Unchanged>();
}

std::unique_ptr<Codec> decompressor(Compression compression) {
  if (compression == Compression::gzip) return std::make_unique<GzipDecompressor>();
  if (compression == Compression::zstd) return std::make_unique<ZstdDecompressor>();
  return std::make_unique<Unchanged>();
}

}  // namespace mayfly::ctl
