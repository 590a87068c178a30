// The ranges of attributes. A schema says only of what kind one is, so they go by its name.
#include "Verify/Generation/Proposer.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt::verify {
namespace {

/// By "OPERATOR.ATTRIBUTE", or by the attribute alone. "|" parts the words.
constexpr std::pair<StringRef, StringRef> wordsOfAttributes[] = {
    {"BitShift.direction", "LEFT|RIGHT"},
    {"DepthToSpace.mode", "DCR|CRD"},
    {"GridSample.mode", "linear|nearest|cubic|bilinear|bicubic"},
    {"Pad.mode", "constant|reflect|edge|wrap"},
    {"RoiAlign.coordinate_transformation_mode", "half_pixel|output_half_pixel"},
    {"RoiAlign.mode", "avg|max"},
    {"SpaceToDepth.mode", "DCR|CRD"},
    {"approximate", "none|tanh"},
    {"auto_pad", "NOTSET|VALID|SAME_UPPER|SAME_LOWER"},
    {"coordinate_transformation_mode",
     "half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|asymmetric"},
    {"direction", "forward|reverse|bidirectional"},
    {"equation",
     "ij,jk->ik|ij,kj->ik|ij,jk->ki|ij,ij->ij|bij,bjk->bik|...ij,...jk->...ik|i,i->|i,j->ij|ij->ji|ij->i|ii->i"},
    {"keep_aspect_ratio_policy", "stretch|not_larger|not_smaller"},
    {"mode", "nearest|linear|cubic"},
    {"nearest_mode", "round_prefer_floor|round_prefer_ceil|floor|ceil"},
    {"norm", "MAX|L1|L2"},
    {"padding_mode", "zeros|border|reflection"},
    {"post_transform", "NONE|SOFTMAX|LOGISTIC|SOFTMAX_ZERO|PROBIT"},
    {"reduction", "none|add|mul|max|min|sum|mean"},
};

/// The rest of the attributes that are one integer are taken for flags.
constexpr StringRef counts[] = {"blocksize",  "block_size",  "hidden_size",    "kv_num_heads",
                                "num_groups", "num_heads",   "output_height",  "output_width",
                                "p",          "q_num_heads", "sampling_ratio", "size"};

} // namespace

ArrayRef<std::pair<StringRef, Attribute::Kind>> Proposer::attributeNames() const {
  return definition ? definition->attributes : ArrayRef<std::pair<StringRef, Attribute::Kind>>();
}

bool Proposer::isRequired(StringRef attribute) const {
  return definition && llvm::is_contained(definition->requiredAttributes, attribute);
}

int64_t Proposer::integerAttribute(StringRef name) {
  if (name == "axis") {
    const bool addsAxis = llvm::is_contained({"Flatten", "OneHot"}, operation.opType);
    return random.between(-rank(), addsAxis ? rank() : rank() - 1);
  }
  if (name == "to" || name.ends_with("dtype") || name.ends_with("datatype"))
    return random.between(static_cast<int64_t>(ElementType::Float), static_cast<int64_t>(ElementType::BFloat16));
  if (name == "stash_type")
    return static_cast<int64_t>(ElementType::Float);
  if (name == "num_outputs")
    return std::ssize(operation.results);
  if (name == "group")
    return random.among<int64_t>({1, 2, rank() > 1 ? std::max<int64_t>(dataDims()[1], 1) : 1});
  if (llvm::is_contained({"start", "end", "k"}, name))
    return random.between(-rank() - 1, rank() + 1);
  return llvm::is_contained(counts, name) ? random.between(1, 3) : random.between(0, 1);
}

Integers Proposer::integersAttribute(StringRef name) {
  const int64_t numSpatial = std::max<int64_t>(rank() - 2, 1);
  auto several = [&](int64_t count, int64_t low, int64_t high) {
    return random.several(count, [&] { return random.oneIn(3) ? low : random.between(low, high); });
  };
  if (name == "perm")
    return random.permutation(rank());
  if (name == "axes")
    return axesOperand();
  if (name == "split")
    return partsOf(lengthOfAxis(), std::ssize(operation.results));
  if (name == "starts" || name == "ends")
    return sliceBounds(name == "ends", 1);
  if (name == "pads")
    return several(2 * (operation.opType == "Pad" ? rank() : numSpatial), 0, 2);
  if (name == "output_padding")
    return several(numSpatial, 0, 1);
  const std::optional<Integers> filters = dimsOf(1);
  if (name == "kernel_shape" && filters && filters->size() > 2)
    return Integers(ArrayRef(*filters).drop_front(2));
  return several(numSpatial, 1, name == "output_shape" ? 8 : 3);
}

double Proposer::realAttribute(StringRef name) {
  if (name == "epsilon")
    return random.among({1e-12, 1e-6, 1e-5, 1e-3, 0.1, 1.0});
  const Numbers kind = random.among({Numbers::Special, Numbers::Special, Numbers::Ordinary, Numbers::Positive});
  return drawTensor(ElementType::Float, {}, kind, theme.named, random).reals().front();
}

std::optional<std::string> Proposer::wordAttribute(StringRef name) {
  for (const std::string &key : {operation.opType + "." + name.str(), name.str()})
    for (const auto &[attribute, words] : wordsOfAttributes)
      if (attribute == key)
        return random.among(SmallVector<StringRef>(llvm::split(words, '|'))).str();
  return std::nullopt;
}

std::optional<Attribute> Proposer::attribute(StringRef name, Attribute::Kind kind) {
  if (!isRequired(name) && random.oneIn(6))
    return std::nullopt;
  for (const auto &[known, itsKind] : attributeNames())
    kind = known == name ? itsKind : kind;
  switch (kind) {
  case Attribute::Kind::Int:
    return Attribute::ofInt(name, integerAttribute(name));
  case Attribute::Kind::Ints:
    return Attribute::ofInts(name, integersAttribute(name));
  case Attribute::Kind::Float:
    return Attribute::ofFloat(name, static_cast<float>(realAttribute(name)));
  case Attribute::Kind::Floats:
    return Attribute::ofFloats(name, random.several(random.oneIn(2) ? 1 : rank(),
                                                    [&] { return static_cast<float>(realAttribute(name)); }));
  case Attribute::Kind::Tensor:
    return Attribute::ofTensor(name, drawTensor(theme.type, 1, Numbers::Special, theme.named, random));
  case Attribute::Kind::String:
  case Attribute::Kind::Unknown:
    if (const std::optional<std::string> word = wordAttribute(name))
      return Attribute::ofString(name, *word);
    // An operator without a schema says nothing of the kind.
    if (kind == Attribute::Kind::Unknown && !definition)
      return attribute(name, random.among({Attribute::Kind::Float, Attribute::Kind::Int, Attribute::Kind::Ints}));
    return std::nullopt;
  default:
    return std::nullopt;
  }
}

} // namespace onnxopt::verify
