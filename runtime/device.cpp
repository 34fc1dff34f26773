#include "vktune/device.hpp"

#include <array>

#include "runtime/dispatch/dispatcher.hpp"
#include "runtime/selection/autotuner.hpp"
#include "runtime/timing/traits.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

void refuse_in_capture(const Engine& engine, std::string_view action) {
  if (engine.tape() == nullptr) return;
  fail<InputError>(
      "cannot {} while a graph is being captured, because captured work runs only when it is replayed. Keep the "
      "reading of values, and operators whose shapes depend on values, out of the capture",
      action);
}

}  // namespace

struct Device::State : Dispatcher {
  State(const std::shared_ptr<Engine>& opened, int index, const std::optional<std::filesystem::path>& path)
      : Dispatcher(opened, load_tuning_data(path, opened->info().identity)),
        database(path),
        autotuner(*this, index, path) {
    autotune_with([this] {
      if (autotuner.take_turn()) set_data(read_data());
    });
  }

  TuningData read_data() const { return load_tuning_data(database, engine().info().identity); }

  std::optional<std::filesystem::path> database;
  Autotuner autotuner;
};

std::vector<std::string> Device::names() {
  const Instance instance;
  std::vector<std::string> names;
  for (const auto& device : instance.devices()) names.push_back(device->info().identity.name);
  return names;
}

Device::Device(int index, const DeviceOptions& options) {
  const std::optional<std::filesystem::path> database = options.database ? options.database : default_database_path();
  std::shared_ptr<Engine> engine = Engine::open(index);
  engine->set_traits(find_traits(engine->info(), database, [&] { return engine; }));
  state_ = share_until_fork(new State(engine, index, database));
}

Dispatcher& Device::dispatcher() const {
  return *state_;
}

const std::string& Device::name() const {
  return state_->engine().info().identity.name;
}

Buffer Device::allocate(std::uint64_t bytes) const {
  return state_->engine().allocate(bytes);
}

DeviceProperties Device::properties() const {
  const DeviceInfo& info = state_->engine().info();
  DeviceProperties properties{.name = info.identity.name,
                              .driver = info.identity.driver,
                              .cores = info.cores,
                              .subgroup_size = info.subgroup_size,
                              .memory_bytes = info.memory_bytes,
                              .dtypes = {}};
  for (const DTypeRow& row : kDTypeTable) {
    if (!info.lacks(row.dtype)) properties.dtypes.push_back(row.dtype);
  }
  return properties;
}

HostBuffer Device::allocate_host(std::uint64_t bytes) const {
  return state_->engine().allocate_host(bytes);
}

Buffer Device::allocate_shared(std::uint64_t bytes, std::optional<int> descriptor) const {
  return state_->engine().allocate_shared(bytes, descriptor);
}

std::optional<int> Device::share(Span span) const {
  return state_->engine().share(span);
}

Span Device::span_at(std::uint64_t address, std::uint64_t bytes) const {
  return state_->engine().span_at(address, bytes);
}

MemoryUsage Device::memory() const {
  return state_->engine().memory();
}

void Device::reset_peak_memory() const {
  state_->engine().reset_peak_memory();
}

void Device::empty_cache() const {
  state_->engine().empty_cache();
}

void Device::set_memory_limit(std::optional<std::uint64_t> bytes) const {
  state_->engine().set_memory_limit(bytes);
}

void Device::upload(Span target, const HostBuffer& source, std::uint64_t offset) const {
  with_context("upload", [&] { state_->engine().transfer(target, source, offset, /*is_upload=*/true); });
}

void Device::download(const HostBuffer& target, std::uint64_t offset, Span source) const {
  refuse_in_capture(state_->engine(), "copy to the host");
  with_context("download", [&] { state_->engine().transfer(source, target, offset, /*is_upload=*/false); });
}

void Device::upload(Span target, const void* source, std::size_t bytes) const {
  state_->engine().upload(target, source, bytes);
}

void Device::download(void* target, Span source, std::size_t bytes) const {
  refuse_in_capture(state_->engine(), "copy to the host");
  if (bytes == 0 || bytes > Engine::kMostMailBytes) {
    state_->engine().download(target, source, bytes);
    return;
  }
  constexpr std::array<std::int64_t, 1> kKey{};  // no operation's
  const auto courier = state_->find_or_plan(kKey, [&] { return CachedCall{state_->build(Engine::mail_call())}; });
  state_->engine().download_small(*courier->executable, target, source, bytes);
}

std::string Device::load_kernel(const std::filesystem::path& manifest) const {
  state_->engine().check_not_forked();
  return state_->load_kernel(manifest, state_->read_data());
}

std::vector<ProblemUsage> Device::usage() const {
  return state_->usage();
}

void Device::reload_winners() const {
  state_->engine().check_not_forked();
  state_->set_data(state_->read_data());
}

Event Device::record(bool is_timed) const {
  return state_->engine().record(is_timed);
}

void Device::start_trace() const {
  state_->engine().start_trace();
}

std::vector<TracedLaunch> Device::stop_trace() const {
  return state_->engine().stop_trace();
}

void Device::flush() const {
  state_->engine().flush();
}

void Device::synchronize(Report report) const {
  refuse_in_capture(state_->engine(), "wait for the device");
  state_->engine().synchronize(report);
}

}  // namespace vktune
