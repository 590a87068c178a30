#include "IO/Text.h"

#include "IO/Json.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>
#include <llvm/Support/Regex.h>
#include <onnx/defs/parser.h>

namespace onnxopt {

namespace protobuf = google::protobuf;

namespace {

/// `path` may end in the line and column at which `text` starts.
std::string locate(StringRef path, StringRef text, size_t offset) {
  const StringRef before = text.take_front(offset);
  size_t line = 1, column = 1;
  if (SmallVector<StringRef> parts; llvm::Regex("^(.*):([0-9]+):([0-9]+)$").match(path, &parts) &&
                                    !parts[2].getAsInteger(10, line) && !parts[3].getAsInteger(10, column))
    path = parts[1];
  return (path + ":" + Twine(line + before.count('\n')) + ":" +
          Twine(column - 1 + before.size() - before.rfind('\n')))
      .str();
}

/// libonnx's parser recurses without bound, and takes a NUL for the end.
Error checkNesting(StringRef text, StringRef path) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '#')
      at = std::min(text.find('\n', at), text.size());
    else if (c == '"')
      for (++at; at < text.size() && text[at] != '"'; ++at)
        at += text[at] == '\\' ? 1 : 0;
    else if (c == '\0')
      return failAt(locate(path, text, at), "unexpected NUL; text models are UTF-8");
    else if (c == ')' || c == '}')
      depth = std::max(depth - 1, 0);
    else if ((c == '(' || c == '{') && ++depth > static_cast<int>(2 * maxNesting))
      return failAt(locate(path, text, at), "brackets nest more than " + Twine(2 * maxNesting) + " deep");
  }
  return Error::success();
}

/// For `alpha: float = 2` the parser sets both `f` and `i`, which the checker refuses.
template <typename Nodes> void dropStrayIntegers(Nodes &nodes) {
  for (onnx::NodeProto &node : nodes)
    for (onnx::AttributeProto &attribute : *node.mutable_attribute()) {
      if (attribute.type() == onnx::AttributeProto::FLOAT)
        attribute.clear_i();
      if (attribute.has_g())
        dropStrayIntegers(*attribute.mutable_g()->mutable_node());
    }
}

struct SyntaxParser : onnx::OnnxParser {
  using OnnxParser::OnnxParser;
  size_t offset() const { return pos_; }
};

Error runParser(StringRef text, StringRef path, function_ref<onnx::Common::Status(SyntaxParser &)> parse) {
  if (Error error = checkNesting(text, path))
    return error;
  const std::string terminated = text.str();
  SyntaxParser parser(terminated.c_str());
  try {
    if (const auto status = parse(parser); !status.IsOK()) {
      const bool elided = text.drop_front(parser.offset()).starts_with("...");
      return failAt(locate(path, text, parser.offset()), StringRef(status.ErrorMessage()).rsplit('\n').second,
                    elided ? "a dump leaves large tensors out; write the whole text with -o FILE.onnxtxt" : "");
    }
  } catch (const std::logic_error &) {
    return failAt(locate(path, text, parser.offset()), "the number is invalid, out of range or subnormal");
  }
  return Error::success();
}

Error parseSyntax(StringRef text, StringRef path, onnx::ModelProto &model) {
  if (Error error = runParser(text, path, [&](SyntaxParser &parser) { return parser.Parse(model); }))
    return error;
  dropStrayIntegers(*model.mutable_graph()->mutable_node());
  for (onnx::FunctionProto &function : *model.mutable_functions()) {
    dropStrayIntegers(*function.mutable_node());
    for (onnx::AttributeProto &attribute : *function.mutable_attribute_proto())
      if (attribute.type() == onnx::AttributeProto::FLOAT)
        attribute.clear_i();
  }
  return Error::success();
}

Error parseTextProto(StringRef text, StringRef path, onnx::ModelProto &model) {
  struct FirstError : protobuf::io::ErrorCollector {
#if GOOGLE_PROTOBUF_VERSION < 4022000
    void AddError(int line, int column, const std::string &what) override {
#else
    void RecordError(int line, int column, absl::string_view what) override {
#endif
      if (!message.empty())
        return;
      position = ":" + std::to_string(line + 1) + ":" + std::to_string(column + 1);
      message = what;
    }
    std::string position, message;
  } first;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&first);
  parser.SetRecursionLimit(4 * maxNesting);
  if (!parser.ParseFromString(text.str(), &model))
    return failAt(path.str() + first.position, first.message);
  return Error::success();
}

Error parseJsonModel(StringRef text, StringRef path, onnx::ModelProto &model) {
  const auto status = protobuf::util::JsonStringToMessage({text.data(), text.size()}, &model);
  if (status.ok())
    return Error::success();
  // Protobuf names the field, but does not say where it is.
  const std::string message(status.message()), syntax = llvm::toString(parseJson(text).takeError());
  SmallVector<StringRef> groups;
  if (llvm::Regex("byte=([0-9]+)\\]: (.*)").match(syntax, &groups))
    return failAt(locate(path, text, std::stoull(groups[1].str())), "invalid JSON model: " + groups[2]);
  std::string place = path.str();
  if (llvm::Regex("([^ ]+): Cannot find field").match(message, &groups))
    if (const std::string key = "\"" + groups[1].str() + "\""; text.count(key) == 1)
      place = locate(path, text, text.find(key));
  return failAt(place, "invalid JSON model: " + message);
}

/// The first string that is not UTF-8, if there is one.
std::optional<std::string> findForeignText(const protobuf::Message &message) {
  const protobuf::Reflection &reflection = *message.GetReflection();
  std::vector<const protobuf::FieldDescriptor *> fields;
  reflection.ListFields(message, &fields);
  for (const protobuf::FieldDescriptor *field : fields) {
    const bool isList = field->is_repeated();
    const int count = isList ? reflection.FieldSize(message, field) : 1;
    if (field->type() == protobuf::FieldDescriptor::TYPE_STRING)
      for (int index = 0; index < count; ++index) {
        std::string text =
            isList ? reflection.GetRepeatedString(message, field, index) : reflection.GetString(message, field);
        if (!llvm::json::isUTF8(text))
          return text;
      }
    if (field->type() == protobuf::FieldDescriptor::TYPE_MESSAGE)
      for (int index = 0; index < count; ++index)
        if (auto text = findForeignText(isList ? reflection.GetRepeatedMessage(message, field, index)
                                               : reflection.GetMessage(message, field)))
          return text;
  }
  return std::nullopt;
}

} // namespace

Expected<std::string> textToBinary(StringRef text, Format format, StringRef path) {
  text.consume_front("\xEF\xBB\xBF");
  onnx::ModelProto model;
  auto *parse = parseTextProto;
  if (format == Format::Text)
    parse = parseSyntax;
  else if (format == Format::Json)
    parse = parseJsonModel;
  if (Error error = parse(text, path, model))
    return error;
  return model.SerializeAsString();
}

Expected<std::string> nodesToBinary(StringRef text, StringRef location) {
  onnx::ModelProto model;
  onnx::GraphProto &graph = *model.mutable_graph();
  auto parse = [&](SyntaxParser &parser) {
    auto status = onnx::Common::Status::OK();
    while (status.IsOK() && !parser.EndOfInput()) {
      parser.NextChar();
      const std::string place = locate(location, text, parser.offset());
      onnx::NodeProto &node = *graph.add_node();
      status = parser.Parse(node);
      node.set_name(place);
    }
    return status;
  };
  if (Error error = runParser(text, location, parse))
    return error;
  dropStrayIntegers(*graph.mutable_node());
  std::set<std::string> known = {""};
  for (const onnx::NodeProto &node : graph.node())
    known.insert(node.output().begin(), node.output().end());
  for (const onnx::NodeProto &node : graph.node())
    for (const std::string &name : node.input())
      if (known.insert(name).second)
        graph.add_input()->set_name(name);
  return model.SerializeAsString();
}

Expected<std::string> binaryToText(StringRef binary, Format format, const DiagnosticHandler &warn) {
  onnx::ModelProto model;
  std::string text;
  if (binary.size() > INT_MAX || !model.ParseFromArray(binary.data(), static_cast<int>(binary.size())))
    return fail("protobuf cannot hold this model", "write it as .onnx");
  const size_t whole = model.ByteSizeLong();
  model.DiscardUnknownFields();
  if (warn && model.ByteSizeLong() != whole)
    warn({Severity::Warning, "", "fields newer than this onnx-opt have no names, so only .onnx can hold them"});
  if (format == Format::TextProto) {
    if (!protobuf::TextFormat::PrintToString(model, &text))
      return fail("protobuf cannot print this model", "write it as .onnx");
    return text;
  }
  if (const std::optional<std::string> foreign = findForeignText(model))
    return fail("JSON cannot hold " + quote(*foreign) + ", which is not UTF-8", "write it as .onnx or .textproto");
  protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.preserve_proto_field_names = true;
  if (const auto status = protobuf::util::MessageToJsonString(model, &text, options); !status.ok())
    return fail("JSON cannot hold this model: " + std::string(status.message()), "write it as .onnx");
  return text;
}

} // namespace onnxopt
