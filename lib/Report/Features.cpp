#include "Report/Features.h"

#include "Check/Inputs/Conventions.h"
#include "onnxopt/Toolkit/Match.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

bool showsChannels(const Dim &channels, const Dim &side) { return channels.is(3) && side.upperBound() > 4; }

uint64_t floatBytesOf(const Value *weight) {
  const Tensor tensor = weight ? weight->initializer() : Tensor();
  return tensor && isReal(tensor.elementType()) ? tensor.byteSize() : 0;
}

} // namespace

Features::Features(const Model &model) {
  model.walk([&](Graph &graph) {
    for (const Node &node : graph.nodes()) {
      const StringRef opType = node.opType();
      hasCustomOperator |= !node.domain().empty() && !node.callee() && !ops::rowOf(node);
      // quantize-cache makes two branches of a block.
      if (!graph.isMain() && node.attribute("kv_cache_bit_width"))
        continue;
      if (opType.contains("Attention") && ops::is(node, ops::Kind::Attention))
        ++fusedAttention;
      else if (matchers::looksLikeAttention(node))
        ++unfusedAttention;
      else if (opType == "MatMul" || opType == "Gemm")
        productBytes += floatBytesOf(node.operand(1));
      else if (opType == "Conv")
        convolutionBytes += floatBytesOf(node.operand(1));
    }
  });
  for (const Value *input : model.graph().inputs()) {
    const Type type = input->statedType();
    if (input->isInitializer())
      continue;
    const bool isCache = kindOfInput(input->name(), type) == InputKind::Cache;
    hasCache |= isCache;
    if (llvm::any_of(input->uses(), [](const Use &use) { return use.user() && use.user()->opType() == "If"; }))
      branchingInput = input->name();
    if (!isCache && input->isUsed() && isReal(type.elementType()) && type.rank() == 4 &&
        (showsChannels(type.dim(1), type.dim(3)) || showsChannels(type.dim(3), type.dim(1))))
      pictureInput = input->name();
  }
}

} // namespace onnxopt
