#include "support/process.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstring>
#include <thread>
#include <utility>

#include "support/fail.hpp"
#include "support/platform.hpp"

namespace vktune {
namespace {

// Not stdout, on which drivers and layers print.
constexpr int kParentSocket = 3;

/// Returns the parent's end of the socket.
int spawn(std::string program, std::vector<std::string> words, bool takes_output, int& pid) {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    fail("cannot make a socket for {}: {}", program, std::strerror(errno));
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, sockets[1], takes_output ? STDERR_FILENO : kParentSocket);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  std::vector<char*> arguments = {program.data()};
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const int error = posix_spawn(&pid, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(sockets[1]);
  if (error != 0) {
    close(sockets[0]);
    fail("cannot start {}: {}", program, std::strerror(error));
  }
  return sockets[0];
}

}  // namespace

Channel::~Channel() {
  close(socket_);
}

void Channel::send(std::string_view line) {
  const std::scoped_lock lock(sending_);
  const std::string message = std::string(line) + '\n';
  for (std::size_t done = 0; done < message.size();) {
    const ssize_t sent = ::send(socket_, &message[done], message.size() - done, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    done += static_cast<std::size_t>(std::max<ssize_t>(sent, 0));
  }
}

Channel::Status Channel::receive(std::string& line, Clock::time_point deadline) {
  while (pending_.find('\n') == std::string::npos) {
    const double left = interrupted() ? 0 : std::clamp(seconds_until(deadline), 0.0, 0.1);
    pollfd request{.fd = socket_, .events = POLLIN, .revents = 0};
    if (poll(&request, 1, static_cast<int>(std::ceil(left * 1000))) <= 0) {
      if (left == 0) return Status::timed_out;
      continue;
    }
    std::array<char, 4096> block{};
    const ssize_t received = read(socket_, block.data(), block.size());
    if (received < 0 && errno == EINTR) continue;
    if (received <= 0) return Status::closed;
    pending_.append(block.data(), static_cast<std::size_t>(received));
  }
  const std::size_t end = pending_.find('\n');
  line = pending_.substr(0, end);
  pending_.erase(0, end + 1);
  return Status::line;
}

ChildProcess::ChildProcess(const std::filesystem::path& program)
    : channel_(spawn(program.string(), {}, /*takes_output=*/false, pid_)) {}

ChildProcess::ChildProcess(const std::filesystem::path& program, std::vector<std::string> arguments)
    : channel_(spawn(program.string(), std::move(arguments), /*takes_output=*/true, pid_)) {}

ChildProcess::~ChildProcess() {
  finish();
}

std::string ChildProcess::finish() {
  const int pid = std::exchange(pid_, 0);
  if (pid == 0) return "ended";
  kill(pid, SIGKILL);
  // A process that is stuck in a GPU driver may not die for a long time, and must not take the parent with it.
  const Clock::time_point deadline = seconds_from_now(5);
  int status = 0;
  while (waitpid(pid, &status, WNOHANG) == 0) {
    if (Clock::now() > deadline) return "stuck in the driver";
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "exit status " + std::to_string(WEXITSTATUS(status));
}

std::optional<int> attach_to_parent() {
  struct stat status{};
  if (fstat(kParentSocket, &status) != 0 || !S_ISSOCK(status.st_mode)) return std::nullopt;
  // Ctrl-C goes to the whole process group; the parent decides what it means.
  std::signal(SIGINT, SIG_IGN);
  const rlimit no_core_dump{};
  setrlimit(RLIMIT_CORE, &no_core_dump);
  std::thread([] {
    pollfd request{.fd = kParentSocket, .events = POLLRDHUP, .revents = 0};
    while (poll(&request, 1, -1) <= 0) {
    }
    _exit(0);
  }).detach();
  return kParentSocket;
}

}  // namespace vktune
