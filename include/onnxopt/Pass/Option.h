// A pass's typed options. Parsing, help and errors all come from their declarations.
#pragma once

#include "onnxopt/Settings/Setting.h"

#include <optional>

namespace onnxopt {

class Pass;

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
