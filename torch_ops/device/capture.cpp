// Graph capture, for `torch.vk.Graph` and `torch.accelerator.Graph`.

#include "torch_ops/device/capture.hpp"

#include <ATen/EmptyTensor.h>
#include <ATen/autocast_mode.h>
#include <c10/core/DeviceGuard.h>
#include <c10/util/Synchronized.h>
#include <torch/library.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <list>
#include <map>
#include <set>
#include <thread>
#include <vktune/capture.hpp>

#if __has_include(<ATen/core/GraphImplInterface.h>)
#include <ATen/core/GraphImplInterface.h>
#define VKTUNE_HAS_ACCELERATOR_GRAPH
#endif

namespace vk_torch {
namespace {

using at::Tensor;
using vktune::Draw;

/// A captured draw has a random key in the place of its seed. This has the first draw of the key's last replay.
auto& first_draws() {
  static auto* const kByKey = new c10::Synchronized<std::map<std::uint64_t, Draw>>;
  return *kByKey;
}

/// A generator that a capture has used. The capture works on a state of its own, and each replay ends in that state.
struct DrawSource {
  at::Generator generator;
  std::uint64_t key = c10::detail::getNonDeterministicRandom();
  Draw state{.seed = key};
};

struct CapturedUpload {
  Tensor source;
  Tensor snapshot;
};

Tensor snapshot_of(const Tensor& source) {
  return Tensor(at::detail::empty_cpu(source.sizes(), source.scalar_type())).copy_(source);
}

c10::MempoolId_t new_pool() {
  static std::atomic<c10::CaptureId_t> last = 0;
  return {++last, 0};
}

class CapturedGraph;

/// Who is capturing. As with CUDA, a process captures one graph at a time.
struct Capturer {
  CapturedGraph* graph = nullptr;
  std::thread::id thread{};
  c10::DeviceIndex index = -1;
  std::set<c10::StreamId> streams{};
};

std::atomic<bool> has_capturer = false;

auto& capturer() {
  static auto* const kOwn = new c10::Synchronized<Capturer>;
  return *kOwn;
}

using WeakStorage = c10::weak_intrusive_ptr<c10::StorageImpl>;

auto& used_storages() {
  static auto* const kByGraph = new c10::Synchronized<std::map<const CapturedGraph*, std::set<WeakStorage>>>;
  return *kByGraph;
}

class CapturedGraph {
 public:
  CapturedGraph() = default;
  CapturedGraph(const CapturedGraph&) = delete;
  CapturedGraph& operator=(const CapturedGraph&) = delete;
  ~CapturedGraph() { reset(); }

  void begin(c10::MempoolId_t pool) {
    TORCH_CHECK(!capture_, "this graph has been captured already; reset() it first, or make a new one");
    TORCH_CHECK(!has_capturer, "another graph is being captured");
    pool_ = pool == c10::MempoolId_t() ? new_pool() : pool;
    index_ = current_device();
    capture_ = translated([&] { return vktune::detail::Capture(gpu().device, (pool_.first << 32U) + pool_.second); });
    capturer().withLock([&](Capturer& own) {
      own = {.graph = this, .thread = std::this_thread::get_id(), .index = index_};
      has_capturer = true;
    });
    at::autocast::clear_cache();  // or replays would miss the changes of the weights that it has cast
  }

  void end() {
    TORCH_CHECK(stop_capturing(), "capture_end() needs a capture_begin() on the same graph");
    for (const auto& upload : std::exchange(uploads_, {})) {
      const Tensor now = snapshot_of(upload->source);
      const Tensor then = std::exchange(upload->snapshot, {});
      if (now.nbytes() != then.nbytes() || std::memcmp(now.const_data_ptr(), then.const_data_ptr(), now.nbytes()) != 0)
        upload->source = then;
    }
    translated([&] { capture().finish(); });
    is_finished_ = true;
  }

  void replay() {
    TORCH_CHECK(is_finished_, "replay() needs a graph whose capture has succeeded");
    const c10::DeviceGuard guard({kVk, index_});
    for (DrawSource& source : sources_) {
      const std::scoped_lock held(source.generator.mutex());
      const Draw first{.seed = source.generator.current_seed(), .offset = source.generator.get_offset()};
      first_draws().withLock([&](auto& all) { all[source.key] = first; });
      const Draw last = replayed_draw(source.state);
      source.generator.set_current_seed(last.seed);
      source.generator.set_offset(last.offset);
    }
    translated([&] { capture().replay(replayed_draw); });
  }

  void reset() {
    stop_capturing();
    for (const DrawSource& source : std::exchange(sources_, {}))
      first_draws().withLock([&](auto& all) { all.erase(source.key); });
    used_storages().withLock([&](auto& all) { all.erase(this); });
    uploads_.clear();
    capture_.reset();
    is_finished_ = false;
  }

  c10::MempoolId_t pool() const {
    TORCH_CHECK(is_finished_, "pool() needs a graph whose capture has succeeded");
    return pool_;
  }

  const vktune::detail::Capture& capture() const { return capture_.value(); }  // NOLINT(*-unchecked-optional-access)

  std::shared_ptr<const CapturedUpload> add_upload(const Tensor& source, Tensor snapshot) {
    return uploads_.emplace_back(std::make_shared<CapturedUpload>(source, std::move(snapshot)));
  }

  Draw& state_of(const at::Generator& generator, Draw outside) {
    const auto known = std::ranges::find(sources_, generator, &DrawSource::generator);
    if (known != sources_.end()) return known->state;
    DrawSource& source = sources_.emplace_back(DrawSource{.generator = generator});
    first_draws().withLock([&](auto& all) { all[source.key] = outside; });
    return source.state;
  }

 private:
  /// Returns whether it was capturing.
  bool stop_capturing() {
    const bool was_capturing = capturer().withLock([&](Capturer& own) {
      if (own.graph != this) return false;
      own = {};
      has_capturer = false;
      return true;
    });
    if (was_capturing) at::autocast::clear_cache();  // its casts have not run
    return was_capturing;
  }

  std::optional<vktune::detail::Capture> capture_;
  bool is_finished_ = false;
  c10::DeviceIndex index_ = 0;
  c10::MempoolId_t pool_{};
  std::list<DrawSource> sources_;
  std::vector<std::shared_ptr<CapturedUpload>> uploads_;
};

/// Python holds a graph as the memory of an empty tensor. So it is freed with no call of an operator, which a trace
/// could see.
void delete_captured_graph(void* graph) {
  delete static_cast<CapturedGraph*>(graph);
}

Tensor new_captured_graph() {
  Tensor handle = at::detail::empty_cpu({0}, at::kByte);
  handle.storage().set_data_ptr_noswap({nullptr, new CapturedGraph, delete_captured_graph, at::kCPU});
  return handle;
}

CapturedGraph& graph_of(const Tensor& handle) {
  auto* const graph = handle.storage().data_ptr().cast_context<CapturedGraph>(delete_captured_graph);
  TORCH_CHECK(graph != nullptr, "this is no handle of a graph");
  return *graph;
}

std::vector<std::int64_t> words_of_pool(c10::MempoolId_t pool) {
  return {static_cast<std::int64_t>(pool.first), static_cast<std::int64_t>(pool.second)};
}

#ifdef VKTUNE_HAS_ACCELERATOR_GRAPH
class AcceleratorGraph final : public at::GraphImplInterface {
 public:
  void capture_begin(c10::MempoolId_t pool, at::GraphCaptureMode /*mode*/) override { graph_.begin(pool); }
  void capture_end() override { graph_.end(); }
  void instantiate() override {}  // the end of the capture has recorded the commands
  void replay() override { graph_.replay(); }
  void reset() override { graph_.reset(); }
  c10::MempoolId_t pool() const override { return graph_.pool(); }
  void enable_debug_mode() override {}
  void debug_dump(const std::string& /*path*/) override {
    C10_THROW_ERROR(NotImplementedError, "a vk graph cannot be dumped; profile a replay to see its kernels");
  }

 private:
  CapturedGraph graph_;
};

const AtStart kAcceleratorGraph([] {
  const auto make = [](const at::GraphImplArgs& /*options*/) { return std::make_unique<AcceleratorGraph>(); };
  at::GraphImplRegistry()->Register(c10::DeviceTypeName(kVk, /*lower_case=*/false), make);
});
#endif

}  // namespace

bool is_capturing(c10::Stream stream) {
  return has_capturer && capturer().withLock([&](Capturer& own) {
    if (stream.device_index() != own.index) return false;
    if (std::this_thread::get_id() != own.thread) return kPyTorch.is_deputy() && own.streams.contains(stream.id());
    own.streams.insert(stream.id());
    return true;
  });
}

bool is_capturing() {
  return has_capturer && is_capturing(c10::impl::getDeviceGuardImpl(kVk)->getStream({kVk, current_device()}));
}

void join_capture(c10::Stream stream) {
  capturer().withLock([&](Capturer& own) {
    if (stream.device_index() == own.index) own.streams.insert(stream.id());
  });
}

void note_for_capture(const c10::Storage& storage) {
  if (!is_capturing()) return;
  const CapturedGraph* const graph = capturer().withLock([](const Capturer& own) { return own.graph; });
  used_storages().withLock([&](auto& all) { all[graph].insert(storage.getWeakStorageImpl()); });
}

bool is_used_by_a_graph(const c10::Storage& storage) {
  const WeakStorage wanted = storage.getWeakStorageImpl();
  return used_storages().withLock([&](const auto& all) {
    return std::ranges::any_of(all, [&](const auto& each) { return each.second.contains(wanted); });
  });
}

void now_or_in_replays(std::function<void()> step) {
  if (!is_capturing()) {
    step();
    return;
  }
  capturer().withLock([&](const Capturer& own) { own.graph->capture().add_step(std::move(step)); });
}

void check_value(const Tensor& value, std::function<void(std::int64_t)> check) {
  now_or_in_replays([value = value.tensor_data(), check = std::move(check)] { check(value.item().toLong()); });
}

void require_all(const Tensor& conditions, std::string message) {
  check_value(conditions.all(), [message = std::move(message)](std::int64_t holds) { TORCH_CHECK(holds, message); });
}

void capture_upload(const Tensor& source, std::function<void(const Tensor&)> upload) {
  const Tensor data = source.tensor_data();
  const Tensor snapshot = snapshot_of(data);
  auto own = capturer().withLock([&](const Capturer& open) { return open.graph->add_upload(data, snapshot); });
  now_or_in_replays([own = std::move(own), upload = std::move(upload)] { upload(own->source); });
}

Draw& captured_state(const at::Generator& generator, Draw outside) {
  return *capturer().withLock([&](const Capturer& own) { return &own.graph->state_of(generator, outside); });
}

Draw replayed_draw(const Draw& draw) {
  return first_draws().withLock([&](const auto& all) {
    const auto first = all.find(draw.seed);
    return first == all.end() ? draw : Draw{.seed = first->second.seed, .offset = first->second.offset + draw.offset};
  });
}

Draw saved_draw(Draw draw) {
  return is_capturing() ? draw : replayed_draw(draw);
}

TORCH_LIBRARY_FRAGMENT(vktune, library) {
  library.def("new_capture", &new_captured_graph);
  library.def(
      "begin_capture",
      +[](const Tensor& graph, std::int64_t first, std::int64_t second) { graph_of(graph).begin({first, second}); });
  library.def("end_capture", +[](const Tensor& graph) { graph_of(graph).end(); });
  library.def("replay_capture", +[](const Tensor& graph) { graph_of(graph).replay(); });
  library.def("reset_capture", +[](const Tensor& graph) { graph_of(graph).reset(); });
  library.def("pool_of_capture", +[](const Tensor& graph) { return words_of_pool(graph_of(graph).pool()); });
  library.def("new_pool", +[] { return words_of_pool(new_pool()); });
  library.def("is_capturing", +[] { return is_capturing(); });
}

}  // namespace vk_torch
