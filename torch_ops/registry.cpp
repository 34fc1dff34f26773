#include "torch_ops/registry.hpp"

#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>

#include <map>

namespace vk_torch {
namespace {

class Kernel final : public c10::OperatorKernel {
 public:
  Kernel(Body body, Otherwise otherwise) : body_(std::move(body)), otherwise_(otherwise) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/, torch::jit::Stack* stack) const {
    const c10::FunctionSchema& schema = op.schema();
    const Arguments arguments = torch::jit::last(*stack, schema.arguments().size());
    const c10::OptionalDeviceGuard guard(find_device(arguments));
    // Autocast has had its say on this operator, and has none on those that it is composed of.
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::DispatchKey::AutocastPrivateUse1);
    Results results;
    try {
      translated([&] { body_(arguments, results); });
    } catch (const Unsupported& cause) {
      if (otherwise_ == Otherwise::cpu) run_on_cpu(op, stack, cause);
      if (otherwise_ == Otherwise::composite)
        op.callBoxedForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd, *stack);
      return;
    }
    for (std::size_t i = 0; i < arguments.size() && results.size() < schema.returns().size(); ++i) {
      if (is_written(schema.arguments()[i])) results.push_back(arguments[i]);
    }
    torch::jit::drop(*stack, arguments.size());
    for (IValue& result : results) stack->push_back(std::move(result));
  }

 private:
  Body body_;
  Otherwise otherwise_;
};

std::string base_of(const std::string& name) {
  return name.substr(0, name.find('.'));
}

std::optional<c10::OperatorHandle> find_operator(const std::string& name) {
  const std::string base = base_of(name);
  return c10::Dispatcher::singleton().findSchema({base.find("::") == std::string::npos ? "aten::" + base : base,
                                                  name.substr(std::min(base.size() + 1, name.size()))});
}

/// Whether the other has this one's arguments, and then only `outs` more.
bool extends(const c10::FunctionSchema& functional, const c10::FunctionSchema& other, std::size_t outs) {
  const std::span own(functional.arguments());
  const std::span theirs(other.arguments());
  const auto alike = [](const c10::Argument& one, const c10::Argument& two) { return *one.type() == *two.type(); };
  return theirs.size() == own.size() + outs && std::ranges::equal(own, theirs.first(own.size()), alike) &&
         std::ranges::all_of(theirs.last(outs), &c10::Argument::is_out);
}

}  // namespace

torch::Library& new_library(const char* name_space, c10::DispatchKey key) {
  return *new torch::Library(torch::Library::IMPL, name_space, key, __FILE__, __LINE__);
}

std::optional<c10::Device> find_device(Arguments arguments) {
  for (const IValue& argument : arguments) {
    if (argument.isTensor() && argument.toTensor().defined() && argument.toTensor().is_privateuseone())
      return argument.toTensor().device();
    if (const auto device = argument.isList() ? find_device(argument.toListRef()) : std::nullopt) return device;
  }
  return std::nullopt;
}

const c10::FunctionSchema* find_schema(const std::string& name) {
  const auto op = find_operator(name);
  return op ? &op->schema() : nullptr;
}

std::vector<std::string> overloads_of(const std::string& base) {
  static const auto* const kByBase = [] {
    auto* const names = new std::map<std::string, std::vector<std::string>>;
    for (const c10::OperatorName& each : c10::Dispatcher::singleton().getAllOpNames()) {
      if (!each.name.starts_with("aten::")) continue;
      const std::string own = each.name.substr(std::string_view("aten::").size());
      const std::string name = each.overload_name.empty() ? own : own + "." + each.overload_name;
      if (find_schema(name) != nullptr) (*names)[own].push_back(name);
    }
    return names;
  }();
  return kByBase->contains(base) ? kByBase->at(base) : std::vector<std::string>();
}

std::string find_form(const std::string& name, Form form) {
  const c10::FunctionSchema* const functional = find_schema(name);
  if (functional == nullptr) return {};
  const std::size_t outs = form == Form::out ? functional->returns().size() : 0;
  for (const std::string& other : overloads_of(base_of(name) + (form == Form::out ? "" : "_"))) {
    if (other != name && extends(*functional, *find_schema(other), outs)) return other;
  }
  return {};
}

void add_body(const std::string& name, Body body, Otherwise otherwise) {
  static torch::Library& aten = new_library("aten", c10::DispatchKey::PrivateUse1);
  if (find_schema(name) == nullptr) return;
  // Another library's operator has its namespace in its name.
  const std::size_t colons = name.find("::");
  auto kernel = torch::CppFunction::makeFromBoxedFunctor(std::make_unique<Kernel>(std::move(body), otherwise));
  if (colons == std::string::npos) {
    aten.impl(name.c_str(), std::move(kernel));
  } else {
    new_library(name.substr(0, colons).c_str(), c10::DispatchKey::PrivateUse1).impl(name.c_str(), std::move(kernel));
  }
}

void add_alias(const std::string& name, const std::string& other) {
  add_body(name, [op = find_operator(other).value()](Arguments arguments, Results& results) {
    torch::jit::Stack stack = arguments.vec();
    op.callBoxed(stack);
    results.assign(stack.begin(), stack.end());
  });
}

void store_in_out(const Tensor& out, const Tensor& result) {
  require_current_device(out);
  TORCH_CHECK(c10::canCast(result.scalar_type(), out.scalar_type()), "result type ", result.scalar_type(),
              " can't be cast to the desired output type ", out.scalar_type());
  at::native::resize_output(out, result.sizes());
  out.copy_(result);
}

void add_out_form(const std::string& name, const Body& functional, Overlap overlap) {
  const c10::FunctionSchema* const schema = find_schema(name);
  if (schema == nullptr) return;
  add_body(name, [functional, overlap, count = schema->returns().size()](Arguments arguments, Results& results) {
    const Arguments outs = arguments.slice(arguments.size() - count);
    for (const IValue& out : outs) {
      at::assert_no_internal_overlap(out.toTensor());
      for (const IValue& input : arguments.slice(0, arguments.size() - count)) {
        if (overlap == Overlap::refused && input.isTensor()) at::assert_no_overlap(out.toTensor(), input.toTensor());
      }
    }
    functional(arguments, results);
    for (std::size_t i = 0; i < outs.size(); ++i) {
      const Tensor& out = outs[i].toTensor();
      const Tensor result = std::exchange(results[i], out).toTensor();
      if (result.defined()) store_in_out(out, result);
    }
  });
}

void add_with_out_form(const std::string& name, const Body& body, Overlap overlap) {
  add_body(name, body);
  const c10::FunctionSchema* const schema = find_schema(name);
  const auto is_new_tensor = [](const c10::Argument& each) {
    return *each.type() == *c10::TensorType::get() && !is_written(each);
  };
  if (schema != nullptr && !schema->returns().empty() && std::ranges::all_of(schema->returns(), is_new_tensor))
    add_out_form(find_form(name, Form::out), body, overlap);
}

const Tensor& tensor_or_undefined(const IValue& value) {
  static const Tensor kUndefined;
  return value.isNone() ? kUndefined : value.toTensor();
}

}  // namespace vk_torch
