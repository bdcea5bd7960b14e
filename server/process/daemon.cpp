#include "server/process/daemon.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <tuple>

#include "common/log.h"

namespace mayfly {

Status Daemon::start() {
  std::array<int, 2> ends{};
  log::flush();
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) return Error{"cannot daemonize: " + std::generic_category().message(errno)};
  if (child > 0) {
    close(ends[1]);
    char ready = 0;
    std::_Exit(read(ends[0], &ready, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  close(ends[0]);
  to_parent_ = ends[1];
  setsid();
  return {};
}

void Daemon::detach() {
  if (to_parent_ < 0) return;
  log::flush();
  const int nowhere = open("/dev/null", O_RDWR);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, standard);
  close(nowhere);
  std::ignore = write(to_parent_, "", 1);
  close(to_parent_);
}

}  // namespace mayfly
