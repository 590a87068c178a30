#include "Check/Running/Batch.h"

#include "IR/Bookkeeping.h"
#include "onnxopt/Ops/Views.h"

namespace onnxopt {

Type untransposedType(const Value &input) {
  const Type type = input.statedType();
  const Integers back = inversePermutation(transpositionOfInput(input));
  return back.empty() ? type
                      : type.withShape(llvm::map_to_vector(back, [&](int64_t axis) { return type.dim(axis); }));
}

Error Batch::add(const Value &input, const Type &was) {
  const Type now = untransposedType(input);
  for (int64_t axis : allAxes(now.rank() == was.rank() ? now.rank() : 0)) {
    const Dim old = was.dim(axis), size = now.dim(axis);
    if (!old.isConstant() || provablyEqual(old, size))
      continue;
    const bool isAlike = old.is(oldSize) && size.str() == newSize.str();
    const bool isBatch = !old.is(0) && !size.is(0) && !axes.contains(input.origin().str()) &&
                         (axes.empty() ? axis == 0 || size.name().starts_with_insensitive("batch") : isAlike);
    if (!isBatch && size.isConstant())
      return fail(quote(input.name()) + " became " + now.str() + ", which the original does not take");
    if (!isBatch)
      continue;
    axes[input.origin().str()] = axis;
    oldSize = old.lowerBound();
    newSize = size;
  }
  return Error::success();
}

bool Batch::isTakenBy(const Model &model) const {
  return llvm::any_of(model.graph().inputs(), [&](const Value *input) {
    auto found = axes.find(input->origin().str());
    return found != axes.end() && !untransposedType(*input).dim(found->second).is(oldSize);
  });
}

size_t Batch::samplesIn(size_t run) const {
  constexpr int64_t maxSamples = 4;
  return axes.empty() ? 1 : std::min((sizeIn(run) + oldSize - 1) / oldSize, maxSamples);
}

Tensor Batch::join(ArrayRef<Tensor> samples, int64_t axis, size_t run) const {
  const Tensor &first = samples.front();
  if (axis >= first.rank() || bitWidth(first.elementType()) < 8 ||
      llvm::any_of(samples, [&](const Tensor &each) { return each.dims() != first.dims(); }))
    return first;
  Integers dims(first.dims());
  dims[axis] = dims[axis] * sizeIn(run) / oldSize;
  if (first.numElements() == 0)
    return first.reshaped(dims);
  const size_t blocks = product(first.type().shape().take_front(axis)).lowerBound(),
               piece = first.byteSize() / blocks;
  return Tensor::build(first.elementType(), dims, [&](llvm::MutableArrayRef<char> bytes) {
    const size_t length = bytes.size() / blocks;
    for (size_t block = 0; block < blocks; ++block)
      for (size_t done = 0; done < length; done += piece)
        llvm::copy(
            Tensor::View(samples[done / piece % samples.size()], block * piece, std::min(piece, length - done))
                .bytes(),
            bytes.begin() + block * length + done);
  });
}

} // namespace onnxopt
