// What python/vktune/_runtime.py calls through ctypes. These are no public API, and change with it.
// A function that returns a Status has left the message of a failure, or the JSON that it was asked for, in
// vktune_text. It is called with the GIL, and gives that up while it works.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "generator/own/own_kernel.hpp"
#include "generator/view.hpp"
#include "ops/pairwise/pairwise_call.hpp"
#include "ops/pairwise/passes.hpp"
#include "runtime/caller.hpp"
#include "runtime/dispatch/call_log.hpp"
#include "support/json.hpp"
#include "support/platform.hpp"
#include "vktune/caller.hpp"
#include "vktune/vktune.hpp"

namespace {

using vktune::Buffer;
using vktune::Device;
using vktune::Graph;
using vktune::Json;

// NOLINTNEXTLINE(performance-enum-size): a C int
enum Status : std::int32_t { kDone, kFailed, kBadInput, kOutOfMemory, kBadIndex };

thread_local std::string text;

/// The functions of Python's stable ABI that are needed here. The library is not linked with Python.
struct Interpreter {
  void* (*save_thread)();
  void (*restore_thread)(void*);
  int (*check_signals)();
};

Interpreter python{};
thread_local void* python_thread = nullptr;

/// A signal's handler has raised. Python holds the exception, and ctypes passes it on.
class RaisedInPython : public std::exception {};

void run_signal_handlers() {
  python.restore_thread(python_thread);
  const bool has_raised = python.check_signals() != 0;
  python_thread = python.save_thread();
  if (has_raised) throw RaisedInPython();
}

constexpr vktune::detail::Caller kPython{.while_waiting = run_signal_handlers};

template <typename Kind>
bool is(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

Status status_of(const std::exception& error) {
  if (is<vktune::InputError>(error)) return kBadInput;
  if (is<vktune::OutOfMemoryError>(error) || is<std::bad_alloc>(error)) return kOutOfMemory;
  return is<vktune::IndexError>(error) ? kBadIndex : kFailed;
}

template <typename Action>
Status guarded(const Action& action) {
  const vktune::detail::CallerScope scope(kPython);
  python_thread = python.save_thread();
  Status status = kDone;
  try {
    action();
  } catch (const std::exception& error) {
    text = error.what();
    status = status_of(error);
  }
  python.restore_thread(python_thread);
  return status;
}

template <typename Describe>
Status answer(const Describe& describe) {
  return guarded([&] { text = vktune::to_line(describe()); });
}

Json describe_usage(const Device& device) {
  Json rows = Json::array();
  for (const vktune::ProblemUsage& usage : device.usage()) {
    for (const vktune::Selection& selection : usage.selections) {
      rows.push_back({{"problem", usage.problem},
                      {"calls", usage.calls},
                      {"config", selection.config},
                      {"source", to_string(selection.source)},
                      {"stale", selection.stale},
                      {"reasons", selection.reasons},
                      {"entry", usage.workload_entry}});
    }
  }
  return rows;
}

void run(const Device& device, const Graph& graph, Buffer* const* inputs, Buffer** outputs) {
  std::vector<vktune::Tensor> read = graph.inputs();
  for (std::size_t i = 0; i < read.size(); ++i) read[i].data = *inputs[i];
  std::vector<std::unique_ptr<Buffer>> made(graph.outputs().size());
  std::vector<vktune::Span> written;
  for (std::size_t i = 0; i < made.size(); ++i) {
    if (outputs[i] != nullptr) {
      written.push_back(*outputs[i]);
      continue;
    }
    made[i] = std::make_unique<Buffer>(device.allocate(vktune::View::of(graph.outputs()[i]).operand({}, true).bytes));
    written.push_back(*made[i]);
  }
  graph.run(read, written);
  for (std::size_t i = 0; i < made.size(); ++i) outputs[i] = made[i] ? made[i].release() : outputs[i];
}

}  // namespace

extern "C" {

/// It comes before any other.
void vktune_attach(void* (*save_thread)(), void (*restore_thread)(void*), int (*check_signals)()) {
  python = {.save_thread = save_thread, .restore_thread = restore_thread, .check_signals = check_signals};
}

const char* vktune_text() {
  return text.c_str();
}

Status vktune_device_names() {
  return answer(Device::names);
}

Status vktune_expansion_limits() {
  return answer([] { return Json{{"most_unrolled", vktune::kMostPairwiseResults}, {"thin", vktune::graph::kThin}}; });
}

/// What a graph would make of a value; see `grow`. A `source` of 0 means that it has no operands. A product or a sum is
/// a formula if it has few enough `terms`. `pairs` are a product's elements, if it is in f32.
Status vktune_grow(const char* making, double elements, double source, double terms, std::int64_t pairs) {
  using vktune::graph::Making;
  const std::string_view kind = making;
  const std::int64_t most =
      kind == "product" ? vktune::graph::thin_limit(pairs, vktune::DType::f32) : vktune::kMostPairwiseResults;
  const Making made = kind == "stored" || terms > static_cast<double>(most) ? Making::stored : Making::formula;
  return answer([&] {
    const auto growth =
        grow(kind == "view" ? Making::view : made, elements, source > 0 ? std::optional(source) : std::nullopt);
    return Json{growth.source, growth.is_expansive};
  });
}

Status vktune_describe_kernel(const char* manifest) {
  return answer([&] {
    const vktune::OwnKernel kernel = vktune::load_own_kernel(manifest);
    return Json{{"inputs", std::ranges::count(kernel.signature->tensors, false, &vktune::TensorArgument::is_output)},
                {"files", kernel.files}};
  });
}

/// It stays open until the process ends.
Status vktune_open(int index, Device** device) {
  return guarded([&] { *device = new Device(index); });
}

Status vktune_synchronize(const Device* device) {
  return guarded([&] { device->synchronize(); });
}

int vktune_was_wait_interrupted() {
  return vktune::was_wait_interrupted() ? 1 : 0;
}

/// At the end of a program. Unless `may_wait`, work that is still running is left so.
Status vktune_finish(const Device* device, int may_wait) {
  return guarded([&] {
    if (may_wait != 0 || device->record().is_done()) {
      device->synchronize(vktune::Report::all);
    } else {
      vktune::skip_exit_handlers();
    }
  });
}

Status vktune_flush(const Device* device) {
  return guarded([&] { device->flush(); });
}

Status vktune_reload_winners(const Device* device) {
  return guarded([&] { device->reload_winners(); });
}

Status vktune_set_autotune(int is_on) {
  return guarded([&] { vktune::set_autotune(is_on != 0); });
}

Status vktune_is_autotuning() {
  return answer([] { return Json(vktune::is_autotuning()); });
}

Status vktune_usage(const Device* device) {
  return answer([&] { return describe_usage(*device); });
}

Status vktune_logged_calls() {
  return answer(vktune::logged_calls);
}

Status vktune_memory(const Device* device) {
  return answer([&] {
    const auto [reserved, peak, free] = device->memory();
    return Json{{"reserved_bytes", reserved}, {"peak_reserved_bytes", peak}, {"free_bytes", free}};
  });
}

Status vktune_start_trace(const Device* device) {
  return guarded([&] { device->start_trace(); });
}

Status vktune_stop_trace(const Device* device) {
  return answer([&] {
    Json rows = Json::array();
    for (const vktune::TracedLaunch& launch : device->stop_trace())
      rows.push_back({{"kernel", launch.kernel}, {"problem", launch.problem}, {"seconds", launch.seconds}});
    return rows;
  });
}

Status vktune_upload(const Device* device, const std::byte* source, std::size_t bytes, Buffer** buffer) {
  return guarded([&] { *buffer = new Buffer(device->upload(std::span(source, bytes))); });
}

Status vktune_download(const Device* device, const Buffer* buffer, std::byte* target, std::size_t bytes) {
  return guarded([&] { device->download(target, *buffer, bytes); });
}

void vktune_drop_buffer(const Buffer* buffer) {
  delete buffer;
}

Status vktune_compile(const Device* device, const char* json, Graph** graph) {
  return guarded([&] { *graph = new Graph(*device, json); });
}

/// An output that is null gets a new buffer.
Status vktune_run(const Device* device, const Graph* graph, Buffer* const* inputs, Buffer** outputs) {
  return guarded([&] { run(*device, *graph, inputs, outputs); });
}

Status vktune_report(const Graph* graph) {
  return answer([&] {
    const auto [steps, scratch_bytes, runs, replays] = graph->report();
    return Json{{"steps", steps}, {"scratch_bytes", scratch_bytes}, {"runs", runs}, {"replays", replays}};
  });
}

void vktune_drop_graph(const Graph* graph) {
  delete graph;
}
}
