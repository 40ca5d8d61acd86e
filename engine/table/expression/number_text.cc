#include "engine/table/expression/number_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace weir::scalar {
namespace {

// Drops the spaces, a plus sign and the underscores. The result may be a view of `scratch`.
Text Tidy(Text text, std::string& scratch) {
  text = absl::StripAsciiWhitespace(text);
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  if (!text.contains('_')) return text;
  const auto is_digit = text.contains('x') ? absl::ascii_isxdigit : absl::ascii_isdigit;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool between =
        i > 0 && i + 1 < text.size() && is_digit(text[i - 1]) && is_digit(text[i + 1]);
    if (text[i] != '_' || !between) scratch += text[i];
  }
  return scratch;
}

template <class T, class... Options>
std::optional<T> ParseWhole(Text text, Options... options) {
  T value;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, options...);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

Text TakeDigits(Text& text) {
  size_t size = 0;
  while (size < text.size() && absl::ascii_isdigit(text[size])) ++size;
  const Text digits = text.substr(0, size);
  text.remove_prefix(size);
  return digits;
}

void AppendZeros(TextWriter& out, int count) {
  if (count > 0) out.Commit(std::fill_n(out.Reserve(count), count, '0'));
}

}  // namespace

std::optional<Int128> ParseDecimal(Text text, int scale) {
  std::string scratch;
  text = Tidy(text, scratch);
  const bool negative = absl::ConsumePrefix(&text, "-");
  const Text whole = TakeDigits(text);
  const Text fraction = absl::ConsumePrefix(&text, ".") ? TakeDigits(text) : Text();
  const int64_t count = whole.size() + fraction.size();
  if (count == 0) return std::nullopt;

  int64_t kept = static_cast<int64_t>(whole.size()) + scale;  // Digits that the result has.
  if (!text.empty()) {
    if (absl::ascii_tolower(text[0]) != 'e') return std::nullopt;
    text.remove_prefix(text.starts_with("e+") || text.starts_with("E+") ? 2 : 1);
    const std::optional<int16_t> exponent = ParseWhole<int16_t>(text);
    if (!exponent) return std::nullopt;
    kept += *exponent;
  }
  const auto digit = [&](int64_t i) {
    if (i < 0 || i >= count) return 0;
    return (std::cmp_less(i, whole.size()) ? whole[i] : fraction[i - whole.size()]) - '0';
  };
  Int128 value = 0;
  for (int64_t i = 0; i < kept; ++i) {
    if (value >= kPowersOfTen[kMaxPrecision - 1]) return std::nullopt;
    value = value * 10 + digit(i);
  }
  value += digit(kept) >= 5;
  if (!FitsPrecision(value, kMaxPrecision)) return std::nullopt;
  return negative ? -value : value;
}

std::optional<Int128> ParseInteger(Text text) {
  if (const auto plain = ParseWhole<int64_t>(text)) return *plain;
  std::string scratch;
  const Text tidy = Tidy(text, scratch);
  if (absl::StartsWithIgnoreCase(tidy, "0x")) return ParseWhole<uint64_t>(tidy.substr(2), 16);
  if (absl::StartsWithIgnoreCase(tidy, "0b")) return ParseWhole<uint64_t>(tidy.substr(2), 2);
  return ParseDecimal(text, 0);
}

template <class Floating>
std::optional<Floating> ParseFloating(Text text) {
  if (const auto plain = ParseWhole<Floating>(text)) return plain;
  std::string scratch;
  text = Tidy(text, scratch);
  // Unlike the standard one, this says on which side of the range a number is.
  Floating value = 0;
  const auto [end, error] = absl::from_chars(text.begin(), text.end(), value);
  if (error == std::errc::invalid_argument || end != text.end()) return std::nullopt;
  if (text.find_first_of("xX") != Text::npos) return std::nullopt;
  const bool too_large = error == std::errc::result_out_of_range && std::abs(value) > 1;
  return too_large ? value * std::numeric_limits<Floating>::infinity() : value;
}
template std::optional<float> ParseFloating(Text);
template std::optional<double> ParseFloating(Text);

std::optional<bool> ParseBoolean(Text text) {
  const auto is = [&](Text word) { return absl::EqualsIgnoreCase(text, word); };
  if (is("true") || is("t") || is("1") || is("yes") || is("y")) return true;
  if (is("false") || is("f") || is("0") || is("no") || is("n")) return false;
  return std::nullopt;
}

void AppendInteger(TextWriter& out, int64_t value, int width) {
  if (width == 2 && value >= 0 && value < 100) {
    char* const to = out.Reserve(2);
    to[0] = '0' + value / 10;
    to[1] = '0' + value % 10;
    return out.Commit(to + 2);
  }
  if (value < 0) out.Append('-');
  const uint64_t magnitude = value < 0 ? -static_cast<uint64_t>(value) : value;
  for (; width > 1 && magnitude < kPowersOfTen[std::min(width - 1, kMaxPrecision)]; --width) {
    out.Append('0');
  }
  char* const to = out.Reserve(20);
  out.Commit(std::to_chars(to, to + 20, magnitude).ptr);
}

void AppendDecimal(TextWriter& out, Int128 value, int precision, int scale) {
  if (value < 0) out.Append('-');
  const Int128 magnitude = value < 0 ? -value : value;
  const int width = scale + (precision > scale ? 1 : 0);
  if (FitsInt64(magnitude)) {
    AppendInteger(out, magnitude, width);
  } else {
    const Int128 high = magnitude / kPowersOfTen[18];
    if (high >= kPowersOfTen[18]) AppendInteger(out, high / kPowersOfTen[18], width - 36);
    AppendInteger(out, high % kPowersOfTen[18], high >= kPowersOfTen[18] ? 18 : width - 18);
    AppendInteger(out, magnitude % kPowersOfTen[18], 18);
  }
  if (scale == 0) return;
  char* const end = out.Reserve(1);
  std::copy_backward(end - scale, end, end + 1);
  end[-scale] = '.';
  out.Commit(end + 1);
}

template <class Floating>
void AppendFloating(TextWriter& out, Floating value) {
  if (std::signbit(value)) out.Append('-');
  char buffer[32];
  const Text text(
      buffer,
      std::to_chars(buffer, std::end(buffer), std::abs(value), std::chars_format::scientific).ptr);
  if (!std::isfinite(value)) return out.Append(text);
  const size_t e = text.rfind('e');
  const int exponent = *ParseWhole<int>(text.substr(e + (text[e + 1] == '+' ? 2 : 1)));
  if (exponent < -4 || exponent >= 16) return out.Append(text);

  const Text rest = e > 1 ? text.substr(2, e - 2) : Text();  // The digits after the first.
  if (exponent < 0) {
    out.Append("0.");
    AppendZeros(out, -exponent - 1);
    out.Append(text[0]);
    return out.Append(rest);
  }
  out.Append(text[0]);
  out.Append(rest.substr(0, exponent));
  AppendZeros(out, exponent - static_cast<int>(rest.size()));
  out.Append('.');
  out.Append(std::cmp_less(exponent, rest.size()) ? rest.substr(exponent) : "0");
}
template void AppendFloating(TextWriter&, float);
template void AppendFloating(TextWriter&, double);

std::string DecimalToString(Int128 value, int scale) {
  TextWriter out;
  AppendDecimal(out, value, scale + 1, scale);
  return std::string(out.view());
}

std::string FloatingToString(double value) {
  TextWriter out;
  AppendFloating(out, value);
  return std::string(out.view());
}

}  // namespace weir::scalar
