// What vktune does on GPUs that the tests cannot run on, and on devices that pass for them.

#include <gtest/gtest.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "db/contents.hpp"
#include "db/locations.hpp"
#include "db/prune.hpp"
#include "generator/workload.hpp"
#include "runtime/selection/selector.hpp"
#include "runtime/vulkan/driver_faults.hpp"
#include "tests/helpers/command.hpp"
#include "tests/helpers/made_up_runs.hpp"

namespace vktune::test {
namespace {

class OtherDevices : public testing::Test {
 protected:
  static TuningData shipped() {
    TuningData data;
    for (const auto& file : std::filesystem::directory_iterator(source_folder() / "db/shipped")) {
      if (file.path().extension() != ".json") continue;
      const Contents contents = read_contents(file.path());
      data.winners.insert(data.winners.end(), contents.winners.begin(), contents.winners.end());
      data.ceilings.insert(data.ceilings.end(), contents.ceilings.begin(), contents.ceilings.end());
    }
    return data;
  }

  Selection pick(const DeviceInfo& device, const std::string& problem) const {
    const Selector selector(library, device, data);
    return selector.choose(SearchSpace(library, device, parse_problem(problem)->dense_call())).selection;
  }

  static Json first_device() { return Json::parse(vktune({"devices", "--json"}).out)["devices"][0]; }

  TemplateLibrary library;
  TuningData data = shipped();
  Scratch scratch;
  std::string large = "gemm:m=4096,n=4096,k=4096";
};

TEST_F(OtherDevices, AGeForceTakesNoTermsAndNoWinnerOfAnH100) {
  for (const char* name : {"geforce-rtx-2080-ti", "geforce-rtx-3090", "geforce-rtx-4090"}) {
    const DeviceInfo device = recorded_device(name);
    ASSERT_GT(data.winners.size(), 1000);
    const Selector selector(library, device, data);
    for (const std::string& workload : builtin_workload_names()) {
      for (const WorkloadEntry& entry : builtin_workload(workload, {DType::f32, DType::f16}).entries) {
        const Choice choice = selector.choose(SearchSpace(library, device, entry.problem->dense_call()));
        EXPECT_EQ(choice.selection.source, Source::default_rule) << name;
        EXPECT_FALSE(choice.config.kernel->name.ends_with("split")) << name << ": " << entry.problem->key();
      }
    }
    EXPECT_TRUE(pick(device, large + ",dtype=f16").config.starts_with("gemm/matrix"));
  }
}

TEST_F(OtherDevices, TermsPayByTheMeasuredRatesWhoeverMadeTheGpu) {
  DeviceInfo device = hopper_device();
  device.identity = {.name = "Unknown", .vendor_id = 1, .device_id = 1, .driver = "1"};
  device.traits.flops_per_byte = 100;  // so that no other device is like it
  const auto kernel_at = [&](double gain, const std::string& more) {
    device.traits.f16_matrix_gain = device.traits.bf16_matrix_gain = gain;
    const std::string config = pick(device, large + more).config;
    return config.substr(0, config.find(':'));
  };
  EXPECT_EQ(kernel_at(10, ""), "gemm/split");
  EXPECT_EQ(kernel_at(6, ""), "gemm/tiled");
  EXPECT_EQ(kernel_at(6, ",precision=high"), "gemm/split");
  EXPECT_EQ(kernel_at(0, ",precision=medium"), "gemm/tiled") << "with no measurement";
  EXPECT_EQ(kernel_at(10, ",dtype=f16"), "gemm/packed");
  EXPECT_EQ(kernel_at(0, ",dtype=f16"), "gemm/matrix");
  EXPECT_EQ(kernel_at(0.8, ",dtype=f16"), "gemm/tiled") << "as where a driver emulates them";
}

TEST_F(OtherDevices, AWinnerIsLentOnlyWhereLimitsAndCeilingsAgree) {
  DeviceInfo twin = hopper_device();
  twin.identity = {.name = "Twin", .vendor_id = 1, .device_id = 1, .driver = "1"};
  EXPECT_EQ(pick(twin, large).source, Source::similar_device);
  const std::vector<void (*)(DeviceInfo&)> changes = {[](DeviceInfo& device) { device.traits = {}; },
                                                      [](DeviceInfo& device) { device.traits.f16_matrix_gain = 4; },
                                                      [](DeviceInfo& device) { device.traits.flops_per_byte = 90; },
                                                      [](DeviceInfo& device) { device.min_subgroup_size = 16; },
                                                      [](DeviceInfo& device) { device.max_shared_bytes = 65536; },
                                                      [](DeviceInfo& device) { device.kind = DeviceKind::integrated; }};
  for (const auto change : changes) {
    DeviceInfo other = twin;
    change(other);
    EXPECT_EQ(pick(other, large).source, Source::default_rule);
  }
}

TEST_F(OtherDevices, NoManifestGoesByAVendor) {
  for (const auto& [name, kernel] : library.all())
    EXPECT_EQ(std::ranges::count(kernel.inputs, Symbol("is_nvidia"), &NameUse::symbol), 0) << name;
}

TEST_F(OtherDevices, EveryTunedTemplateHasItsSubgroupSizeAsAParameter) {
  for (const auto& [name, kernel] : library.all()) {
    const bool is_of_workgroups = name == "gemm/tensor";
    EXPECT_TRUE(kernel.family.empty() || is_of_workgroups ||
                std::ranges::count(kernel.parameters, "SUBGROUP", &Parameter::name) == 1)
        << name;
  }
  const DeviceInfo arc = recorded_device("intel-dg2");
  const SearchSpace space(library, arc, parse_problem("reduce:kind=softmax,shape=512x512")->dense_call());
  for (const std::uint32_t size : {8U, 16U, 32U})
    EXPECT_EQ(space.plan(library.parse_config(fmt::format("reduce/rows:SUBGROUP={}", size)))
                  .dispatches.at(0)
                  .shader.subgroup_size,
              size);
  EXPECT_TRUE(space.objection(library.parse_config("reduce/rows:SUBGROUP=64")));
}

TEST_F(OtherDevices, KnownFaultsAreWorkedAround) {
  for (const bool is_rdna3 : {false, true}) {
    DeviceInfo radeon = recorded_device("amd-navi31");
    work_around_faults(radeon, {.id = VK_DRIVER_ID_AMD_PROPRIETARY, .has_mixed_dot_products = is_rdna3});
    EXPECT_EQ(radeon.features.cooperative_matrix, is_rdna3);
    EXPECT_EQ(radeon.matrices.empty(), !is_rdna3);
  }
  for (const std::uint32_t lanes : {8U, 16U}) {
    DeviceInfo lavapipe = hopper_device();
    lavapipe.max_subgroup_size = lanes;
    work_around_faults(lavapipe, {.id = VK_DRIVER_ID_MESA_LLVMPIPE});
    EXPECT_EQ(lavapipe.features.cooperative_matrix, lanes == 8);
  }
  EXPECT_TRUE(pick(recorded_device("intel-dg2"), large + ",dtype=f16").config.starts_with("gemm/tiled"));
  EXPECT_TRUE(pick(recorded_device("intel-bmg"), large + ",dtype=f16").config.starts_with("gemm/matrix"));
  EXPECT_TRUE(pick(recorded_device("nvk-ampere"), large + ",dtype=f16").config.starts_with("gemm/matrix"));
}

TEST_F(OtherDevices, ChipsWithNoIdKeepTheirResultsApart) {
  MadeUpRuns runs;
  const std::filesystem::path path = scratch / "a.db";
  const std::vector<DeviceIdentity> chips = {{"llvmpipe (LLVM 19, 256 bits)", 0x10005, 0, "llvmpipe 1"},
                                             {"Apple M1 (G13G B1)", 0x10005, 0, "Honeykrisp 1"},
                                             {"Apple M2 Max (G14C B1)", 0x10005, 0, "Honeykrisp 1"}};
  for (const DeviceIdentity& chip : chips) {
    runs.device.identity = chip;
    runs.device.kind = &chip == &chips.front() ? DeviceKind::cpu : DeviceKind::integrated;
    work_around_faults(runs.device, {});
    const SearchSpace space(library, runs.device, parse_problem(made_up_problem(64))->dense_call());
    const auto source = [&] {
      return Selector(library, runs.device, {.winners = read_contents(path).winners}).choose(space).selection.source;
    };
    if (std::filesystem::exists(path)) {
      EXPECT_EQ(source(), Source::default_rule) << chip.name;
    }
    runs.write(path, {{.m = 64, .config = "BM=32", .time_ns = 10}});
    EXPECT_EQ(source(), Source::exact);
  }
  EXPECT_EQ(prune(path, library, {.old_drivers = true}).winners, 0);
  EXPECT_EQ(read_contents(path).winners.size(), 3);
  EXPECT_TRUE(chips[0].same_model({"llvmpipe (LLVM 23, 512 bits)", 0x10005, 0, "llvmpipe 2"}));
}

TEST_F(OtherDevices, DisabledFeaturesTakeWithThemWhatBuildsOnThem) {
  const Json whole = first_device();
  {
    const ScopedEnvironment masked("VKTUNE_DISABLE", " Float16, int64,");
    const Json device = first_device();
    for (const char* name : {"\"float16", "int64", "cooperative_matrix"})
      EXPECT_FALSE(has(device["features"].dump(), {name}));
    EXPECT_TRUE(has(device["features"].dump(), {"storage16"}));
    EXPECT_EQ(device["matrices"], Json::array());
    EXPECT_NE(device["driver"], whole["driver"]) << "its results must not replace those of the whole device";
  }
  {
    const ScopedEnvironment masked("VKTUNE_DISABLE", "all");
    EXPECT_EQ(first_device()["features"], Json::array());
    EXPECT_TRUE(exits(0, {"bench", "--budget", "10ms", "--problem", "reduce:kind=softmax,shape=33x77"}, {"yes"}));
  }
  const ScopedEnvironment masked("VKTUNE_DISABLE", "matrices");
  EXPECT_TRUE(exits(2, {"devices"}, {"VKTUNE_DISABLE", "'matrices'", "cooperative_matrix"}));
}

TEST_F(OtherDevices, ResultsWithFeaturesOffNeverServeOrReplaceThoseOfTheWholeDevice) {
  MadeUpRuns runs;
  const std::filesystem::path path = scratch / "a.db";
  const DeviceInfo whole = runs.device;
  const SearchSpace space(library, whole, parse_problem(made_up_problem(64))->dense_call());
  const auto source = [&] {
    return Selector(library, whole, {.winners = read_contents(path).winners}).choose(space).selection.source;
  };
  runs.device.identity.driver += " without cooperative_matrix";
  runs.write(path, {{.m = 64, .config = "BM=32", .time_ns = 10}});
  Store(path, Store::Mode::write)
      .set_ceilings({.device = runs.device.identity, .size = {}, .ceilings = {.copy_gb_per_s = 1, .f32_tflops = 1}});
  EXPECT_EQ(source(), Source::default_rule);
  EXPECT_TRUE(load_ceilings(path, runs.device.identity).is_known());
  EXPECT_FALSE(load_ceilings(path, whole.identity).is_known());

  runs.device = whole;
  runs.write(path, {{.m = 64, .config = "BM=16", .time_ns = 10}});
  EXPECT_EQ(source(), Source::exact);
  EXPECT_EQ(prune(path, library, {.old_drivers = true}).winners, 0);
}

TEST_F(OtherDevices, AGpuWithNoStoredCeilingsIsProbedOnce) {
  if (cpu_device() != 0) GTEST_SKIP() << "lavapipe must be the only device, to pass for a GPU";
  const InjectedFaults faults;
  const ScopedEnvironment gpu("VKTUNE_TEST_GPU", "Emulator");
  const ScopedEnvironment cache("VKTUNE_CACHE", scratch / "cache");
  const std::vector<std::string> explain = {"explain", "--problem", large + ",dtype=f16"};
  {
    const ScopedEnvironment no_probe("VKTUNE_PROBE", "0");
    EXPECT_TRUE(exits(0, explain, {"config:  gemm/matrix"}));
    EXPECT_FALSE(std::filesystem::exists(scratch / "cache/checks"));
  }
  const std::string probed = vktune(explain).out;
  const std::filesystem::path entry = std::filesystem::directory_iterator(scratch / "cache/checks")->path();
  EXPECT_TRUE(has(read_file(entry, kMiB), {"f32_tflops", "f16_matrix_tflops"}));
  std::filesystem::remove_all(scratch / "cache/pipelines");
  EXPECT_EQ(vktune(explain).out, probed);
  EXPECT_FALSE(std::filesystem::exists(scratch / "cache/pipelines"));
}

TEST_F(OtherDevices, ADriverThatIsOnlyForPortabilityIsFound) {
  if (cpu_device() < 0) GTEST_SKIP() << "lavapipe stands in for MoltenVK";
  const Instance loaded;
  std::string path;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (has(line, {"libvulkan_lvp"})) path = line.substr(line.find('/'));
  }
  const Json manifest = {{"file_format_version", "1.0.1"},
                         {"ICD", {{"library_path", path}, {"api_version", "1.3.0"}, {"is_portability_driver", true}}}};
  const ScopedEnvironment driver("VK_DRIVER_FILES", scratch.write("portable.json", manifest.dump()));
  EXPECT_TRUE(exits(0, {"devices"}, {"0: llvmpipe"}));
}

}  // namespace
}  // namespace vktune::test
