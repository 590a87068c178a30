// Puts one node in the place of everything between named values. Weights inside the piece go with it. What other
// nodes still read stays. With keep-body, the piece becomes a local function of the new node's name.
#include "onnxopt/Plugin.h"

#include <llvm/ADT/StringSwitch.h>

namespace onnxopt {

using namespace builders;
using namespace selectors;

namespace {

/// The value of an attribute, whose kind follows from how it is written.
struct Literal {
  Attribute attribute;
};

} // namespace

template <> struct OptionType<Literal> {
  static std::string describe() { return "number, text or list"; }
  static std::string print(const Literal &) { return ""; }
  static Expected<Literal> parse(const Setting &setting) {
    const bool isList = setting.kind == Setting::Kind::List;
    Integers integers;
    SmallVector<float> floats;
    SmallVector<std::string> words;
    for (const Setting &item : isList ? ArrayRef(setting.items) : ArrayRef(setting)) {
      if (item.kind != Setting::Kind::Scalar)
        return item.error("expected a number, text or a list of those");
      const StringRef unquoted = item.isQuoted ? "" : StringRef(item.text);
      const StringRef text =
          llvm::StringSwitch<StringRef>(unquoted).Case("true", "1").Case("false", "0").Default(unquoted);
      if (int64_t integer = 0; !text.getAsInteger(10, integer))
        integers.push_back(integer);
      if (double number = 0; !text.getAsDouble(number))
        floats.push_back(static_cast<float>(number));
      words.push_back(item.text);
    }
    if (integers.size() == words.size())
      return Literal{isList ? Attribute::ofInts("", integers) : Attribute::ofInt("", integers[0])};
    if (floats.size() == words.size())
      return Literal{isList ? Attribute::ofFloats("", floats) : Attribute::ofFloat("", floats[0])};
    return Literal{isList ? Attribute::ofStrings("", words) : Attribute::ofString("", words[0])};
  }
};

namespace {

struct Piece {
  SmallVector<Value *> inputs, outputs;
  SmallVector<Node *> nodes;
};

Error findAll(ArrayRef<Name> names, const ValueFinder &finder, SmallVector<Value *> &values) {
  for (const Name &name : names)
    if (Error error = finder.find(name).moveInto(values.emplace_back()))
      return error;
  return Error::success();
}

Error collectNodes(Piece &piece, const Graph &graph) {
  for (Value *output : piece.outputs)
    if (!output->producer() || llvm::is_contained(piece.inputs, output) || llvm::count(piece.outputs, output) > 1)
      return fail("the output " + quote(output->name()) + " must be the result of a node, and be listed once");
  const auto upstream = neededBy(portsOf(piece.inputs), {});
  for (Value *output : piece.outputs)
    if (Value *input = upstream.lookup(output))
      return fail("that would make a cycle: the input " + quote(input->name()) + " depends on the output " +
                  quote(output->name()));
  const auto needed = neededBy(portsOf(piece.outputs), portsOf(piece.inputs));
  auto isInside = [&](Value *value) { return needed.contains(value) && !llvm::is_contained(piece.inputs, value); };
  for (Value *input : graph.inputs())
    if (isInside(input) && !input->isInitializer())
      return fail(quote(needed.lookup(input)->name()) + " also depends on " + quote(input->name()) +
                      ", which is not among the inputs",
                  "add it, or a value that is computed from it, to inputs");
  for (Node &node : graph.nodes())
    if (llvm::any_of(node.results(), isInside))
      piece.nodes.push_back(&node);
  return Error::success();
}

struct ReplaceSubgraph : ModelPass {
  static constexpr PassInfo info{"replace-subgraph",
                                 "Put one node in the place of everything between named values"};
  Option<std::vector<Name>> inputs{*this, "inputs", {}, "The values that the new node reads"};
  Option<std::vector<Name>> outputs{*this, "outputs", {}, "The values that it gives"};
  Option<Name> op{*this, "op", {}, "Its type, which may start with a domain"};
  Option<std::optional<std::string>> domain{
      *this, "domain", {}, "Its domain. By default ONNX's own if that has the type, and else 'custom'"};
  Option<int64_t> version{*this, "version", 1, "The opset to import, unless the domain is imported"};
  Option<NameMap<Literal>> attributes{*this, "attributes", {}, "Its attributes; quote a number to make it text"};
  Option<bool> keepBody{*this, "keep-body", false,
                        "Keep the old nodes as a local function, so that any runtime can run it"};

  Error validate(const Registry &) override {
    for (const OptionBase *option : std::initializer_list<const OptionBase *>{&inputs, &outputs, &op})
      if (Error error = option->require())
        return error;
    if (outputs->empty() || *version < 1)
      return fail("it needs at least one output, and a positive version");
    return Error::success();
  }

  Outcome replace(const Piece &piece, StringRef nodeDomain, StringRef type, Rewriter &rewriter) const {
    for (Value *value : llvm::concat<Value *const>(piece.inputs, piece.outputs))
      if (const Type best = bestType(value->statedType(), rewriter.typeOf(value), {.names = true});
          value->producer() && isComplete(best))
        rewriter.stateType(*value, best);
    const auto given = llvm::map_to_vector(
        *attributes, [](const auto &entry) { return entry.second.attribute.renamed(entry.first.text); });
    rewriter.waiveTarget();
    rewriter.importOpset(nodeDomain, *version);
    if (*keepBody)
      rewriter.createFunction(nodeDomain, type, piece.inputs, piece.nodes, piece.outputs,
                              llvm::map_to_vector(given, std::mem_fn(&Attribute::name)));
    Node &node = rewriter.createNode(nodeDomain, type, piece.inputs, given, piece.outputs.size());
    if (nodeDomain.empty() && opsetDefines(rewriter.opset(), type) && standardOp(node).empty())
      return rewriter.decline("these inputs, outputs and attributes do not fit " + type);
    for (auto [old, result] : llvm::zip(piece.outputs, node.results()))
      rewriter.replace(*old, *result);
    return rewriter.done();
  }

  Error run(Model &model, PassContext &context) override {
    const ValueFinder finder(model);
    Piece piece;
    if (Error error = findAll(*inputs, finder, piece.inputs))
      return error;
    if (Error error = findAll(*outputs, finder, piece.outputs))
      return error;
    if (Error error = collectNodes(piece, model.graph()))
      return error;
    auto [nodeDomain, type] = splitOperator(op->text);
    if (*domain)
      nodeDomain = **domain == "ai.onnx" ? "" : StringRef(**domain);
    else if (!StringRef(op->text).contains('.') && (*keepBody || !opsetDefines(model.graph().opset(), type)))
      nodeDomain = "custom";
    if (*keepBody && nodeDomain.empty())
      return fail("a function needs a domain other than ONNX's own");
    return context.rewriteOrFail(info.name,
                                 [&](Rewriter &rewriter) { return replace(piece, nodeDomain, type, rewriter); });
  }
};

} // namespace

void registerReplaceSubgraph(Registry &registry) { registry.addPass<ReplaceSubgraph>(); }

} // namespace onnxopt
