#include "IR/Elements.h"

#include "Support/Halves.h"
#include "onnxopt/Support/Contract.h"

#include <llvm/ADT/APFloat.h>
#include <llvm/Support/MathExtras.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

namespace onnxopt::detail {
namespace {

using llvm::APFloat;

struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(double value) {
    constexpr uint16_t quietNaN = 0x7fc0;
    const auto wide = std::bit_cast<uint32_t>(static_cast<float>(value));
    const uint32_t roundedToEven = wide + 0x7fff + ((wide >> 16) & 1);
    bits = std::isnan(value) ? quietNaN : roundedToEven >> 16;
  }
  explicit operator double() const { return std::bit_cast<float>(uint32_t(bits) << 16); }
  uint16_t bits;
};

/// Calls `visit` with a value of the C++ type that stores `type`.
template <typename Visit> void withNativeType(ElementType type, Visit visit) {
  using enum ElementType;
  // clang-format off
  switch (type) {
  case Float: return visit(float());
  case Double: return visit(double());
  case Float16: return visit(Half());
  case BFloat16: return visit(detail::BFloat16());
  case Int8: return visit(int8_t());
  case Int16: return visit(int16_t());
  case Int32: return visit(int32_t());
  case Int64: return visit(int64_t());
  case Bool: case UInt8: return visit(uint8_t());
  case UInt16: return visit(uint16_t());
  case UInt32: return visit(uint32_t());
  case UInt64: return visit(uint64_t());
  default: return;
  }
  // clang-format on
}

/// A float that an integer type cannot hold becomes the nearest integer that it can; NaN becomes 0.
template <typename To, typename From> To convert(From value) {
  if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    const auto number = static_cast<double>(value);
    if (number >= static_cast<double>(Limits::max()))
      return Limits::max();
    if (number <= static_cast<double>(Limits::min()))
      return Limits::min();
    return std::isnan(number) ? To() : static_cast<To>(number);
  } else {
    return static_cast<To>(static_cast<double>(value));
  }
}

const llvm::fltSemantics &formatOf(ElementType type) {
  using enum ElementType;
  // clang-format off
  switch (type) {
  case Float8E4M3FN: return APFloat::Float8E4M3FN();
  case Float8E4M3FNUZ: return APFloat::Float8E4M3FNUZ();
  case Float8E5M2: return APFloat::Float8E5M2();
  case Float8E5M2FNUZ: return APFloat::Float8E5M2FNUZ();
  case Float6E2M3: return APFloat::Float6E2M3FN();
  case Float6E3M2: return APFloat::Float6E3M2FN();
  case Float4E2M1: return APFloat::Float4E2M1FN();
  default: contracts::violate(nameOf(type) + " is no small floating-point type");
  }
  // clang-format on
}

double smallFloatOf(ElementType type, unsigned code) {
  // This one is only an exponent, and LLVM 19 lacks it.
  if (type == ElementType::Float8E8M0)
    return code == 0xFF ? std::numeric_limits<double>::quiet_NaN() : std::ldexp(1, static_cast<int>(code) - 127);
  return APFloat(formatOf(type), llvm::APInt(bitWidth(type), code)).convertToDouble();
}

/// A type of at most 8 bits that C++ lacks. It has so few numbers that they are looked up.
class SmallType {
public:
  static bool covers(ElementType type) { return types::isSmallFloat(type) || types::isSmallInteger(type); }

  static const SmallType &of(ElementType type) {
    static const auto byNumber = [] {
      std::vector<std::optional<SmallType>> known(types::all().size() + 1);
      for (ElementType each : types::all())
        if (covers(each))
          known[static_cast<size_t>(each)].emplace(each);
      return known;
    }();
    return *byNumber[static_cast<size_t>(type)];
  }

  explicit SmallType(ElementType type) {
    const unsigned bits = bitWidth(type);
    const bool isSigned = type == ElementType::Int4 || type == ElementType::Int2;
    for (unsigned code = 0; code < 1U << bits; ++code) {
      double number = isSigned ? static_cast<double>(llvm::SignExtend64(code, bits)) : code;
      if (types::isSmallFloat(type))
        number = smallFloatOf(type, code);
      numbers.push_back(number);
      if (std::isnan(number) && !std::isnan(numbers[codeOfNaN]))
        codeOfNaN = code;
      if (number == 0 && std::signbit(number))
        codeOfNegativeZero = code;
      else if (std::isfinite(number))
        ascending.push_back({number, code});
    }
    std::ranges::sort(ascending, {}, &Entry::number);
    breaksTiesUpward = type == ElementType::Float8E8M0;
  }

  double numberOf(unsigned code) const { return numbers[code]; }

  /// Rounds to the nearest number, and saturates. NaN becomes 0 in a type that has none.
  unsigned codeOf(double number) const {
    if (std::isnan(number))
      return codeOfNaN;
    const Entry &nearest = nearestTo(number);
    if (nearest.number == 0 && std::signbit(number))
      return codeOfNegativeZero.value_or(nearest.code);
    return nearest.code;
  }

private:
  struct Entry {
    double number;
    unsigned code;
  };

  const Entry &nearestTo(double number) const {
    const auto above = std::ranges::lower_bound(ascending, number, {}, &Entry::number);
    if (above == ascending.begin())
      return ascending.front();
    if (above == ascending.end())
      return ascending.back();
    const Entry &below = *std::prev(above);
    const double middle = std::midpoint(below.number, above->number);
    if (number != middle)
      return number < middle ? below : *above;
    return below.code % 2 == 0 && !breaksTiesUpward ? below : *above;
  }

  std::vector<double> numbers; ///< By code.
  std::vector<Entry> ascending;
  unsigned codeOfNaN = 0;
  std::optional<unsigned> codeOfNegativeZero;
  bool breaksTiesUpward;
};

template <typename T>
void decode(ElementType type, const char *bytes, int64_t skipped, llvm::MutableArrayRef<T> values) {
  if (SmallType::covers(type)) {
    const SmallType &small = SmallType::of(type);
    const unsigned bits = bitWidth(type);
    for (T &value : values)
      value = convert<T>(small.numberOf(readCode(bytes, skipped++, bits)));
    return;
  }
  withNativeType(type, [&](auto element) {
    for (size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&element, bytes + (skipped + i) * sizeof element, sizeof element);
      values[i] = convert<T>(element);
    }
  });
}

template <typename T> void encode(ElementType type, ArrayRef<T> values, char *bytes) {
  if (SmallType::covers(type)) {
    const SmallType &small = SmallType::of(type);
    const unsigned bits = bitWidth(type);
    std::fill_n(bytes, llvm::divideCeil(values.size() * bits, 8), 0);
    for (int64_t index = 0; index < std::ssize(values); ++index)
      writeCode(bytes, index, bits, small.codeOf(static_cast<double>(values[index])));
    return;
  }
  withNativeType(type, [&](auto element) {
    for (size_t i = 0; i < values.size(); ++i) {
      element = convert<decltype(element)>(values[i]);
      std::memcpy(bytes + i * sizeof element, &element, sizeof element);
    }
  });
}

} // namespace

bool isNumberType(ElementType type) {
  return isReal(type) || isInteger(type) || type == ElementType::Bool || SmallType::covers(type);
}

int64_t elementsPerGroup(ElementType type) { return 8 / std::gcd(bitWidth(type), 8U); }

void decodeElements(ElementType type, const char *bytes, int64_t skipped, llvm::MutableArrayRef<double> values) {
  decode(type, bytes, skipped, values);
}

void decodeElements(ElementType type, const char *bytes, int64_t skipped, llvm::MutableArrayRef<int64_t> values) {
  decode(type, bytes, skipped, values);
}

void encodeElements(ElementType type, ArrayRef<double> values, char *bytes) {
  if (type == ElementType::Float16)
    storeHalves(values, bytes);
  else
    encode(type, values, bytes);
}

void encodeElements(ElementType type, ArrayRef<int64_t> values, char *bytes) { encode(type, values, bytes); }

unsigned readCode(const char *bytes, int64_t index, unsigned bits) {
  const int64_t byte = index * bits / 8;
  const unsigned shift = index * bits % 8;
  unsigned window = static_cast<uint8_t>(bytes[byte]);
  if (shift + bits > 8)
    window |= unsigned(static_cast<uint8_t>(bytes[byte + 1])) << 8;
  return (window >> shift) & llvm::maskTrailingOnes<unsigned>(bits);
}

void writeCode(char *bytes, int64_t index, unsigned bits, unsigned code) {
  const int64_t byte = index * bits / 8;
  const unsigned shift = index * bits % 8;
  const unsigned window = (code & llvm::maskTrailingOnes<unsigned>(bits)) << shift;
  bytes[byte] = static_cast<char>(bytes[byte] | window);
  if (shift + bits > 8)
    bytes[byte + 1] = static_cast<char>(window >> 8);
}

} // namespace onnxopt::detail
