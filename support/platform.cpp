#include "support/platform.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "support/fail.hpp"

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

fs::path installed_path(const char* name) {
  Dl_info info{};
  dladdr(&fork_generation, &info);
  return fs::weakly_canonical(info.dli_fname).parent_path() / "vktune" / name;
}

std::error_code find_write_error(const std::filesystem::path& folder) {
  return {eaccess(folder.c_str(), W_OK) == 0 ? 0 : errno, std::generic_category()};
}

bool is_on_local_disk(const fs::path& file) {
  constexpr std::uint32_t kZfs = 0x2fc12fc1;
  constexpr std::uint32_t kBcachefs = 0xca451a4e;
  constexpr auto kLocal =
      std::to_array<std::uint32_t>({EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC,
                                    RAMFS_MAGIC, OVERLAYFS_SUPER_MAGIC, kZfs, kBcachefs});
  struct statfs system{};
  std::error_code unreadable;
  const fs::path target = fs::weakly_canonical(fs::absolute(file), unreadable);
  if (statfs(target.c_str(), &system) != 0 && statfs(target.parent_path().c_str(), &system) != 0) return false;
  return std::ranges::count(kLocal, static_cast<std::uint32_t>(system.f_type)) > 0;
}

bool has_address_space(std::size_t bytes) {
  void* const probe = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return probe != MAP_FAILED && munmap(probe, bytes) == 0;
}

bool is_main_thread() {
  return syscall(SYS_gettid) == getpid();  // glibc 2.28 has no gettid()
}

namespace {

std::atomic<void (*)()> first_at_exit = nullptr;

void run_first_at_exit() {
  if (const auto action = first_at_exit.exchange(nullptr)) action();
}

/// `exit` destroys its own thread's objects before all else.
struct ExitWatch {
  ExitWatch() = default;
  ExitWatch(const ExitWatch&) = delete;
  ExitWatch& operator=(const ExitWatch&) = delete;
  ~ExitWatch() {
    if (is_main_thread()) run_first_at_exit();
  }
};

[[gnu::constructor]] void watch_for_exit() {
  [[maybe_unused]] thread_local const ExitWatch kWatch;
}

}  // namespace

void before_exit_handlers(void (*action)()) {
  first_at_exit = action;
  watch_for_exit();
  std::atexit(run_first_at_exit);  // for an exit from another thread
}

void skip_exit_handlers() {
  first_at_exit = nullptr;
  on_exit(
      [](int status, void* /*unused*/) {
        std::fflush(nullptr);
        _exit(status);
      },
      nullptr);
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

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor Descriptor::copy_of(int number) {
  Descriptor copy;
  copy.number_ = fcntl(number, F_DUPFD_CLOEXEC, 0);
  if (copy.number_ < 0) fail("cannot copy the file descriptor {}: {}", number, std::generic_category().message(errno));
  return copy;
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::path(environment("TMPDIR").value_or("/tmp")) / "vktune-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr)
    fail("cannot make a folder like {}: {}", pattern, std::generic_category().message(errno));
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

ForkGuard::ForkGuard() : generation_(fork_generation) {
  [[maybe_unused]] static const int kRegistered = pthread_atfork(nullptr, nullptr, [] { ++fork_generation; });
}

bool ForkGuard::forked() const {
  return fork_generation.load(std::memory_order_relaxed) != generation_;
}

}  // namespace vktune
