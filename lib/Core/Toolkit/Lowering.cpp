#include "onnxopt/Toolkit/Lowering.h"

namespace onnxopt::builders {

Terms Site::operands() const {
  return llvm::map_to_vector(node.operands(), [&](Value *operand) { return term(operand); });
}

double Site::number(StringRef name, double fallback) const {
  return node.attribute(name) ? node.floatAttribute(name, 0) : fallback;
}

std::vector<double> Site::list(StringRef name) const {
  const Attribute *attribute = node.attribute(name);
  if (!attribute)
    return {};
  if (!attribute->tensors().empty()) {
    const Tensor &tensor = attribute->tensors()[0];
    require(tensor.isReadable() && tensor.isNumeric(), "its attribute " + name + " holds no numbers");
    return tensor.reals();
  }
  std::vector<double> numbers(attribute->floats().begin(), attribute->floats().end());
  llvm::append_range(numbers, attribute->ints());
  return numbers;
}

void Site::requireOnly(size_t numOperands, ArrayRef<StringRef> known) const {
  for (size_t index = numOperands; index < node.operands().size(); ++index)
    require(!node.operand(index), "there is no formula for its operand " + Twine(index));
  for (const Attribute &attribute : node.attributes()) {
    // A window of 0 still holds the query's own position.
    const double mostThatIsOff = attribute.name().ends_with("window_size") ? -1 : 0;
    const bool isOff =
        attribute.tensors().empty() &&
        llvm::all_of(list(attribute.name()), [&](double number) { return number <= mostThatIsOff; }) &&
        llvm::all_of(attribute.strings(), [](StringRef word) { return word.equals_insensitive("none"); });
    require(isOff || llvm::is_contained(known, attribute.name()),
            "there is no formula for its attribute " + attribute.name());
  }
}

Terms Site::resultsOf(const Node &made) const {
  return llvm::map_to_vector(made.results(), [&](Value *result) { return term(result); });
}

Terms Site::same(ArrayRef<Term> operands, ArrayRef<Attribute> changes, ArrayRef<StringRef> dropped) const {
  return resultsOf(rewriter.recreate(node, valuesOf(operands), changes, dropped));
}

SmallVector<Attribute> Site::attributes(ArrayRef<StringRef> names) const {
  return filterToVector(node.attributes(),
                        [&](const Attribute &each) { return llvm::is_contained(names, each.name()); });
}

Pattern lowering(StringRef name, StringRef summary, Pattern::Roots roots,
                 std::function<Terms(const Site &)> formula) {
  auto apply = [formula = std::move(formula)](Node &node, Rewriter &rewriter) {
    if (!ops::rowOf(node))
      return rewriter.noMatch();
    // A model of ai.onnx.ml alone need not import ONNX's own domain. This opset has all that the formulas use.
    constexpr int64_t usualOpset = 13;
    const targets::Needs &needs = rewriter.target().needs();
    rewriter.importOpset("", std::clamp(usualOpset, needs.oldestOpset, needs.newestOpset));
    const Site site(node, rewriter);
    const Terms results = formula(site);
    for (size_t index = 0; index < node.results().size(); ++index)
      require(!site.uses(index) || (index < results.size() && results[index]),
              "there is no formula for its result " + Twine(index));
    return rewriter.replaceWith(valuesOf(ArrayRef(results).take_front(node.results().size())));
  };
  return Pattern(name, summary, std::move(roots), apply).allowGrowth();
}

Pattern lowering(StringRef name, StringRef summary, Pattern::Roots roots, Term (*formula)(const Site &)) {
  return lowering(name, summary, std::move(roots), [formula](const Site &site) { return Terms{formula(site)}; });
}

} // namespace onnxopt::builders
