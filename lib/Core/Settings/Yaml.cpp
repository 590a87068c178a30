#include "Settings/Yaml.h"

#include "Support/Path.h"

#include <llvm/ADT/StringSet.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <llvm/ADT/StringExtras.h>
#include <sstream>

namespace onnxopt {
namespace {

/// Aliases can make a small file stand for a huge or endless tree.
constexpr int maxNodes = 100000, maxDepth = 64;

/// Texts longer than this are first read in part.
constexpr size_t firstPartBytes = 512 << 10;

struct TooLarge : YAML::Exception {
  explicit TooLarge(const YAML::Mark &mark)
      : Exception(mark, "the pipeline has more than " + std::to_string(maxNodes) + " entries or " +
                            std::to_string(maxDepth) + " levels, aliases included") {}
};

struct Converter {
  std::string locate(const YAML::Mark &mark) const {
    if (mark.is_null())
      return source.str();
    const int column = mark.column + 1 - (mark.line == 0 ? skippedColumns : 0);
    return (source + ":" + Twine(mark.line + 1) + ":" + Twine(std::max(column, 1))).str();
  }

  Setting convert(const YAML::Node &node, int depth) {
    if (++count > maxNodes || depth > maxDepth)
      throw TooLarge(node.Mark());
    Setting setting;
    setting.location = locate(node.Mark());
    if (node.IsScalar()) {
      setting.kind = Setting::Kind::Scalar;
      setting.text = node.Scalar();
      setting.folder = folder;
      setting.isQuoted = node.Tag() == "!";
      if (const StringRef rest = bytes.substr(node.Mark().pos); rest.starts_with("|")) {
        const StringRef first = rest.split('\n').second;
        setting.location =
            (source + ":" + Twine(node.Mark().line + 2) + ":" + Twine(first.size() - first.ltrim(' ').size() + 1))
                .str();
      }
    } else if (node.IsSequence()) {
      setting.kind = Setting::Kind::List;
      for (const YAML::Node &item : node)
        setting.items.push_back(convert(item, depth + 1));
    } else if (node.IsMap()) {
      setting.kind = Setting::Kind::Map;
      llvm::StringSet<> seen;
      for (const auto &entry : node) {
        if (!entry.first.IsScalar())
          throw YAML::Exception(entry.first.Mark(), "expected a name before ':'");
        if (!seen.insert(entry.first.Scalar()).second)
          throw YAML::Exception(entry.first.Mark(), quote(entry.first.Scalar()) + " is given twice");
        setting.keys.push_back(convert(entry.first, depth + 1));
        setting.items.push_back(convert(entry.second, depth + 1));
        if (entry.second.IsNull())
          setting.items.back().location = setting.keys.back().location;
      }
    }
    return setting;
  }

  StringRef bytes, source, folder;
  int skippedColumns;
  int count = 0;
};

/// Reads a text without building its nodes. It gives up at too many of them, or at a second document. At a stray
/// comma, yaml-cpp finds endless empty ones.
struct Scout : YAML::EventHandler {
  void read(const std::string &text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    constexpr int maxEmptyDocuments = 64;
    while (parser.HandleNextDocument(*this))
      if (documents > maxEmptyDocuments)
        throw YAML::Exception(last, "unexpected text after this value; a list needs [brackets]");
  }

  /// Reads as far as the text is well-formed.
  void readPart(const std::string &text) {
    try {
      read(text);
    } catch (const YAML::ParserException &) {
      return;
    }
  }

  void OnDocumentStart(const YAML::Mark &) override { ++documents; }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark &mark, YAML::anchor_t) override { count(mark); }
  void OnAlias(const YAML::Mark &mark, YAML::anchor_t) override { saw(mark); }
  void OnScalar(const YAML::Mark &mark, const std::string &, YAML::anchor_t, const std::string &) override {
    saw(mark);
  }
  void OnSequenceStart(const YAML::Mark &mark, const std::string &, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {
    saw(mark);
  }
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark &mark, const std::string &, YAML::anchor_t, YAML::EmitterStyle::value) override {
    saw(mark);
  }
  void OnMapEnd() override {}

  void count(const YAML::Mark &mark) {
    if (++nodes > maxNodes)
      throw TooLarge(mark);
  }
  void saw(const YAML::Mark &mark) {
    if (documents > 1)
      throw YAML::Exception(mark, "unexpected text after the end of the YAML document");
    count(mark);
    last = mark;
  }

  int documents = 0, nodes = 0;
  YAML::Mark last = YAML::Mark::null_mark();
};

/// Throws for what yaml-cpp would accept in silence, or only at great cost.
void inspect(StringRef bytes) {
  // yaml-cpp may hold every token of a [list] in memory before it reports the first.
  for (size_t size = firstPartBytes; size < bytes.size(); size *= 2)
    Scout().readPart(bytes.take_front(size).str());
  // It also takes the end of the last line for a closing quote, unless more follows. A NUL means UTF-16.
  try {
    Scout().read(bytes.str() + (bytes.contains('\0') ? "" : "\n#"));
  } catch (const YAML::ParserException &exception) {
    if (exception.msg != YAML::ErrorMsg::EOF_IN_SCALAR)
      throw;
    Scout scout;
    scout.readPart(bytes.str() + "\n");
    throw YAML::Exception(scout.last, "this quote is never closed");
  }
}

/// yaml-cpp's messages do not name what cannot be seen.
StringRef likelyCause(StringRef bytes) {
  if (bytes.contains('\t') || bytes.contains("\xC2\xA0"))
    return "the text has a tab or a no-break space; YAML needs plain spaces";
  if (bytes.contains('\r') && !bytes.contains('\n'))
    return "the lines end in CR alone; save the file with LF or CRLF";
  return bytes.contains("```") ? "remove the ``` lines" : "";
}

/// As it is written within brackets.
std::string spell(const std::string &text, bool isQuoted) {
  YAML::Emitter out;
  out << YAML::Flow << YAML::BeginSeq << (isQuoted ? YAML::DoubleQuoted : YAML::Auto) << text << YAML::EndSeq;
  return StringRef(out.c_str()).drop_front().drop_back().str();
}

/// YAML takes a long key only after a question mark, which yaml-cpp does not write so that it can read it again.
std::string spellKey(const std::string &key) {
  constexpr size_t longestPlainKey = 1000;
  const std::string text = spell(key, false);
  return text.size() > longestPlainKey ? "? " + text + " " : text;
}

StringRef withoutByteOrderMark(StringRef bytes) {
  return bytes.starts_with("\xEF\xBB\xBF") ? bytes.drop_front(3) : bytes;
}

Expected<Setting> parse(StringRef bytes, Converter converter, bool inspects) {
  try {
    if (inspects)
      inspect(bytes);
    return converter.convert(YAML::Load(bytes.str()), 0);
  } catch (const YAML::Exception &exception) {
    return failAt(converter.locate(exception.mark), exception.msg, likelyCause(bytes));
  }
}

} // namespace

std::string toYaml(const Setting &setting) {
  using enum Setting::Kind;
  if (setting.kind == Null)
    return "~";
  if (setting.kind == Scalar)
    return spell(setting.isPath ? std::filesystem::absolute(toPath(setting.path())).string() : setting.text,
                 setting.isQuoted);
  SmallVector<std::string> entries;
  for (auto [index, item] : llvm::enumerate(setting.items)) {
    if (setting.kind == List)
      entries.push_back(toYaml(item));
    else if (const std::string &key = setting.keys[index].text;
             std::ranges::count(ArrayRef(setting.keys).drop_front(index + 1), key, &Setting::text) == 0)
      entries.push_back(spellKey(key) + ": " + toYaml(item));
  }
  return setting.kind == List ? "[" + llvm::join(entries, ", ") + "]" : "{" + llvm::join(entries, ", ") + "}";
}

Expected<Setting> parseYaml(StringRef bytes, StringRef source, int skippedColumns, StringRef folder) {
  return parse(bytes, {withoutByteOrderMark(bytes), source, folder, skippedColumns}, true);
}

Expected<Setting> parseRegisteredYaml(StringRef bytes, StringRef source, bool isFromPlugin) {
  return parse(bytes, {withoutByteOrderMark(bytes), source, "", 0}, isFromPlugin);
}

std::string yamlEntry(StringRef key, ArrayRef<std::string> words) {
  Setting list;
  list.kind = Setting::Kind::List;
  for (const std::string &word : words)
    list.items.push_back(Setting::scalar(word));
  return words.empty() ? "" : (key + ": " + toYaml(list) + "\n").str();
}

} // namespace onnxopt
