// Prints ONNX's text syntax. libonnx's own printer rounds floats and drops the data of several element types.
#include "IR/Encoding/TextPrinter.h"
#include "IR/AttributeData.h"
#include "IR/Elements.h"
#include "IR/Encoding/TypeProto.h"
#include "IR/Encoding/Wire.h"
#include "IR/Impl.h"
#include "IR/Spelling.h"
#include "IR/TensorData.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <onnx/onnx_pb.h>

#include <charconv>
#include <cmath>
#include <cstring>

namespace onnxopt {
namespace {

class Printer {
public:
  Printer(llvm::raw_ostream &out, int64_t maxElements) : out(out), maxElements(maxElements) {}

  void printModel(const ModelImpl &model) {
    onnx::ModelProto rest;
    if (!rest.ParseFromString(std::string(model.otherFields.text())) || rest.training_info_size() != 0 ||
        rest.configuration_size() != 0 || !rest.unknown_fields().empty())
      lose("training info, device configurations or newer fields");
    out << "<ir_version: " << model.irVersion << ", ";
    printOpsets(model.opsets.entries());
    printProperty("producer_name", rest.producer_name());
    printProperty("producer_version", rest.producer_version());
    printProperty("domain", rest.domain());
    if (rest.model_version() != 0)
      out << ", model_version: " << rest.model_version();
    printProperty("doc_string", rest.doc_string());
    if (rest.metadata_props_size() != 0)
      printList(", metadata_props: [", rest.metadata_props(), "]", [&](const auto &entry) {
        out << stringLiteral(entry.key()) << " : " << stringLiteral(entry.value());
      });
    out << ">";
    newLine();
    printGraph(*model.main);
    for (const Function *function : model.Model::functions())
      printFunction(impl(*function));
    newLine();
  }

  TextLosses losses;

private:
  friend std::string onnxopt::spellAttribute(const Attribute &);
  friend std::string onnxopt::spellElements(const Tensor &);
  friend std::string onnxopt::spellFunction(const Function &);

  /// Says so in a comment at the end of the line.
  void lose(const std::string &what) {
    losses.ofMeaning.insert(what);
    comments.insert(what);
  }
  void omit(const std::string &what) {
    losses.ofDocumentation.insert(what);
    comments.insert(what);
  }

  /// Doc strings and metadata can stand on every node, so they get one comment.
  void noteOtherFields(StringRef encoded) {
    wire::readFields(encoded, [&](const wire::Field &field) {
      if (!field.bytes.empty() && !losses.ofDocumentation.contains("doc strings and metadata"))
        omit("doc strings and metadata");
      return true;
    });
  }

  void newLine() {
    if (!comments.empty())
      out << " # not shown: " << llvm::join(std::exchange(comments, {}), "; ");
    out << '\n';
    out.indent(2 * depth);
  }

  template <typename Range, typename Print>
  void printList(StringRef open, const Range &items, StringRef close, Print print) {
    out << open;
    llvm::interleaveComma(items, out, print);
    out << close;
  }

  void printProperty(StringRef key, StringRef value) {
    if (!value.empty())
      out << ", " << key << ": " << stringLiteral(value);
  }

  void printOpsets(ArrayRef<OpsetEntry> opsets) {
    printList("opset_import: [", opsets, "]",
              [&](const OpsetEntry &entry) { out << stringLiteral(entry.domain) << " : " << entry.version; });
  }

  template <typename Real> void printReal(Real value) {
    if (std::fpclassify(value) == FP_SUBNORMAL) {
      lose("subnormal numbers");
      value = std::copysign(Real(0), value);
    }
    char digits[32];
    const StringRef text(digits, std::to_chars(digits, std::end(digits), value).ptr - digits);
    out << text << (text.find_first_of(".en") == StringRef::npos ? ".0" : "");
  }

  template <typename Stored> void printElements(const Tensor &tensor) {
    llvm::ListSeparator comma;
    tensor.forEachChunk([&](StringRef chunk) {
      for (size_t at = 0; at < chunk.size(); at += sizeof(Stored)) {
        Stored value;
        std::memcpy(&value, chunk.data() + at, sizeof value);
        out << comma;
        if constexpr (std::is_floating_point_v<Stored>)
          printReal(value);
        else
          out << +value;
      }
    });
  }

  template <typename Signed> void printIntegers(const Tensor &tensor, bool isSigned) {
    if (isSigned)
      printElements<Signed>(tensor);
    else
      printElements<std::make_unsigned_t<Signed>>(tensor);
  }

  void printCodes(const Tensor &tensor) {
    const Tensor::View view(tensor);
    llvm::ListSeparator comma;
    for (int64_t index = 0; index < tensor.numElements(); ++index)
      out << comma << detail::readCode(view.bytes().data(), index, bitWidth(tensor.elementType()));
  }

  /// Narrow floats are written as their bits, and types of 2 and 4 bits byte by byte, as the parser expects.
  void printData(const Tensor &tensor) {
    using enum ElementType;
    const ElementType type = tensor.elementType();
    const unsigned bits = bitWidth(type);
    noteOtherFields(tensor.data().form.otherFields);
    out << "{";
    if (!tensor.isReadable())
      lose("tensors of unknown element types");
    else if (tensor.numElements() > maxElements)
      out << "...";
    else if (type == String)
      printList("", tensor.strings(), "", [&](StringRef value) { out << stringLiteral(value); });
    else if (type == Float || type == Complex64)
      printElements<float>(tensor);
    else if (type == Double || type == Complex128)
      printElements<double>(tensor);
    else if (bits == 6)
      printCodes(tensor);
    else if (bits == 64)
      printIntegers<int64_t>(tensor, type == Int64);
    else if (bits == 32)
      printIntegers<int32_t>(tensor, type == Int32);
    else if (bits == 16)
      printIntegers<int16_t>(tensor, type == Int16);
    else
      printIntegers<int8_t>(tensor, type == Int8);
    out << "}";
  }

  void printTyped(StringRef name, const ValueInfo &valueInfo) {
    const std::string type = valueInfo.type.str();
    noteOtherFields(valueInfo.otherFields);
    if (!StringRef(type).contains("undefined") && !StringRef(type).contains("opaque"))
      out << type << ' ';
    else if (valueInfo.type.isKnown())
      lose("opaque and incomplete types");
    out << spellName(name);
  }

  void printAttribute(const Attribute &attribute) {
    using Kind = Attribute::Kind;
    static constexpr const char *kinds[] = {
        "undefined", "float",   "int",    "string",        "tensor",         "graph",      "floats",     "ints",
        "strings",   "tensors", "graphs", "sparse_tensor", "sparse_tensors", "type_proto", "type_protos"};
    const detail::AttributeData &data = attribute.data();
    const bool isList = data.kind == Kind::Floats || data.kind == Kind::Ints || data.kind == Kind::Strings;
    const bool isEmpty = data.ints.empty() && data.floats.empty() && data.strings.empty();
    out << data.name;
    if ((!data.reference.empty() && data.kind != Kind::Unknown) || (isList && isEmpty))
      out << ": " << kinds[static_cast<int>(data.kind)];
    out << " = ";
    if (!data.reference.empty()) {
      out << '@' << spellName(data.reference);
    } else if (isList || !isEmpty) {
      printList(isList ? "[" : "", data.ints, "", [&](int64_t value) { out << value; });
      printList("", data.floats, "", [&](float value) { printReal(value); });
      printList("", data.strings, isList ? "]" : "", [&](StringRef value) { out << stringLiteral(value); });
    } else if (data.kind == Kind::Tensor) {
      out << data.tensors[0].type().str() << ' ';
      printData(data.tensors[0]);
    } else if (data.kind == Kind::Graph) {
      printGraph(impl(*data.graphs[0]));
    } else {
      out << decodeType(data.encodedTypes[0]).value_or(Type()).str();
    }
  }

  bool canPrint(const Attribute &attribute) {
    using enum Attribute::Kind;
    const Attribute::Kind kind = attribute.kind();
    const bool hasSyntax = llvm::is_contained({Float, Int, String, Floats, Ints, Strings}, kind) ||
                           (llvm::is_contained({Tensor, Graph, Type}, kind) && attribute.data().statesValue);
    if (isIdentifier(attribute.name()) && (hasSyntax || !attribute.reference().empty()))
      return true;
    lose("attributes with sparse tensors, odd names, or lists of tensors, graphs or types");
    return false;
  }

  SmallVector<Attribute> printable(ArrayRef<Attribute> attributes) {
    return SmallVector<Attribute>(
        llvm::make_filter_range(attributes, [&](const Attribute &attribute) { return canPrint(attribute); }));
  }

  void printNames(StringRef open, ArrayRef<Value *> values, StringRef close) {
    printList(open, values, close, [&](const Value *value) { out << spellName(value ? value->name() : ""); });
  }

  void printNode(const Node &node) {
    noteOtherFields(impl(node).otherFields);
    if (!node.name().empty())
      out << '[' << spellName(node.name()) << "] ";
    printNames("", node.results(), " = ");
    const std::string op = node.qualifiedOpType();
    if (llvm::all_of(llvm::split(op, '.'), isIdentifier)) {
      out << op;
    } else {
      lose("operators and domains whose names are not identifiers");
      out << stringLiteral(op);
    }
    if (!node.overload().empty())
      out << ':' << spellName(node.overload());
    const auto attributes = printable(node.attributes());
    auto printAttributes = [&](StringRef open) {
      printList(open, attributes, ">", [&](const Attribute &attribute) { printAttribute(attribute); });
    };
    // Operands read better in front of a long body.
    if (!attributes.empty() && node.bodies().empty())
      printAttributes("<");
    printNames("(", node.operands(), ")");
    if (!attributes.empty() && !node.bodies().empty())
      printAttributes(" <");
  }

  void printDeclarations(const GraphImpl &graph) {
    bool any = false;
    auto startEntry = [&] {
      if (std::exchange(any, true)) {
        out << ",";
      } else {
        newLine();
        out << "<";
        ++depth;
      }
      newLine();
    };
    for (const Value *value : graph.Graph::initializers()) {
      if (!value->initializer()) {
        lose("sparse initializers");
        continue;
      }
      startEntry();
      out << value->initializer().type().str() << ' ' << spellName(value->name()) << " = ";
      printData(value->initializer());
    }
    for (const auto &[name, valueInfo] : valueInfos(graph)) {
      startEntry();
      printTyped(name, *valueInfo);
    }
    if (!any)
      return;
    --depth;
    newLine();
    out << ">";
  }

  void printBody(const GraphImpl &graph) {
    printDeclarations(graph);
    newLine();
    out << "{";
    ++depth;
    for (const Node &node : graph.nodes()) {
      newLine();
      printNode(node);
    }
    --depth;
    newLine();
    out << "}";
  }

  void printGraph(const GraphImpl &graph) {
    noteOtherFields(graph.otherFields);
    if (!graph.annotations.empty())
      omit("quantization annotations");
    // In an attribute, a quoted name would be read as a string.
    const bool unspeakable = graph.parent && spellName(graph.name) != graph.name;
    if (unspeakable)
      omit("names of nested graphs that are not identifiers");
    out << (unspeakable ? "body" : spellName(graph.name));
    printList(" (", graph.inputs, ")",
              [&](const Value *input) { printTyped(input->name(), *asSource(*input).asInput); });
    printList(" => (", llvm::zip(graph.outputs(), graph.slots), ")",
              [&](const auto &output) { printTyped(std::get<0>(output)->name(), *std::get<1>(output).valueInfo); });
    printBody(graph);
  }

  void printFunction(const FunctionImpl &function) {
    noteOtherFields(function.otherFields);
    newLine();
    out << "<domain: " << stringLiteral(function.domain);
    printProperty("overload", function.overload);
    out << ", ";
    printOpsets(function.opsets.entries());
    out << ">";
    newLine();
    out << spellName(function.name);
    const auto defaults = printable(function.defaultsHolder->attributes);
    if (!function.parameters.empty() || !defaults.empty()) {
      printList(" <", function.parameters, function.parameters.empty() || defaults.empty() ? "" : ", ",
                [&](StringRef name) { out << spellName(name); });
      printList("", defaults, ">", [&](const Attribute &attribute) { printAttribute(attribute); });
    }
    printNames(" (", function.body->inputs, ")");
    printNames(" => (", function.body->outputs(), ")");
    printBody(*function.body);
  }

  llvm::raw_ostream &out;
  int64_t maxElements;
  unsigned depth = 0;
  std::set<std::string> comments;
};

std::string spell(function_ref<void(Printer &)> print) {
  std::string text;
  llvm::raw_string_ostream out(text);
  Printer printer(out, INT64_MAX);
  print(printer);
  return text;
}

} // namespace

std::string spellAttribute(const Attribute &attribute) {
  return spell([&](Printer &printer) {
    if (printer.canPrint(attribute))
      printer.printAttribute(attribute);
  });
}

std::string spellElements(const Tensor &tensor) {
  return spell([&](Printer &printer) { printer.printData(tensor); });
}

std::string spellFunction(const Function &function) {
  return spell([&](Printer &printer) { printer.printFunction(impl(function)); });
}

TextLosses printModel(const Model &model, llvm::raw_ostream &out, int64_t maxElements) {
  model.settleNames();
  Printer printer(out, maxElements);
  printer.printModel(impl(model));
  return std::move(printer.losses);
}

} // namespace onnxopt
