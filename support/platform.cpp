#include "support/platform.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace vktune {
namespace {

namespace fs = std::filesystem;

std::atomic<bool> interrupt_seen = false;
std::atomic<unsigned> fork_generation = 0;

std::optional<fs::path> xdg_folder(const char* variable, const char* under_home) {
  // The XDG specification has relative paths ignored.
  if (const auto base = environment(variable); base && fs::path(*base).is_absolute()) return fs::path(*base) / "vktune";
  if (const auto home = environment("HOME")) return fs::path(*home) / under_home / "vktune";
  return std::nullopt;
}

fs::path library_folder() {
  Dl_info info{};
  dladdr(&fork_generation, &info);
  return fs::weakly_canonical(info.dli_fname).parent_path();
}

unsigned watch_forks() {
  [[maybe_unused]] static const int kRegistered = pthread_atfork(nullptr, nullptr, [] { ++fork_generation; });
  return fork_generation;
}

}  // namespace

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

bool environment_flag(const char* name) {
  return environment(name).value_or("0") != "0";
}

std::optional<fs::path> data_folder() {
  return xdg_folder("XDG_DATA_HOME", ".local/share");
}

std::optional<fs::path> cache_folder() {
  if (const auto folder = environment("VKTUNE_CACHE")) return *folder;
  return xdg_folder("XDG_CACHE_HOME", ".cache");
}

fs::path worker_program() {
  return library_folder() / "vktune" / "vktune-worker";
}

fs::path shipped_database_folder() {
  return library_folder() / "vktune" / "shipped";
}

std::error_code find_write_error(const std::filesystem::path& folder) {
  return {eaccess(folder.c_str(), W_OK) == 0 ? 0 : errno, std::generic_category()};
}

unsigned core_count() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return static_cast<unsigned>(CPU_COUNT(&cores));
}

std::optional<int> terminal_columns() {
  if (isatty(STDERR_FILENO) == 0) return std::nullopt;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupt_seen = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

bool interrupted() {
  return interrupt_seen;
}

ForkGuard::ForkGuard() : generation_(watch_forks()) {}

bool ForkGuard::forked() const {
  return fork_generation.load(std::memory_order_relaxed) != generation_;
}

}  // namespace vktune
