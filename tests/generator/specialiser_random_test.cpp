// Random GLSL goes through the specialiser and runs on the device. The host runs the same programs as closures.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <spirv-tools/libspirv.hpp>

#include "generator/shader_compiler.hpp"
#include "tests/helpers/dice.hpp"
#include "tests/helpers/scratch.hpp"
#include "vktune/vktune.hpp"

namespace vktune::test {
namespace {

class RandomProgram {
 public:
  using Word = std::uint32_t;

  /// Its GLSL defines `uint program(uint x)`.
  explicit RandomProgram(std::uint64_t seed) : dice_(seed) {
    for (const Word length : {1U, 2U, 5U}) add_function(length);
    glsl_ += "uint program(uint x) { uint q = x / 2, y = f2(x, q); return y + 3 * q + 5 * g + 7 * trace; }\n";
  }

  const std::string& glsl() const { return glsl_; }

  Word run(Word input) const {
    Globals globals;
    Word q = input / 2;
    const Word y = invoke(functions_.back(), globals, input, q);
    return y + (3 * q) + (5 * globals.g) + (7 * globals.trace);
  }

 private:
  struct Globals {
    Word g = 2, trace = 0;
  };
  struct Frame {
    Globals& globals;
    Word p, q, a = 1, result = 0;
    std::array<Word, 4> r{3, 2, 1, 0}, v{0, 1, 2, 3}, w{4, 5, 6, 7}, counters{};
  };
  enum class Flow : std::uint8_t { onward, breaks, continues, returns };

  template <typename Result>
  struct Piece {
    std::string text;
    std::function<Result(Frame&)> run;
  };
  using Value = Piece<Word>;
  using Action = Piece<Flow>;

  struct Nest {
    int depth = 0;
    std::size_t loops = 0;
    bool can_break = false;
  };

  static Word invoke(const Action& body, Globals& globals, Word p, Word& q) {
    Frame f{.globals = globals, .p = p, .q = q};
    if (body.run(f) != Flow::returns) f.result = f.a + f.r[1] + f.v[2] + f.w[3];
    q = f.q;
    return f.result;
  }

  void add_function(Word length) {
    Action body = block({}, length);
    glsl_ += fmt::format(
        "uint f{}(uint p, inout uint q) {{\nuint a = 1, r[4] = {{3, 2, 1, 0}}; uvec4 v = uvec4(0, 1, 2, 3);\n"
        "S s = S(0, uvec2[](uvec2(4, 5), uvec2(6, 7)));\n{}return a + r[1] + v.z + s.w[1].y;\n}}\n",
        functions_.size(), body.text);
    functions_.push_back(std::move(body));
  }

  static Value number(Word n) {
    return {fmt::format("{}u", n), [=](Frame&) { return n; }};
  }
  static Value counter(std::size_t loop) {
    return {fmt::format("i{}", loop), [=](Frame& f) { return f.counters.at(loop); }};
  }
  Word small() { return static_cast<Word>(dice_.between(0, 3)); }

  Piece<Word*> place(Nest nest) {
    const Value plain = nest.loops > 0 ? counter(nest.loops - 1) : number(small());
    const Value i = dice_.one_in(6) ? value(nest, 1) : plain;
    const auto at = [=](Frame& f) { return i.run(f) % 4; };
    return dice_.pick<Piece<Word*>>({
        {"a", [](Frame& f) { return &f.a; }},
        {"p", [](Frame& f) { return &f.p; }},
        {"q", [](Frame& f) { return &f.q; }},
        {"g", [](Frame& f) { return &f.globals.g; }},
        {fmt::format("r[{} % 4]", i.text), [=](Frame& f) { return &f.r.at(at(f)); }},
        {fmt::format("v[{} % 4]", i.text), [=](Frame& f) { return &f.v.at(at(f)); }},
        {fmt::format("s.w[{0} % 4 / 2][{0} % 2]", i.text), [=](Frame& f) { return &f.w.at(at(f)); }},
    });
  }

  /// With no side effects.
  Value value(Nest nest, int depth = 2) {
    if (depth == 0 || dice_.one_in(3)) {
      if (dice_.one_in(4)) return number(dice_.pick<Word>({0, 1, 2, 3, 31, 0x7fffffff, 0x80000000, 0xffffffff}));
      if (nest.loops > 0 && dice_.one_in(3)) return counter(small() % nest.loops);
      const Piece<Word*> source = place(nest);
      return {source.text, [=](Frame& f) { return *source.run(f); }};
    }
    using Form = std::pair<const char*, Word (*)(Word, Word)>;
    const Form form = dice_.pick<Form>({
        {"({} + {})", [](Word x, Word y) { return x + y; }},
        {"({} - {})", [](Word x, Word y) { return x - y; }},
        {"({} * {})", [](Word x, Word y) { return x * y; }},
        {"({} ^ ~{})", [](Word x, Word y) { return x ^ ~y; }},
        {"({} / ({} | 1))", [](Word x, Word y) { return x / (y | 1); }},
        {"({} << {} % 32)", [](Word x, Word y) { return x << y % 32; }},
        {"uint(int({}) >> {} % 32)", [](Word x, Word y) { return static_cast<Word>(static_cast<int>(x) >> y % 32); }},
        {"uint(int({}) / int({} % 8 + 1))",
         [](Word x, Word y) { return static_cast<Word>(static_cast<int>(x) / static_cast<int>((y % 8) + 1)); }},
        {"uint(min(int({}), int({})))",
         [](Word x, Word y) { return static_cast<int>(x) < static_cast<int>(y) ? x : y; }},
        {"({} % 2 == 0 ? {} : 5)", [](Word x, Word y) { return x % 2 == 0 ? y : 5; }},
        {"(kTable[{} % 4] + {})", [](Word x, Word y) { return 9 - (x % 4) + y; }},
    });
    const Value x = value(nest, depth - 1);
    const Value y = value(nest, depth - 1);
    return {fmt::format(fmt::runtime(form.first), x.text, y.text),
            [=](Frame& f) { return form.second(x.run(f), y.run(f)); }};
  }

  Value call_or_value(Nest nest) {
    if (functions_.empty() || !dice_.one_in(4)) return value(nest);
    const std::size_t callee = small() % functions_.size();
    const Value p = value(nest);
    const Piece<Word*> q = place(nest);
    return {fmt::format("f{}({}, {})", callee, p.text, q.text),
            [=, this](Frame& f) { return invoke(functions_[callee], f.globals, p.run(f), *q.run(f)); }};
  }

  Piece<bool> condition(Nest nest) {
    const Value x = call_or_value(nest);
    const Word limit = 1 + small();
    Piece<bool> first{fmt::format("{} % 5 < {}", x.text, limit), [=](Frame& f) { return x.run(f) % 5 < limit; }};
    if (!dice_.one_in(4)) return first;
    const Piece<bool> second = condition(nest);
    const bool is_or = dice_.one_in(2);
    return {fmt::format("({} {} {})", first.text, is_or ? "||" : "&&", second.text),
            [=](Frame& f) { return first.run(f) == is_or ? is_or : second.run(f); }};
  }

  Action assignment(Nest nest) {
    const Value x = call_or_value(nest);
    const Piece<Word*> target = place(nest);
    const bool swizzles = dice_.one_in(6);
    return {fmt::format("{{ uint x = {}; trace = trace * 31 + x; {} = x; {}}}\n", x.text, target.text,
                        swizzles ? "v.wx = s.w[0]; s.w[0].yx = v.yz; " : ""),
            [=](Frame& f) {
              const Word result = x.run(f);
              f.globals.trace = (f.globals.trace * 31) + result;
              *target.run(f) = result;
              if (swizzles) std::tie(f.v[3], f.v[0], f.w[1], f.w[0]) = std::tuple(f.w[0], f.w[1], f.v[1], f.v[2]);
              return Flow::onward;
            }};
  }

  Action jump(Nest nest) {
    if (nest.can_break && dice_.one_in(2)) return {"break;\n", [](Frame&) { return Flow::breaks; }};
    if (nest.loops > 0 && dice_.one_in(2)) return {"continue;\n", [](Frame&) { return Flow::continues; }};
    const Value x = call_or_value(nest);
    return {fmt::format("return {};\n", x.text), [=](Frame& f) {
              f.result = x.run(f);
              return Flow::returns;
            }};
  }

  Action selection(Nest nest) {
    const Piece<bool> test = condition(nest);
    const Action yes = block(nest, small() % 3);
    const Action no = block(nest, small() % 2);
    return {fmt::format("if ({}) {{\n{}}} else {{\n{}}}\n", test.text, yes.text, no.text),
            [=](Frame& f) { return (test.run(f) ? yes : no).run(f); }};
  }

  Action cases(Nest nest) {
    nest.can_break = true;
    const Value x = call_or_value(nest);
    const std::array arms{block(nest, 1), block(nest, small() % 2), block(nest, 1)};
    const bool has_default = dice_.one_in(2);
    return {fmt::format("switch ({} % 4) {{\ncase 0u: {}{}: {}case 2u: {}}}\n", x.text, arms[0].text,
                        has_default ? "default" : "case 1u", arms[1].text, arms[2].text),
            [=](Frame& f) {
              Word arm = x.run(f) % 4;
              if (arm == 3 && has_default) arm = 1;
              Flow flow = Flow::onward;
              while (arm < 3 && flow == Flow::onward) flow = arms.at(arm++).run(f);
              return flow == Flow::breaks ? Flow::onward : flow;
            }};
  }

  Action loop(Nest nest) {
    const Value bound = dice_.one_in(4) ? value(nest) : number(small());
    const std::size_t i = nest.loops++;
    nest.can_break = true;
    const Piece<bool> test = dice_.one_in(4) ? condition(nest) : Piece<bool>{"true", [](Frame&) { return true; }};
    const Value step = call_or_value(nest);
    const Action body = block(nest, 1 + (small() % 2));
    const Word form = small();
    constexpr std::array kForms{"{{ uint i{0} = 0; {1} do {{\n{4}}} while ({3}, ++trace, ++i{0}, {2}); }}\n",
                                "{1} for (uint i{0} = 0;; {3}, ++trace, ++i{0}) {{ if (!({2})) break;\n{4}}}\n",
                                "{1} for (uint i{0} = 0; {2}; {3}, ++trace, ++i{0}) {{\n{4}}}\n"};
    return {fmt::format(fmt::runtime(kForms.at(std::min(form, 2U))), i, dice_.one_in(3) ? "" : "[[unroll]]",
                        fmt::format("i{} < {} % 4 && {}", i, bound.text, test.text), step.text, body.text),
            [=](Frame& f) {
              Word& turn = f.counters.at(i);
              for (turn = 0; (form == 0 && turn == 0) || (turn < bound.run(f) % 4 && test.run(f)); ++turn) {
                const Flow flow = body.run(f);
                if (flow == Flow::returns) return flow;
                if (flow == Flow::breaks) break;
                step.run(f);
                ++f.globals.trace;
              }
              return Flow::onward;
            }};
  }

  Action statement(Nest nest) {
    if (++nest.depth > 3 || dice_.one_in(3)) return assignment(nest);
    return (this->*dice_.pick({&RandomProgram::selection, &RandomProgram::selection, &RandomProgram::loop,
                               &RandomProgram::loop, &RandomProgram::cases}))(nest);
  }

  Action block(Nest nest, Word length) {
    std::vector<Action> actions;
    while (actions.size() < length) actions.push_back(statement(nest));
    if (nest.depth > 0 && dice_.one_in(nest.can_break ? 3 : 6)) actions.push_back(jump(nest));
    std::string text;
    for (const Action& action : actions) text += action.text;
    return {text, [=](Frame& f) {
              for (const Action& action : actions) {
                if (const Flow flow = action.run(f); flow != Flow::onward) return flow;
              }
              return Flow::onward;
            }};
  }

  Dice dice_;
  std::vector<Action> functions_;
  std::string glsl_ =
      "struct S { uint m; uvec2 w[2]; };\nconst uint kTable[4] = {9, 8, 7, 6};\nuint g = 2, trace = 0;\n";
};

TEST(SpecialiserOnDevice, RandomProgramsGiveWhatTheHostComputes) {
  constexpr std::uint32_t kThreads = 16;
  const Scratch scratch;
  const ScopedEnvironment database("VKTUNE_DB", scratch / "a.db");
  const Device device(0);
  const std::string head = "#extension GL_EXT_control_flow_attributes : require\n";
  const std::string entry = "layout(local_size_x = 16) in;\nvoid main() { const uint i = gl_LocalInvocationID.x; ";
  for (std::uint64_t seed = 0; seed < 8 * rounds(); ++seed) {
    const RandomProgram program(seed);
    SCOPED_TRACE(fmt::format("seed {}:\n{}", seed, program.glsl()));
    const auto alone = [&](const std::string&) {
      return fmt::format("{}{}shared uint y;\n{}y = program(i); }}\n", head, program.glsl(), entry);
    };
    const Spirv spirv =
        compile_shader({.source = std::make_shared<ShaderSource>("a.comp", alone), .defines = {}}).spirv;
    ASSERT_TRUE(spvtools::SpirvTools(SPV_ENV_VULKAN_1_3).Validate(spirv));

    scratch.write("a.comp",
                  "#include \"vktune/arguments.glsl\"\n" + program.glsl() + entry + "store_y(i, int(program(i))); }\n");
    const std::string name = device.load_kernel(scratch.write(fmt::format("program{}.json", seed), R"({
      "sizes": {"n": 16}, "inputs": {}, "outputs": {"y": {"shape": ["n"], "dtype": "i32"}},
      "shader": "a.comp", "groups": "1", "reference": {"shader": "a.comp", "groups": "1"}})"));
    std::vector<std::uint32_t> expected(kThreads);
    const Buffer y = device.upload(expected);
    device.launch({.kernel = name, .tensors = {{.data = y, .dtype = DType::i32, .shape = {kThreads}}}});
    for (std::uint32_t i = 0; i < kThreads; ++i) expected[i] = program.run(i);
    ASSERT_EQ(device.download<std::uint32_t>(y), expected);
  }
}

}  // namespace
}  // namespace vktune::test
