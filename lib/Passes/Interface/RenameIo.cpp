// Renames inputs and outputs, all at once so that names can be swapped. An inner value that has one of the new
// names gets another. Inputs with defaults have no position, and are only renamed by name.
#include "onnxopt/Plugin.h"

namespace onnxopt {
namespace {

/// A map from old names, or a list by position.
struct Renames {
  NameMap<Name> byName;
  std::vector<Name> byPosition;
};

} // namespace

template <> struct OptionType<Renames> {
  static std::string describe() { return "{old: new, ...} or [new, ...]"; }
  static std::string print(const Renames &) { return ""; }
  static Expected<Renames> parse(const Setting &setting) {
    Renames renames;
    if (Error error = setting.kind == Setting::Kind::Map
                          ? OptionType<NameMap<Name>>::parse(setting).moveInto(renames.byName)
                          : OptionType<std::vector<Name>>::parse(setting).moveInto(renames.byPosition))
      return error;
    return renames;
  }
};

namespace {

SmallVector<Editor::Port *> positional(Ports &ports) {
  SmallVector<Editor::Port *> result;
  for (Editor::Port &port : ports)
    if (!port.value->isInput() || !port.value->isInitializer())
      result.push_back(&port);
  return result;
}

Error apply(const Renames &renames, Ports &ports, StringRef side) {
  const auto slots = positional(ports);
  if (renames.byPosition.size() > slots.size())
    return failAt(renames.byPosition[slots.size()].location,
                  Twine(renames.byPosition.size()) + " names are given, but the model has " + Twine(slots.size()) +
                      " " + side + (slots.size() == 1 ? "" : "s"));
  for (auto [port, name] : llvm::zip(slots, renames.byPosition))
    port->name = name.text;
  const auto names = llvm::map_to_vector(ports, [](const Editor::Port &port) { return port.value->name().str(); });
  for (const auto &[old, name] : renames.byName) {
    if (!llvm::is_contained(names, old.text))
      return failAt(old.location, "no " + side + " is named " + quote(old.text) + didYouMean(old.text, names));
    for (Editor::Port &port : ports)
      if (port.value->name() == old.text)
        port.name = name.text;
  }
  return Error::success();
}

/// Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first.
std::string csvField(StringRef text) {
  std::string field = (!text.empty() && StringRef("=+-@\t\r").contains(text[0]) ? "'" : "") + text.str();
  if (text.find_first_of(",;\"\r\n") == StringRef::npos)
    return field;
  std::string quoted = "\"";
  for (char c : field)
    quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

const Node *firstReaderOf(const Value &value) {
  const Node *first = nullptr;
  for (const Use &use : value.uses()) {
    const Node *user = use.user();
    while (user && user->graph().parentNode())
      user = user->graph().parentNode();
    if (user && (!first || user->isBefore(*first)))
      first = user;
  }
  return first;
}

/// The node that produces an output, or first reads an input.
StringRef nodeAt(const Value &value, bool isInput) {
  const Node *found = isInput ? firstReaderOf(value) : value.producer();
  if (!found)
    return "";
  return found->name().empty() ? found->opType() : found->name();
}

std::string csvOf(const Ports &inputs, const Ports &outputs) {
  std::string text = "old,new,node\n";
  for (const Ports *ports : {&inputs, &outputs})
    for (const Editor::Port &port : *ports)
      if (port.name != port.value->name())
        text += csvField(port.value->name()) + "," + csvField(port.name) + "," +
                csvField(nodeAt(*port.value, ports == &inputs)) + "\n";
  return text;
}

struct RenameIo : ModelPass, passes::WritesFiles {
  static constexpr PassInfo info{"rename-io", "Rename inputs and outputs, by default to input_0... and output_0...",
                                 Numerics::Exact, true};
  Option<Renames> inputRenames{*this, "inputs", {}, "New names of inputs, by old name or by position"};
  Option<Renames> outputRenames{*this, "outputs", {}, "New names of outputs, by old name or by position"};
  Option<std::string> csv{*this, "csv", "", "A file that gets the columns old, new and node for each rename"};

  std::vector<std::string> filesToWrite() const override { return {*csv}; }

  Error run(Model &model, PassContext &context) override {
    model.settleNames();
    Ports inputs = portsOf(model.graph().inputs()), outputs = portsOf(model.graph().outputs());
    if (inputRenames.location().empty() && outputRenames.location().empty())
      for (auto [ports, prefix] : {std::pair(&inputs, "input_"), std::pair(&outputs, "output_")})
        for (auto [index, port] : llvm::enumerate(positional(*ports)))
          port->name = prefix + std::to_string(index);
    if (Error error = apply(*inputRenames, inputs, "input"))
      return error;
    if (Error error = apply(*outputRenames, outputs, "output"))
      return error;
    llvm::StringMap<Value *> valuesByName;
    for (const Editor::Port &port : llvm::concat<Editor::Port>(inputs, outputs))
      if (Value *other = valuesByName.try_emplace(port.name, port.value).first->second; other != port.value)
        return fail(quote(other->name()) + " and " + quote(port.value->name()) + " would both be named " +
                    quote(port.name));
    const std::string table = csvOf(inputs, outputs);
    changeInterface(context, info.name, &inputs, &outputs);
    if (!csv->empty())
      context.addFile(*csv, table);
    return Error::success();
  }
};

} // namespace

void registerRenameIo(Registry &registry) { registry.addPass<RenameIo>(); }

} // namespace onnxopt
