#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "support/text.hpp"
#include "tests/templates/run_formula.hpp"

namespace vktune::test {
namespace {

constexpr auto kRecordedLines = std::to_array<std::string_view>({
#include "tests/templates/recorded_operators.inc"
});

using Recorded = std::vector<std::optional<Scalar>>;  // empty where PyTorch raised an error

struct Record {
  std::string name;
  DType result{};
  std::vector<Scalar> scalars{};
  std::vector<Recorded> outputs{};
};

struct Recording {
  std::vector<Column> inputs;
  std::vector<Record> records;
};

Scalar read_number(const std::string& word, DType dtype) {
  return is_floating(dtype) ? Scalar(std::stod(word)) : Scalar(std::int64_t{std::stoll(word)});
}

Column read_column(const std::string& text, DType dtype) {
  Column column;
  for (const std::string& word : split(text, ' ')) column.push_back(read_number(word, dtype));
  return column;
}

Record read_record(const std::vector<std::string>& fields, DType dtype) {
  const std::vector<std::string> head = split(fields[0], ' ');
  Record record{.name = head[0], .result = parse_dtype(head[2])};
  for (const std::string& word : std::span(head).subspan(3)) {
    const double value = std::stod(word);
    record.scalars.push_back(cast(value == std::trunc(value) ? DType::i64 : DType::f64, value));
  }
  for (const std::string& field : std::span(fields).subspan(1)) {
    Recorded& output = record.outputs.emplace_back();
    for (const std::string& word : split(field, ' ')) {
      output.push_back(word == "_" ? std::nullopt : std::optional(read_number(word, dtype)));
    }
  }
  return record;
}

Recording read_recording(DType dtype) {
  Recording recording;
  for (const std::string_view line : kRecordedLines) {
    const std::vector<std::string> fields = split(line, '|');
    if (parse_dtype(split(fields[0], ' ')[1]) != dtype) continue;
    if (line.starts_with("inputs ")) {
      for (const std::string& field : std::span(fields).subspan(1))
        recording.inputs.push_back(read_column(field, dtype));
    } else {
      recording.records.push_back(read_record(fields, dtype));
    }
  }
  return recording;
}

/// Formulas may order their steps unlike PyTorch, and their terms are of about the size 1, so errors count beside that.
bool agrees(Scalar result, Scalar expected, DType dtype) {
  if (!is_floating(dtype)) return cast(dtype, result) == cast(dtype, expected);
  const double got = to_double(result);
  const double wanted = to_double(cast(dtype, expected));
  if (!std::isfinite(wanted)) return std::isnan(wanted) ? std::isnan(got) : got == wanted;
  return std::abs(got - wanted) <= (dtype == DType::f32 ? 0x1p-20 : 0x1p-47) * std::max(std::abs(wanted), 1.0);
}

void expect_recorded(const Recording& recording, const Record& record, std::span<const Column> outputs, DType dtype) {
  ASSERT_EQ(outputs.size(), record.outputs.size()) << record.name;
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    for (std::size_t row = 0; row < record.outputs[output].size(); ++row) {
      const std::optional<Scalar>& expected = record.outputs[output][row];
      if (!expected || agrees(outputs[output][row], *expected, dtype)) continue;
      ADD_FAILURE() << fmt::format("{}({}, {}, ...) in {} gives {} as output {}, and PyTorch {}", record.name,
                                   to_double(recording.inputs[0][row]), to_double(recording.inputs[1][row]),
                                   to_string(dtype), to_double(outputs[output][row]), output, to_double(*expected));
    }
  }
}

std::vector<Column> on_host(const Formula& formula, const Recording& recording, const Record& record, DType dtype) {
  const DType compute = formula.compute_type(std::vector(formula.inputs(), dtype), record.scalars, {&dtype, 1});
  std::vector<Column> outputs(formula.outputs());
  for (std::size_t row = 0; row < recording.inputs[0].size(); ++row) {
    Column inputs;
    for (std::size_t i = 0; i < formula.inputs(); ++i) inputs.push_back(recording.inputs[i][row]);
    const Column results = formula.evaluate(compute, inputs, record.scalars);
    for (std::size_t i = 0; i < results.size(); ++i) outputs[i].push_back(results[i]);
  }
  return outputs;
}

std::string call_text(const Formula& formula, const Record& record) {
  std::vector<std::string> arguments = {"a", "b", "c", "d", "e"};
  arguments.resize(formula.inputs());
  for (const Scalar scalar : record.scalars) arguments.push_back(fmt::format("{}", to_double(scalar)));
  return fmt::format("{}({})", record.name, join(arguments, ", "));
}

TEST(Operators, AllHaveRecordedValues) {
  std::vector<Record> records = read_recording(DType::f64).records;
  std::ranges::copy(read_recording(DType::i64).records, std::back_inserter(records));
  for (const std::string& name : operator_names()) {
    EXPECT_TRUE(
        std::ranges::any_of(records, [&](const Record& each) { return each.name == name && !each.outputs.empty(); }))
        << name << " needs a case in tools/record_operators.py";
  }
}

TEST(Operators, MatchPyTorchOnTheHost) {
  for (const DType dtype : {DType::f64, DType::i64, DType::boolean}) {
    const Recording recording = read_recording(dtype);
    for (const Record& record : recording.records) {
      const Formula formula(record.name);
      EXPECT_EQ(to_string(formula.result_type(0, dtype)), to_string(record.result))
          << record.name << " of " << to_string(dtype);
      if (!record.outputs.empty())
        expect_recorded(recording, record, on_host(formula, recording, record, dtype), dtype);
    }
  }
}

TEST(Operators, TheExtremesOfEachTypeAreFinite) {
  const Device device;
  const std::vector<std::pair<DType, Column>> extremes = {
      {DType::f16, {65504.0, -65504.0, 0x1p-24}},
      {DType::bf16, {0x1.fep127, -0x1.fep127, 0x1p-133}},
      {DType::f32, {0x1.fffffep127, -0x1.fffffep127, 0x1p-149, -0x1p-127}},
      {DType::i32, {std::int64_t{INT32_MIN}, std::int64_t{INT32_MAX}, std::int64_t{1} << 30}}};
  for (const auto& [dtype, values] : extremes) {
    const std::vector<Column> results = run_terms(device, {"isfinite(a) && !isinf(a)"}, dtype, {values});
    for (const Scalar is_finite : results.at(0)) EXPECT_EQ(to_double(is_finite), 1) << to_string(dtype);
  }
}

class OperatorsOnDevice : public testing::TestWithParam<DType> {};
INSTANTIATE_TEST_SUITE_P(Operators, OperatorsOnDevice, testing::Values(DType::f32, DType::f64, DType::i32, DType::i64),
                         [](const auto& each) { return std::string(to_string(each.param)); });

TEST_P(OperatorsOnDevice, MatchPyTorch) {
  const Device device;
  const DType dtype = GetParam();
  const Recording recording = read_recording(is_floating(dtype) ? DType::f64 : DType::i64);
  std::vector<const Record*> packed;
  std::vector<std::string> terms;
  for (const Record& record : recording.records) {
    const Formula formula(record.name);
    if (record.outputs.size() > 1) {
      std::vector<Column> inputs = recording.inputs;
      inputs.resize(formula.inputs());
      expect_recorded(recording, record, run_formula(device, record.name, dtype, inputs, record.scalars), dtype);
    } else if (!record.outputs.empty()) {
      packed.push_back(&record);
      terms.push_back(call_text(formula, record));
    }
  }
  const std::vector<Column> outputs = run_terms(device, terms, dtype, recording.inputs);
  for (std::size_t i = 0; i < packed.size(); ++i) expect_recorded(recording, *packed[i], {&outputs[i], 1}, dtype);
}

}  // namespace
}  // namespace vktune::test
