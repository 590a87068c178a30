// LLVM's parser expands every word that starts with @, and reads an unknown flag such as --half as a group of
// one-letter flags. So each word is first brought into a form that it can read in one way only.
#include "Arguments.h"

#include "Report/Console.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>

#include <deque>

namespace onnxopt {
namespace {

namespace cl = llvm::cl;
namespace fs = llvm::sys::fs;

/// A file of arguments may name itself.
constexpr int maxArgumentFiles = 100;

class Normalizer {
public:
  explicit Normalizer(std::deque<std::string> words) : pending(std::move(words)) {}

  Expected<std::vector<std::string>> run() {
    std::vector<std::string> words, files;
    bool flagsHaveEnded = false;
    while (!pending.empty()) {
      const std::string word = takeWord();
      if (word.starts_with("@") && !fs::exists(word) && fs::exists(word.substr(1))) {
        if (Error error = expand(word.substr(1)))
          return error;
      } else if (word.starts_with("@")) {
        words.push_back("./" + word);
      } else if (flagsHaveEnded || !word.starts_with("-") || word == "-" || word == "--") {
        flagsHaveEnded |= word == "--";
        if (word != "--")
          files.push_back(word);
        words.push_back(word);
      } else {
        words.push_back(flagWithValue(word));
      }
    }
    // After a misspelt flag, it may be that flag's value.
    if (files.size() > 1 && !hasUnknownFlag)
      return fail(quote(files[1]) + " is a second file to read", "the result goes after -o");
    return words;
  }

private:
  std::string takeWord() {
    std::string word = std::move(pending.front());
    pending.pop_front();
    return word;
  }

  /// As --NAME or --NAME=VALUE.
  std::string flagWithValue(StringRef word) {
    word.consume_front("-");
    word.consume_front("-");
    StringRef name = word.take_until([](char c) { return c == '='; });
    std::string value = word.drop_front(name.size()).str();
    if (name == "p" && cl::getRegisteredOptions().contains("passes"))
      name = "passes";
    const cl::Option *option = cl::getRegisteredOptions().lookup(name);
    hasUnknownFlag |= option == nullptr;
    if (value.empty() && option && option->getValueExpectedFlag() == cl::ValueRequired && !pending.empty())
      value = "=" + takeWord();
    return ("--" + name + value).str();
  }

  Error expand(const std::string &path) {
    if (++numFiles > maxArgumentFiles)
      return failAt(path, "there are more than " + Twine(maxArgumentFiles) +
                              " files of arguments; does one name itself?");
    auto buffer = llvm::MemoryBuffer::getFile(path);
    if (!buffer)
      return failAt(path, "cannot read the arguments in it: " + buffer.getError().message());
    StringRef text = (*buffer)->getBuffer();
    std::string converted;
    if (const ArrayRef bytes(text.data(), text.size());
        llvm::hasUTF16ByteOrderMark(bytes) && llvm::convertUTF16ToUTF8String(bytes, converted))
      text = converted;
    text.consume_front("\xEF\xBB\xBF");
    if (llvm::any_of(text, [](char c) { return static_cast<uint8_t>(c) < ' ' && !llvm::isSpace(c); }))
      return failAt(path, "@ asks for the arguments in this file, but it is not text",
                    "name a model without the @");
    llvm::BumpPtrAllocator arena;
    llvm::StringSaver saver(arena);
    SmallVector<const char *> words;
#ifdef _WIN32
    cl::TokenizeWindowsCommandLine(text, saver, words);
#else
    cl::TokenizeGNUCommandLine(text, saver, words);
#endif
    pending.insert(pending.begin(), words.begin(), words.end());
    return Error::success();
  }

  std::deque<std::string> pending;
  int numFiles = 0;
  bool hasUnknownFlag = false;
};

bool runParser(const char *program, ArrayRef<std::string> words, StringRef overview, llvm::raw_ostream &messages) {
  const SmallVector<const char *> pointers = pointersTo(program, words);
  return cl::ParseCommandLineOptions(static_cast<int>(pointers.size()), pointers.data(), overview, &messages,
#if LLVM_VERSION_MAJOR >= 22
                                     /*VFS=*/nullptr,
#endif
                                     /*EnvVar=*/nullptr, /*LongOptionsUseDoubleDash=*/true);
}

} // namespace

SmallVector<const char *> pointersTo(const char *program, ArrayRef<std::string> arguments) {
  SmallVector<const char *> pointers = {program};
  for (const std::string &word : arguments)
    pointers.push_back(word.c_str());
  return pointers;
}

bool parseCommandLine(const char *program, ArrayRef<std::string> arguments, StringRef overview) {
  Expected<std::vector<std::string>> words = Normalizer({arguments.begin(), arguments.end()}).run();
  if (!words) {
    report(words.takeError(), printerFor(program));
    return false;
  }
  return runParser(program, *words, overview, llvm::errs());
}

Error parseWords(ArrayRef<std::string> words) {
  Expected<std::vector<std::string>> normal = Normalizer({words.begin(), words.end()}).run();
  if (!normal)
    return normal.takeError();
  std::string messages;
  llvm::raw_string_ostream out(messages);
  if (runParser("onnx-opt", *normal, "", out))
    return Error::success();
  // LLVM has no way to return its message about a value.
  if (messages.empty())
    for (const std::string &word : *normal)
      if (cl::ResetAllOptionOccurrences(); !runParser("onnx-opt", word, "", out))
        return fail("the flag in " + quote(word) + " cannot take that value");
  StringRef first = StringRef(messages).split('\n').first;
  first.consume_front("onnx-opt: ");
  return fail(first);
}

} // namespace onnxopt
