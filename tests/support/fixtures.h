// Reads the files under tests/fixtures/. It is a header alone, so that it needs no library.
#pragma once

#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>

namespace mayfly {

// Throws if the file is missing, since a test might pass on no bytes at all.
inline std::string read_fixture(const std::string& name) {
  const std::string path = MAYFLY_FIXTURES "/" + name;
  const std::ifstream file{path, std::ios::binary};
  if (!file) throw std::runtime_error{"cannot open " + path};
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return bytes.str();
}

}  // namespace mayfly
