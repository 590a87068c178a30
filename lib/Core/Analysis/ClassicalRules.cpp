// The operators of the domain ai.onnx.ml. Their element types are left to libonnx.
#include "Analysis/Rules.h"

namespace onnxopt {
namespace {

/// A vector is one sample.
Dim samplesIn(const Type &features) {
  if (features.rank() == 1)
    return 1;
  return features.rank() == 2 ? features.dim(0) : Dim();
}

void inferClassifier(Inference &in) {
  in.setType(0, Type::tensor(ElementType::Unknown, samplesIn(in.type(0))));
  in.setType(1, Type::tensor(ElementType::Float, {samplesIn(in.type(0)), Dim()}));
}

void inferRegressor(Inference &in) {
  const int64_t targets = in.node().intAttribute("n_targets", in.node().intAttribute("targets", 0));
  in.setType(0, Type::tensor(ElementType::Unknown, {samplesIn(in.type(0)), targets > 0 ? Dim(targets) : Dim()}));
}

void inferFeatureExtractor(Inference &in) {
  // Runtimes differ on the rank of what they extract from a vector, or by a matrix of indices.
  if (in.type(0).rank() < 2 || !in.type(1).hasRank() || in.type(1).rank() > 1)
    return setShape(in, std::nullopt);
  Shape shape(in.type(0).shape());
  shape.back() = in.type(1).numElements();
  setShape(in, shape);
}

void inferOneHotEncoder(Inference &in) {
  if (!in.type(0).hasRank())
    return;
  const Attribute *words = in.node().attribute("cats_strings");
  const size_t categories = words ? words->strings().size() : in.node().intsAttribute("cats_int64s").size();
  Shape shape(in.type(0).shape());
  shape.push_back(categories > 0 ? Dim(static_cast<int64_t>(categories)) : Dim());
  in.setType(0, Type::tensor(ElementType::Float, shape));
}

void inferSameShapeInFloat(Inference &in) { in.setType(0, in.type(0).withElementType(ElementType::Float)); }

} // namespace

void addClassicalRules(RuleTable &table) {
  table["Binarizer"] = table["Imputer"] = [](Inference &in) { in.setType(0, in.type(0)); };
  table["CategoryMapper"] = table["LabelEncoder"] = inferSameShape;
  table["Normalizer"] = table["Scaler"] = inferSameShapeInFloat;
  table["LinearClassifier"] = table["SVMClassifier"] = table["TreeEnsembleClassifier"] = inferClassifier;
  table["LinearRegressor"] = table["TreeEnsemble"] = table["TreeEnsembleRegressor"] = inferRegressor;
  table["ArrayFeatureExtractor"] = inferFeatureExtractor;
  table["OneHotEncoder"] = inferOneHotEncoder;
}

} // namespace onnxopt
