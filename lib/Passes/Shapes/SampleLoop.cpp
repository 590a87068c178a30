#include "Shapes/SampleLoop.h"

#include <llvm/ADT/MapVector.h>

namespace onnxopt {

bool SampleLoop::feeds(const Node &node) const {
  bool isFed = false;
  node.forEachRead([&](const Value &read) { isFed |= nodes.contains(read.producer()); });
  return isFed;
}

bool SampleLoop::isInside(const Use &use) const {
  for (Node *node = use.user() ? use.user() : use.graph().parentNode(); node; node = node->graph().parentNode())
    if (nodes.contains(node))
      return true;
  return false;
}

SmallVector<Value *> SampleLoop::results() const {
  SmallVector<Value *> found;
  for (const Node *node : nodes)
    for (Value *result : node->results())
      if (result && !llvm::all_of(result->uses(), [&](const Use &use) { return isInside(use); }))
        found.push_back(result);
  return found;
}

/// An output is taken to have the fixed shape that the model states. If it has not, the new Reshape fails.
Type SampleLoop::typeOf(const Value *value) const {
  const Type stated = value->statedType(), inferred = values.typeOf(value);
  return value->isOutput() && value->graph().isMain() && stated.staticShape() && !inferred.staticShape() ? stated
                                                                                                         : inferred;
}

bool SampleLoop::needs(const Node &node) const {
  bool readsOpenValue = false;
  node.forEachRead(
      [&](const Value &read) { readsOpenValue |= nodes.contains(read.producer()) && !canStack(read); });
  return readsOpenValue || llvm::any_of(node.results(), [](const Value *result) {
           return result && !llvm::all_of(result->uses(), std::mem_fn(&Use::isOutput));
         });
}

bool SampleLoop::canStack(const Value &value) const {
  const Type type = typeOf(&value);
  return type.isTensor() && isComplete(type) && type.rank() >= 1 && !rewriter.shapes().contentsOf(&value) &&
         llvm::all_of(type.shape(), std::mem_fn(&Dim::isNameable));
}

const Value *SampleLoop::openValue() const {
  const SmallVector<Value *> all = results();
  const auto *found = llvm::find_if(all, [&](const Value *value) { return !canStack(*value); });
  return found == all.end() ? nullptr : *found;
}

Refusal SampleLoop::build() {
  if (const Value *open = openValue())
    return Refusal("the samples of " + quote(open->name()) + ", which is " + values.typeOf(open).str() +
                   ", cannot be put together");
  rewriter.insertBefore(*nodes.back());
  // Each operand that holds samples, with those along a new first axis.
  llvm::MapVector<Value *, Value *> stacks;
  for (const Node *node : nodes)
    node->forEachRead([&](Value &read) {
      if (values.axisOf(&read))
        stacks.insert({&read, nullptr});
    });
  const Batched::Length count = values.scaled({1});
  for (auto &[value, stack] : stacks) {
    if (values.typeOf(value).numElements().is(0))
      return Refusal(quote(value->name()) + " is always empty");
    Batched::Lengths lengths = values.oldLengths(value);
    lengths.insert(lengths.begin(), count);
    stack = values.reshape(values.moved(value, 0), lengths);
  }

  const SmallVector<Value *> outputs = results();
  Value *trips = ops::Squeeze::build(rewriter, values.vectorOf(ArrayRef(count)), 0);
  Value *always = rewriter.constant(Tensor::ofIntegers(ElementType::Bool, {}, 1));
  // In older opsets a Loop must carry a value.
  constexpr int64_t opsetOfBareLoops = 11;
  const size_t numCarried = rewriter.opset() < opsetOfBareLoops ? 1 : 0;
  SmallVector<Value *> operands = {trips};
  operands.append(1 + numCarried, always);
  Node &loop = rewriter.createNode("", "Loop", operands, {}, numCarried + outputs.size());
  const Type flag = Type::tensor(ElementType::Bool, {});
  SmallVector<Type> inputTypes = {Type::tensor(ElementType::Int64, {})};
  inputTypes.append(1 + numCarried, flag);
  Graph &body = rewriter.addBody(loop, "body", inputTypes);
  rewriter.insertAtEnd(body);
  llvm::DenseMap<Value *, Value *> inBody;
  for (const auto &[value, stack] : stacks)
    inBody[value] = rewriter.create("Gather", {stack, body.inputs()[0]});
  for (const Node *node : nodes) {
    const Node &copy = rewriter.copyNode(*node, [&](Value &read) { return lookupOr(inBody, &read, &read); });
    for (auto [result, copied] : llvm::zip(node->results(), copy.results()))
      inBody[result] = copied;
  }
  for (Value *input : body.inputs().drop_front())
    rewriter.addOutput(body, *input, flag);
  for (Value *output : outputs)
    rewriter.addOutput(body, *inBody.at(output), typeOf(output).withoutShape());

  for (auto [output, stack] : llvm::zip(outputs, loop.results().drop_front(numCarried))) {
    const Type type = typeOf(output);
    rewriter.insertBefore(*nodes.back());
    Batched::Lengths lengths;
    for (const int64_t axis : allAxes(type.rank())) {
      Batched::Length &length = lengths.emplace_back(Batched::Length{type.dim(axis).constant().value_or(0)});
      if (!type.dim(axis).isConstant())
        length.computed = rewriter.create("Gather", {rewriter.create("Shape", stack), rewriter.int64s(axis + 1)});
    }
    lengths[0] = values.scaled(lengths[0]);
    rewriter.replace(*output, *values.note(values.reshape(stack, lengths), type, 0));
  }
  return {};
}

} // namespace onnxopt
