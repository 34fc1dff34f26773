#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <vector>

#include "runtime/vulkan/instance.hpp"
#include "tests/helpers/scratch.hpp"

namespace vktune::test {

struct Finished {
  int status = 0;  // 128 + the signal, as in a shell
  std::string out;
  std::string err;
};

inline std::filesystem::path beside_tests(const char* name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

/// The vktune command, or another program beside it, in a process group of its own.
class Command {
 public:
  explicit Command(std::vector<std::string> arguments, const char* program = "vktune") {
    arguments.insert(arguments.begin(), beside_tests(program));
    std::vector<char*> pointers(arguments.size() + 1);
    for (std::size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (files_ / "out").c_str(), O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (files_ / "err").c_str(), O_WRONLY | O_CREAT, 0600);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    EXPECT_EQ(posix_spawn(&pid_, pointers[0], &actions, &attributes, pointers.data(), environ), 0);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
  }

  pid_t pid() const { return pid_; }

  Finished wait() const {
    int status = 0;
    waitpid(pid_, &status, 0);
    Finished finished{.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                      .out = files_.read("out"),
                      .err = files_.read("err")};
    for (const char* complaint : {"vktune: validation:", "runtime error:"})
      EXPECT_FALSE(has(finished.err, {complaint})) << finished.err;
    return finished;
  }

 private:
  Scratch files_;
  pid_t pid_ = 0;
};

/// While it lives, new processes load tests/helpers/fault_injector.cpp.
struct InjectedFaults {
  ScopedEnvironment preload{"LD_PRELOAD", beside_tests("libvktune-faults.so")};
  ScopedEnvironment link_order{"ASAN_OPTIONS", "verify_asan_link_order=0"};
};

inline Finished vktune(const std::vector<std::string>& arguments) {
  return Command(arguments).wait();
}

/// With the words on stdout, or after a failure on stderr.
inline testing::AssertionResult exits(int status, const std::vector<std::string>& arguments,
                                      const std::vector<std::string>& words) {
  const Finished finished = vktune(arguments);
  if (finished.status != status)
    return testing::AssertionFailure() << "exit " << finished.status << ": " << finished.err;
  return has(status == 0 ? finished.out : finished.err, words);
}

/// The number of a CPU driver, on which a test may crash or hang a kernel; -1 if there is none.
inline int cpu_device() {
  const Instance instance;
  return instance.devices().back()->info().kind == DeviceKind::cpu ? static_cast<int>(instance.devices().size()) - 1
                                                                   : -1;
}

}  // namespace vktune::test
