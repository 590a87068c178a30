#include "Tuning/Windows.h"

#include <llvm/ADT/SetVector.h>

namespace onnxopt::tuning {
namespace {

constexpr int64_t mostFloatsKept = 1 << 14;

bool isLayer(const Node &node) {
  return node.result() && (ops::is(node, ops::Kind::LinearLayer) || ops::is(node, ops::Kind::Attention));
}

bool holdsNumbers(const Type &type) {
  const ElementType element = type.elementType();
  return type.isTensor() && (isReal(element) || isInteger(element) || element == ElementType::Bool);
}

Tensor repeated(const Tensor &start, ArrayRef<int64_t> dims) {
  return Tensor::build(start.elementType(), dims, [&](llvm::MutableArrayRef<char> bytes) {
    const Tensor::View view(start);
    for (size_t done = 0; done < bytes.size(); done += view.bytes().size())
      llvm::copy(view.bytes().take_front(bytes.size() - done), &bytes[done]);
  });
}

/// Lengths that are dynamic in the whole stay so, or the runtime would take shortcuts that it lacks there.
Type portTypeOf(const Type &type) {
  auto plain = [](const Dim &dim) { return dim.isConstant() ? dim : Dim(); };
  return type.hasRank() ? type.withShape(llvm::map_to_vector(type.shape(), plain)) : type;
}

} // namespace

Trace::Trace(const Feed &feed, PassContext &context) : feed(&feed), context(&context) {
  for (Node &node : context.model().graph().nodes()) {
    positions[&node] = nodes.size();
    nodes.push_back(&node);
  }
}

Expected<Trace> Trace::of(const Feed &feed, PassContext &context) {
  Trace trace(feed, context);
  SmallVector<Value *> watched;
  // What follows from constants alone stays in each window, as a runtime computes it only once.
  auto variable = collect<llvm::DenseSet<const Value *>>(context.model().graph().inputs());
  for (const Node *node : trace.nodes) {
    bool varies = !context.isPure(*node);
    node->forEachRead([&](Value &read) { varies |= variable.contains(&read); });
    for (Value *result :
         llvm::make_filter_range(node->results(), [&](const Value *each) { return each && varies; })) {
      variable.insert(result);
      if (result->isUsed() && holdsNumbers(context.shapes().typeOf(result)))
        watched.push_back(result);
    }
  }
  auto watcher = runtime::Watcher::create(context.model(), watched);
  if (!watcher)
    return watcher.takeError();
  if (Error error =
          (*watcher)->run(feed, [&](size_t index, const Tensor &tensor) { trace.note(*watched[index], tensor); }))
    return error;
  return trace;
}

void Trace::note(const Value &value, const Tensor &tensor) {
  const Type &type = context->shapes().typeOf(&value);
  Tensor start = tensor;
  if (isReal(type.elementType())) {
    std::vector<double> numbers(std::min(tensor.numElements(), mostFloatsKept));
    tensor.readReals(0, numbers);
    start = Tensor::ofReals(type.elementType(), std::ssize(numbers), numbers);
  }
  const Type ranked = type.hasRank() ? type : type.withShape(Shape(tensor.rank()));
  seen[value.name()] = {positions.at(value.producer()), portTypeOf(ranked), Integers(tensor.dims()), start};
}

Integers Trace::dimsOf(const Value *value) const {
  if (!value)
    return {};
  if (const std::optional<Integers> dims = context->shapes().typeOf(value).staticShape())
    return *dims;
  const auto given = feed->find(value->name().str());
  return given == feed->end() ? seen.lookup(value->name()).dims : Integers(given->second.dims());
}

double Trace::workOf(Node &node) const {
  // An element that passes through memory takes about as long as so many multiply-adds.
  constexpr double workOfElement = 16;
  const auto elements = static_cast<double>(productOf(dimsOf(node.result())));
  const auto layer = ops::LinearLayer::match(node);
  const Integers data = dimsOf(node.operand(0)), weight = dimsOf(node.operand(1));
  if (!layer || data.empty() || weight.empty())
    return elements * workOfElement;
  const int64_t terms = layer->isConvolution ? productOf(ArrayRef(weight).drop_front()) : data.back();
  return elements * (workOfElement + static_cast<double>(terms));
}

Window Trace::around(ArrayRef<const Node *> inner) const {
  Window window = {nodes.size(), 0};
  for (const Node *node : inner) {
    // Arithmetic on shapes may stand anywhere.
    if (node != inner.front() && !isReal(context->shapes().elementTypeOf(node->result())))
      continue;
    window = {std::min(window.first, positions.at(node)), std::max(window.last, positions.at(node))};
  }
  auto isLayerAt = [&](size_t position) {
    return isLayer(*nodes[position]) && seen.contains(nodes[position]->result()->name());
  };
  do
    window.first -= window.first == 0 ? 0 : 1;
  while (window.first != 0 && !isLayerAt(window.first));
  do
    window.last += window.last + 1 == nodes.size() ? 0 : 1;
  while (window.last + 1 != nodes.size() && !isLayerAt(window.last));
  // A runtime fuses these into that layer.
  while (window.last + 1 != nodes.size() && ops::isElementwise(*nodes[window.last + 1]))
    ++window.last;
  return window;
}

bool Trace::contains(const Window &window, const Node &node) const {
  return positions.at(&node) >= window.first && positions.at(&node) <= window.last;
}

std::vector<std::string> Trace::resultsOf(const Window &window) const {
  auto isOutside = [&](const Use &use) {
    return !use.user() || lookupOr(positions, use.user(), SIZE_MAX) > window.last;
  };
  std::vector<std::string> names;
  for (const Node *node : ArrayRef(nodes).slice(window.first, window.last - window.first + 1))
    for (const Value *result : node->results())
      if (result && seen.contains(result->name()) && llvm::any_of(result->uses(), isOutside))
        names.push_back(result->name().str());
  return names;
}

Expected<Piece> Trace::cut(const Window &window, std::unique_ptr<Model> copy) const {
  const ValueFinder finder(*copy);
  Ports inputs, outputs;
  llvm::SetVector<Value *> needed;
  for (const std::string &name : resultsOf(window))
    if (const auto value = llvm::expectedToOptional(finder.find({name, ""}))) {
      outputs.push_back({*value, name, seen.at(name).type});
      needed.insert(*value);
    }
  if (outputs.empty())
    return fail("nothing is read of these nodes");

  Feed given;
  for (size_t next = 0; next != needed.size(); ++next) {
    Value *value = needed[next];
    const std::string name = value->name().str();
    const auto known = seen.find(name);
    if (value->isInput()) {
      inputs.push_back({value, name, {}});
      if (feed->contains(name))
        given[name] = feed->at(name);
    } else if (known != seen.end() && known->second.position < window.first) {
      inputs.push_back({value, name, known->second.type});
      given[name] = repeated(known->second.start, known->second.dims);
    } else if (const Node *producer = value->producer()) {
      producer->forEachRead([&](Value &read) { needed.insert(&read); });
    }
  }
  if (Error error = context->runOn(*copy, [&](PassContext &own) {
        return buildOrFail(own, "cut-window", [&](Rewriter &rewriter) {
          rewriter.setInterface(&inputs, &outputs);
          rewriter.eraseUnused(copy->graph());
        });
      }))
    return error;
  return Piece{std::move(copy), std::move(given)};
}

} // namespace onnxopt::tuning
