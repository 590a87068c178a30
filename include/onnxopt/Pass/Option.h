// A pass's typed options. Parsing, help and errors all come from their declarations.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

#include <optional>

namespace onnxopt {

class Pass;

/// A piece of a pipeline as it was written.
struct Setting {
  enum class Kind { Null, Scalar, List, Map };

  /// An error at this place.
  Error error(const Twine &message, const Twine &note = "") const { return failAt(location, message, note); }
  /// The text as a path, which is relative to the file that holds it. A printed pipeline has it in full.
  std::string path() const;
  /// The YAML in the file at `path()`.
  Expected<Setting> readFile() const;
  /// The value that a map has for `key`, or null.
  const Setting *find(StringRef key) const;
  /// An error for the first key of a map that is not allowed; `what` is such as "option".
  Error checkKeys(ArrayRef<std::string> allowed, const Twine &what, const Twine &owner = "") const;

  Kind kind = Kind::Null;
  std::string text;            ///< Of a scalar.
  std::vector<Setting> items;  ///< Of a list, or the values of a map.
  std::vector<Setting> keys;   ///< Of a map.
  std::string location;        ///< Of a block of text, its first line.
  std::string folder = {};     ///< Of the file that holds it.
  bool isQuoted = false;       ///< Tells the text "1" from the number.
  mutable bool isPath = false; ///< Whether `path()` has been asked for.
};

/// A name that can only be checked against a model, with its place for the error.
struct Name {
  std::string text, location;
};

/// A file or folder to read. A pipeline file names it relative to itself.
struct Path {
  std::string text, location;
};

/// A map from names, in the order written.
template <typename T> using NameMap = std::vector<std::pair<Name, T>>;

/// Specialize this to give options a type of your own. It has the functions `describe` (for help), `parse`, `print`
/// (for the default) and, if editors are to check the value, `schema` (JSON Schema, as text).
template <typename T> struct OptionType;

namespace detail {
template <typename T> std::string schemaOf() {
  if constexpr (requires { OptionType<T>::schema(); })
    return OptionType<T>::schema();
  else
    return "{}";
}
} // namespace detail

#define ONNXOPT_SCALAR_OPTION(Type, words, json)                                                                   \
  template <> struct OptionType<Type> {                                                                            \
    static std::string describe() { return words; }                                                                \
    static std::string schema() { return R"({"type": )" json "}"; }                                                \
    static Expected<Type> parse(const Setting &setting);                                                           \
    static std::string print(const Type &value);                                                                   \
  }
ONNXOPT_SCALAR_OPTION(bool, "true or false", R"("boolean")");
ONNXOPT_SCALAR_OPTION(int64_t, "integer", R"("integer")");
ONNXOPT_SCALAR_OPTION(double, "number", R"("number")");
ONNXOPT_SCALAR_OPTION(std::string, "text", R"(["string", "number"])");
ONNXOPT_SCALAR_OPTION(Name, "name", R"(["string", "number"])");
ONNXOPT_SCALAR_OPTION(Path, "path", R"("string")");
#undef ONNXOPT_SCALAR_OPTION

/// An option that may be left out, and has no default.
template <typename T> struct OptionType<std::optional<T>> {
  static std::string describe() { return OptionType<T>::describe(); }
  static std::string schema() { return detail::schemaOf<T>(); }
  static std::string print(const std::optional<T> &value) { return value ? OptionType<T>::print(*value) : ""; }
  static Expected<std::optional<T>> parse(const Setting &setting) {
    auto value = OptionType<T>::parse(setting);
    if (!value)
      return value.takeError();
    return std::optional<T>(std::move(*value));
  }
};

/// A single item stands for a list of one.
template <typename T> struct OptionType<std::vector<T>> {
  static std::string describe() { return "[" + OptionType<T>::describe() + ", ...]"; }
  static std::string schema() {
    return R"({"anyOf": [{"type": "array", "items": )" + detail::schemaOf<T>() + "}, " + detail::schemaOf<T>() +
           "]}";
  }
  static std::string print(const std::vector<T> &values) {
    std::string text;
    for (const T &value : values)
      text += (text.empty() ? "[" : ", ") + OptionType<T>::print(value);
    return text.empty() ? text : text + "]";
  }
  static Expected<std::vector<T>> parse(const Setting &setting) {
    if (setting.kind == Setting::Kind::Map)
      return setting.error("expected a list: " + describe());
    std::vector<T> values;
    for (const Setting &item : setting.kind == Setting::Kind::List ? ArrayRef(setting.items) : ArrayRef(setting)) {
      auto value = OptionType<T>::parse(item);
      if (!value)
        return value.takeError();
      values.push_back(std::move(*value));
    }
    return values;
  }
};

template <typename T> struct OptionType<NameMap<T>> {
  static std::string describe() { return "{name: " + OptionType<T>::describe() + ", ...}"; }
  static std::string schema() {
    return R"({"type": "object", "additionalProperties": )" + detail::schemaOf<T>() + "}";
  }
  static std::string print(const NameMap<T> &entries) {
    std::string text;
    for (const auto &[name, value] : entries)
      text += (text.empty() ? "{" : ", ") + name.text + ": " + OptionType<T>::print(value);
    return text.empty() ? text : text + "}";
  }
  static Expected<NameMap<T>> parse(const Setting &setting) {
    if (setting.kind != Setting::Kind::Map)
      return setting.error("expected a map: " + describe());
    NameMap<T> entries;
    for (size_t i = 0; i < setting.keys.size(); ++i) {
      auto value = OptionType<T>::parse(setting.items[i]);
      if (!value)
        return value.takeError();
      entries.emplace_back(Name{setting.keys[i].text, setting.keys[i].location}, std::move(*value));
    }
    return entries;
  }
};

class OptionBase {
public:
  OptionBase(Pass &pass, StringRef name, StringRef help);
  OptionBase(const OptionBase &) = delete;
  OptionBase &operator=(const OptionBase &) = delete;

  StringRef name() const { return key; }
  StringRef help() const { return description; }
  /// Where the option was set; empty if it has its default.
  StringRef location() const { return place; }
  /// An error unless the option was set; for `Pass::validate`.
  Error require() const;
  Error set(const Setting &setting);
  virtual std::string describeType() const = 0;
  /// JSON Schema, as text.
  virtual std::string schema() const = 0;
  /// Empty if there is no value to show.
  virtual std::string printValue() const = 0;

protected:
  ~OptionBase() = default;

private:
  virtual Error parse(const Setting &setting) = 0;
  std::string key, description, place;
};

/// Declared as a member of its pass: `Option<int64_t> maxRank{*this, "max-rank", 5, "What it does"};`
template <typename T> class Option final : public OptionBase {
public:
  Option(Pass &pass, StringRef name, T initial, StringRef help)
      : OptionBase(pass, name, help), value(std::move(initial)) {}

  const T &operator*() const { return value; }
  const T *operator->() const { return &value; }
  std::string describeType() const override { return OptionType<T>::describe(); }
  std::string schema() const override { return detail::schemaOf<T>(); }
  std::string printValue() const override { return OptionType<T>::print(value); }

private:
  Error parse(const Setting &setting) override { return OptionType<T>::parse(setting).moveInto(value); }
  T value;
};

/// An option that is one of some words, by default the first: `Choice form{*this, "form", {"a", "b"}, "Help"};`
class Choice final : public OptionBase {
public:
  Choice(Pass &pass, StringRef name, std::vector<std::string> words, StringRef help)
      : OptionBase(pass, name, help), words(std::move(words)) {}

  StringRef operator*() const { return words[chosen]; }
  std::string describeType() const override;
  std::string schema() const override;
  std::string printValue() const override { return words[chosen]; }

private:
  Error parse(const Setting &setting) override;
  std::vector<std::string> words;
  size_t chosen = 0;
};

} // namespace onnxopt
