#include "tuner/checkup.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>

#include "support/fail.hpp"
#include "support/platform.hpp"
#include "tuner/worker_client.hpp"

namespace vktune {
namespace {

/// A worker that lacks memory fails at everything, which says nothing of the driver.
void require_healthy_worker(WorkerClient& worker) {
  const std::span tests = self_tests();  // they come first among the proofs
  try {
    worker.prove(static_cast<std::size_t>(std::ranges::find(tests, "barriers", &SelfTest::subject) - tests.begin()));
  } catch (const MeasurementError& error) {
    fail("not even a simple kernel runs, so nothing more was tested. Is memory short? The error was: {}", error.what());
  }
}

}  // namespace

void run_proofs(int device, std::span<Finding> findings, const std::function<void(const Finding&)>& on_done) {
  // They mostly compile. Each takes some of the GPU's memory.
  constexpr std::size_t kMostWorkers = 8;
  std::atomic<std::size_t> next = 0;
  std::mutex reporting;
  std::vector<Finding*> cut_short;
  const auto work = [&] {
    WorkerClient worker(device);
    for (std::size_t i = next++; i < findings.size(); i = next++) {
      Finding& finding = findings[i];
      try {
        finding.verdict = worker.prove(finding.index);
        const std::scoped_lock held(reporting);
        on_done(finding);
      } catch (const MeasurementError&) {
        const std::scoped_lock held(reporting);
        cut_short.push_back(&finding);
      }
    }
  };
  std::vector<std::future<void>> workers;
  while (workers.size() < std::min({kMostWorkers, std::size_t{core_count()}, findings.size()}))
    workers.push_back(std::async(std::launch::async, work));
  for (std::future<void>& each : workers) each.get();

  // A neighbour may have taken the memory, or made the driver reset the GPU.
  WorkerClient alone(device);
  for (Finding* finding : cut_short) {
    try {
      finding->verdict = alone.prove(finding->index);
    } catch (const MeasurementError& error) {
      finding->verdict = {.kind = Verdict::Kind::wrong, .message = error.what()};
      finding->is_cut_short = !alone.has_crashed();
      require_healthy_worker(alone);
    }
    on_done(*finding);
  }
}

}  // namespace vktune
