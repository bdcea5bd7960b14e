#include "server/process/crash_report.h"

#include <execinfo.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <exception>
#include <new>
#include <string_view>

#include "common/version.h"

namespace mayfly {
namespace {

struct FatalSignal {
  int number;
  std::string_view cause;
};

constexpr FatalSignal kFatalSignals[] = {
    {SIGSEGV, "SIGSEGV, an invalid access to memory"},
    {SIGBUS, "SIGBUS, an access to memory that is not there"},
    {SIGILL, "SIGILL, an illegal instruction"},
    {SIGFPE, "SIGFPE, an error in arithmetic"},
    {SIGABRT, "SIGABRT"},
};

constexpr std::string_view kOutOfMemory = "out of memory: an allocation failed";

// A signal's handler is given no context, so this has to be global.
struct {
  std::array<char, PATH_MAX> logfile{};
  std::array<struct sigaction, NSIG> earlier_actions{};
  std::array<char, std::size_t{64} << 10> stack{};  // For when the thread's own has overflowed.
  std::atomic<pid_t> reporter{0};
} crash;

// The heap and the logger's lock may be what is broken, so this uses neither.
void report(std::string_view cause, std::string_view detail = {}) {
  if (pid_t first = 0; !crash.reporter.compare_exchange_strong(first, gettid())) {
    if (first != gettid()) sleep(5);  // The first must finish before this thread ends the process.
    return;
  }
  const int file = open(crash.logfile.data(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
  const int out = file >= 0 ? file : STDOUT_FILENO;
  std::array<char, 16> thread{};
  prctl(PR_GET_NAME, thread.data());
  std::array<char, 1024> text{};
  const auto formatted = fmt::format_to_n(
      text.data(), text.size(),
      "=== mayfly {} crashed ===\nCause: {}{}\nProcess {}, thread {}, at Unix time {}\nStack:\n",
      mayfly_version(), cause, detail.substr(0, 512), getpid(), thread.data(), std::time(nullptr));
  if (write(out, text.data(), std::min(formatted.size, text.size())) < 0) return;
  std::array<void*, 64> frames{};
  backtrace_symbols_fd(frames.data(), backtrace(frames.data(), frames.size()), out);
}

// Some builds of mimalloc abort when they are out of memory, without calling the new-handler.
void on_fatal_signal(int number) {
  const bool lacks_memory = number == SIGABRT && errno == ENOMEM;
  const auto* fatal = std::ranges::find(kFatalSignals, number, &FatalSignal::number);
  report(lacks_memory ? kOutOfMemory : fatal->cause);
  sigaction(number, &crash.earlier_actions[static_cast<std::size_t>(number)], nullptr);
  raise(number);
}

[[noreturn]] void on_failed_allocation() {
  report(kOutOfMemory);
  std::abort();
}

[[noreturn]] void on_terminate() {
  try {
    if (const auto thrown = std::current_exception()) std::rethrow_exception(thrown);
    report("std::terminate was called");
  } catch (const std::bad_alloc&) {
    report(kOutOfMemory);
  } catch (const std::exception& failure) {
    report("an exception was not caught: ", failure.what());
  } catch (...) {
    report("an exception of an unknown type was not caught");
  }
  std::abort();
}

}  // namespace

void report_crashes_to(const std::string& logfile) {
  logfile.copy(crash.logfile.data(), crash.logfile.size() - 1);
  // The first call loads the unwinder, which takes memory.
  void* frame = nullptr;
  backtrace(&frame, 1);

  stack_t stack{};
  sigaltstack(nullptr, &stack);
  if ((stack.ss_flags & SS_DISABLE) != 0) {  // A sanitizer brings its own.
    stack = {.ss_sp = crash.stack.data(), .ss_flags = 0, .ss_size = crash.stack.size()};
    sigaltstack(&stack, nullptr);
  }
  struct sigaction action{};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = SA_ONSTACK;
  for (const FatalSignal& fatal : kFatalSignals) {
    sigaction(fatal.number, &action,
              &crash.earlier_actions[static_cast<std::size_t>(fatal.number)]);
  }
  std::set_new_handler(on_failed_allocation);
  std::set_terminate(on_terminate);
}

}  // namespace mayfly
