// What a user has written in YAML, and how it is read as a value of a C++ type.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

#include <optional>
#include <vector>

namespace onnxopt {

/// A piece of a pipeline or a profile, as it was written.
struct Setting {
  enum class Kind { Null, Scalar, List, Map };

  static Setting scalar(StringRef text, StringRef location = "") {
    return {Kind::Scalar, text.str(), {}, {}, location.str()};
  }
  static Setting list(std::vector<Setting> items, StringRef location = "") {
    return {Kind::List, "", std::move(items), {}, location.str()};
  }
  static Setting map(StringRef location = "") { return {Kind::Map, "", {}, {}, location.str()}; }
  /// Gives a map a value for `key`, in the place of any that it has.
  void set(const Setting &key, Setting value);

  /// An error at this place.
  Error error(const Twine &message, const Twine &note = "") const { return failAt(location, message, note); }
  /// The error that `what` was expected here, such as "a number".
  Error isNot(const Twine &what) const;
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

} // namespace onnxopt
