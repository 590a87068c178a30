// Operators that make a tensor of a given shape.
#include "Analysis/Rules.h"

namespace onnxopt {
namespace {

void inferConstantOfShape(Inference &in) {
  const Attribute *value = in.node().attribute("value");
  const Tensor fill = value ? value->tensors()[0] : Tensor::ofReals(ElementType::Float, {}, 0.0);
  const auto shape = listOf(in, "", 0);
  in.setType(0, shape ? Type::tensor(fill.elementType(), *shape) : Type::tensor(fill.elementType()));
  if (!shape || !fill.isNumeric() || isReal(fill.elementType()) || fill.numElements() != 1)
    return;
  if (auto contents = tabulate(*shape, [&](ArrayRef<int64_t>) { return fill.integers()[0]; }))
    in.setContents(0, *contents);
}

void inferRange(Inference &in) {
  const Dim start = scalarOf(in, 0), limit = scalarOf(in, 1), delta = scalarOf(in, 2);
  if (isReal(in.type(0).elementType()))
    return setShape(in, Shape(1));
  const Dim count = delta.upperBound() < 0 ? ceilDiv(start - limit, 0 - delta) : ceilDiv(limit - start, delta);
  setShapeAndContents(in, maxOf(count, 0), [&](ArrayRef<int64_t> index) { return start + delta * index[0]; });
}

/// The element type is left to libonnx.
void setOnlyShape(Inference &in, ArrayRef<Dim> shape) { in.setType(0, Type::tensor(ElementType::Unknown, shape)); }

void inferRandom(Inference &in) { setOnlyShape(in, llvm::to_vector_of<Dim, 4>(in.node().intsAttribute("shape"))); }

void inferWindow(Inference &in) { setOnlyShape(in, scalarOf(in, 0)); }

} // namespace

void addGeneratorRules(RuleTable &table) {
  table["ConstantOfShape"] = inferConstantOfShape;
  table["Range"] = inferRange;
  table["RandomNormal"] = table["RandomUniform"] = inferRandom;
  table["RandomNormalLike"] = table["RandomUniformLike"] = table["Bernoulli"] = table["EyeLike"] = inferSameShape;
  table["Multinomial"] = [](Inference &in) {
    setOnlyShape(in, {in.type(0).dim(0), in.node().intAttribute("sample_size", 1)});
  };
  table["BlackmanWindow"] = table["HammingWindow"] = table["HannWindow"] = inferWindow;
  table["MelWeightMatrix"] = [](Inference &in) {
    setOnlyShape(in, {floorDiv(scalarOf(in, 1), 2) + 1, scalarOf(in, 0)});
  };
}

} // namespace onnxopt
