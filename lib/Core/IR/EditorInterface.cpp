// Edits of what a model declares: its interface, stated types and annotations.
#include "onnxopt/IR/Editor.h"

#include "IR/Impl.h"
#include "IR/Journal.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

ValueInfoRef restated(const ValueInfoRef &old, const Type &type, bool trusted = false) {
  if (old && old->type.saysSameAs(type) && (old->trusted || !trusted))
    return old;
  auto valueInfo = old ? makeValueInfo(*old) : makeValueInfo();
  valueInfo->type = type;
  valueInfo->typeChanged = true;
  valueInfo->trusted = trusted;
  return valueInfo;
}

ValueInfoRef sharedValueInfo(Journal &journal, const Type &type) {
  constexpr size_t maxRecent = 8;
  SmallVector<ValueInfoRef> &recent = journal.recentValueInfos;
  const auto *found = llvm::find_if(recent, [&](const ValueInfoRef &each) { return each->type.saysSameAs(type); });
  if (found != recent.end())
    return *found;
  if (recent.size() == maxRecent)
    recent.erase(recent.begin());
  return recent.emplace_back(restated(nullptr, type));
}

void update(Journal &journal, ValueInfoRef &place, ValueInfoRef valueInfo) {
  if (place != valueInfo)
    journal.assign(place, std::move(valueInfo));
}

void rename(Journal &journal, Value &value, StringRef name) {
  if (value.name() == name)
    return;
  journal.guard(value);
  journal.assign(impl(value).name, journal.model.save(name));
}

/// Makes a new input, which the readers of `value` read from now on.
SourceImpl &cutOff(Journal &journal, Value &value) {
  journal.guard(value);
  SourceImpl &input = journal.model.main->addValue(impl(value).name);
  input.origin = impl(value).origin;
  input.asInput = impl(value).info;
  for (const Use &use : SmallVector<Use>(value.uses()))
    journal.redirect(NodeImpl::holderOf(use), use.index(), &input);
  return input;
}

void appendInput(Journal &journal, SourceImpl &input, const Type &type) {
  journal.assign(input.asInput, restated(nullptr, type));
  journal.assign(input.input, true);
  std::vector<Value *> inputs = journal.model.main->inputs;
  inputs.push_back(&input);
  journal.assign(journal.model.main->inputs, std::move(inputs));
  journal.edits.changedInterface = true;
}

void setInputs(Journal &journal, ArrayRef<Editor::Port> ports, llvm::DenseMap<Value *, Value *> &cuts) {
  GraphImpl &graph = *journal.model.main;
  std::vector<Value *> inputs;
  for (const Editor::Port &port : ports) {
    SourceImpl &input = port.value->isInput() ? asSource(*port.value) : cutOff(journal, *port.value);
    cuts[port.value] = &input;
    inputs.push_back(&input);
    rename(journal, input, port.name);
    if (port.type.isKnown() || !input.asInput)
      update(journal, input.asInput, restated(input.asInput, port.type));
  }
  if (inputs == graph.inputs)
    return;
  for (Value *input : graph.inputs)
    journal.assign(impl(*input).input, false);
  for (Value *input : inputs)
    journal.assign(impl(*input).input, true);
  const bool madeConstants =
      llvm::any_of(graph.inputs, [](Value *old) { return !old->isInput() && old->isInitializer(); });
  if (madeConstants && journal.model.irVersion < 4)
    journal.assign<int64_t>(journal.model.irVersion, 4);
  journal.assign(graph.inputs, std::move(inputs));
}

void setOutputs(Journal &journal, ArrayRef<Editor::Port> ports, const llvm::DenseMap<Value *, Value *> &cuts) {
  GraphImpl &graph = *journal.model.main;
  llvm::DenseMap<Value *, OutputSlot> oldSlots;
  for (auto [value, slot] : llvm::zip(graph.outputs(), graph.slots))
    oldSlots.try_emplace(value, slot);
  std::vector<Value *> outputs;
  std::vector<OutputSlot> slots;
  llvm::DenseSet<Value *> named;
  for (const Editor::Port &port : ports) {
    Value *value = lookupOr(cuts, port.value, port.value);
    OutputSlot slot = lookupOr(oldSlots, value, OutputSlot{impl(*value).info, value->origin()});
    if (port.type.isKnown() || !slot.valueInfo)
      slot.valueInfo = restated(slot.valueInfo, port.type);
    if ((value->isInput() || !named.insert(value).second) && value->name() != port.name)
      value = Editor(journal).create("Identity", value);
    rename(journal, *value, port.name);
    outputs.push_back(value);
    slots.push_back(std::move(slot));
  }
  auto sameValueInfo = [](const OutputSlot &a, const OutputSlot &b) { return a.valueInfo == b.valueInfo; };
  if (ArrayRef(outputs) == graph.outputs() && llvm::equal(slots, graph.slots, sameValueInfo))
    return;
  journal.setOperands(graph.sink, outputs);
  journal.assign(graph.slots, std::move(slots));
}

llvm::DenseSet<const Value *> neededValues(const Graph &graph) {
  llvm::DenseSet<const Value *> needed(graph.outputs().begin(), graph.outputs().end());
  for (NodeImpl *node = impl(graph).last; node; node = node->preceding)
    if (node->kept || node->results.empty() ||
        llvm::any_of(node->results, [&](Value *result) { return result && needed.contains(result); }))
      node->forEachRead([&](Value &read) { needed.insert(&read); });
  return needed;
}

/// An annotation keeps its parameters alive, but not the tensor that it is about.
void eraseIdleAnnotations(Journal &journal, GraphImpl &graph) {
  if (graph.annotations.empty())
    return;
  const auto needed = neededValues(graph);
  std::vector<Annotation> annotations;
  SmallVector<Value *> operands;
  for (Annotation annotation : graph.annotations) {
    auto values = graph.annotated.Node::operands().slice(annotation.firstOperand, annotation.keys.size() + 1);
    if (!needed.contains(values[0]) && !values[0]->isInput() && !values[0]->isKept())
      continue;
    annotation.firstOperand = operands.size();
    llvm::append_range(operands, values);
    annotations.push_back(std::move(annotation));
  }
  if (annotations.size() == graph.annotations.size())
    return;
  journal.setOperands(graph.annotated, operands);
  journal.assign(graph.annotations, std::move(annotations));
}

void requirePermutation(ArrayRef<int64_t> perm, const Type &type) {
  ONNXOPT_REQUIRE(type.hasRank() && std::ranges::is_permutation(perm, llvm::to_vector(llvm::seq(type.rank()))),
                  "a port of the type " + type.str() + " was transposed by what is no permutation of its axes");
}

Type permuted(const Type &type, ArrayRef<int64_t> perm) {
  return type.withShape(llvm::map_to_vector(perm, [&](int64_t axis) { return type.dim(axis); }));
}

ValueInfoRef transposed(const ValueInfoRef &old, ArrayRef<int64_t> perm) {
  auto valueInfo = makeValueInfo(*old);
  valueInfo->type = permuted(old->type, perm);
  valueInfo->typeChanged = true;
  valueInfo->encodedType = {}; // Its denotations would name the wrong axes.
  valueInfo->transposition = llvm::map_to_vector<0>(
      perm, [&](int64_t axis) { return old->transposition.empty() ? axis : old->transposition[axis]; });
  return valueInfo;
}

} // namespace

void Editor::setInterface(const std::vector<Port> *inputs, const std::vector<Port> *outputs) {
  for (const std::vector<Port> *ports : {inputs, outputs})
    for (const Port &port : ports ? ArrayRef(*ports) : ArrayRef<Port>())
      ONNXOPT_REQUIRE(port.value && &port.value->graph() == &model().graph(),
                      "the port " + quote(port.name) + " was given no value of the main graph");
  insertAtEnd(model().graph());
  llvm::DenseMap<Value *, Value *> cuts;
  if (inputs)
    setInputs(journal, *inputs, cuts);
  if (outputs)
    setOutputs(journal, *outputs, cuts);
  journal.edits.changedInterface = true;
}

Value &Editor::addInput(StringRef name, const Type &type) {
  SourceImpl &input = journal.model.main->addValue(journal.model.save(name));
  appendInput(journal, input, type);
  return input;
}

void Editor::addInputWithDefault(Value &initializer, StringRef name) {
  ONNXOPT_REQUIRE(initializer.isInitializer() && !initializer.isInput() && initializer.graph().isMain(),
                  "the default of " + quote(name) + " is no constant initializer of the main graph");
  rename(journal, initializer, name);
  appendInput(journal, asSource(initializer), initializer.initializer().type());
}

void Editor::stateType(Value &value, const Type &type, bool trusted) {
  ValueImpl &self = impl(value);
  if (self.input && !self.graph->owner) {
    update(journal, asSource(self).asInput, restated(asSource(self).asInput, type));
    if (self.info)
      update(journal, self.info, restated(self.info, type));
  } else if (type.isKnown() && !self.info && !trusted) {
    journal.assign(self.info, sharedValueInfo(journal, type));
  } else if (type.isKnown() || (self.info && !self.info->otherFields.empty())) {
    update(journal, self.info, restated(self.info, type, trusted));
  } else {
    update(journal, self.info, nullptr);
  }
  journal.edits.changedInterface |= trusted || (self.input && self.graph->isMain());
}

void Editor::stateOutputType(Graph &graph, size_t index, const Type &type) {
  ONNXOPT_REQUIRE(index < graph.outputs().size(), "there is no output " + Twine(index) + " to state the type of");
  ValueInfoRef &place = impl(graph).slots[index].valueInfo;
  update(journal, place, restated(place, type));
}

void Editor::eraseUnused(Graph &graph) {
  eraseIdleAnnotations(journal, impl(graph));
  for (NodeImpl *node = impl(graph).last; node; node = node->preceding)
    if (!node->kept && !node->results.empty() && !node->isUsed())
      journal.erase(*node);
  for (Value *value : graph.initializers())
    if (!value->isUsed() && !value->isInput() && !value->isKept())
      journal.erase(asSource(*value));
}

void Editor::setOutput(Graph &graph, size_t index, Value &value) {
  ONNXOPT_REQUIRE(index < graph.outputs().size(), "there is no output " + Twine(index) + " to set");
  const Value &old = *graph.outputs()[index];
  journal.guard(old);
  if (!value.producer() || &value.graph() != &graph)
    journal.fault = "an output must be the result of a node in its graph";
  if (graph.isMain() && old.isInput())
    journal.refusal = Refusal(quote(old.name()) + " is both an input and an output");
  if (graph.isMain())
    rename(journal, value, old.name());
  journal.redirect(impl(graph).sink, index, &value);
  journal.edits.changedInterface = true;
}

void Editor::transposeInput(size_t index, ArrayRef<int64_t> perm) {
  GraphImpl &main = *journal.model.main;
  ONNXOPT_REQUIRE(index < main.inputs.size(), "there is no input " + Twine(index) + " to transpose");
  SourceImpl &input = asSource(*main.inputs[index]);
  requirePermutation(perm, input.statedType());
  journal.guard(input);
  journal.assign(input.asInput, transposed(input.asInput, perm));
  update(journal, input.info, nullptr);
  SmallVector<int64_t> back(perm.size());
  for (auto [position, axis] : llvm::enumerate(perm))
    back[axis] = static_cast<int64_t>(position);
  journal.graph = &main;
  journal.before = main.first;
  replace(input, *create("Transpose", &input, Attribute::ofInts("perm", back)));
  journal.edits.changedInterface = true;
}

void Editor::transposeOutput(size_t index, ArrayRef<int64_t> perm) {
  GraphImpl &main = *journal.model.main;
  ONNXOPT_REQUIRE(index < main.outputs().size(), "there is no output " + Twine(index) + " to transpose");
  requirePermutation(perm, main.statedOutputType(index));
  insertAtEnd(main);
  setOutput(main, index, *create("Transpose", main.outputs()[index], Attribute::ofInts("perm", perm)));
  journal.assign(main.slots[index].valueInfo, transposed(main.slots[index].valueInfo, perm));
}

std::vector<Editor::Port> portsOf(ArrayRef<Value *> values) {
  std::vector<Editor::Port> ports;
  for (Value *value : values)
    ports.push_back({value, value->name().str(), {}});
  return ports;
}

} // namespace onnxopt
