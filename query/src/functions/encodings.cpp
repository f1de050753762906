#include <fmt/format.h>
#include <fmt/printf.h>
#include <iconv.h>
#include <openssl/evp.h>

#include <boost/algorithm/hex.hpp>
#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>

#include "function.hpp"
#include "query/src/types/conversions.hpp"
#include "query/src/types/decimals.hpp"
#include "query/src/types/regex.hpp"
#include "query/src/types/unicode.hpp"

namespace weir::detail::query {
namespace {

std::string digest_of(std::string_view bytes, const EVP_MD* algorithm) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  EVP_Digest(bytes.data(), bytes.size(), digest.data(), &size, algorithm, nullptr);
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + size, ""));
}

std::string sha2(std::string_view bytes, std::int64_t bits) {
  if (bits != 224 && bits != 256 && bits != 384 && bits != 512) throw ValueError{"SHA2 has 224, 256, 384 or 512 bits"};
  return digest_of(bytes, EVP_get_digestbyname(fmt::format("SHA{}", bits).c_str()));
}

/// As in Java, what cannot be converted becomes a question mark, or the replacement character.
std::string recode(std::string_view text, const std::string& from, const std::string& to) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter{
      iconv_open(to.c_str(), from.c_str()),
      [](iconv_t open) { return std::bit_cast<std::intptr_t>(open) != -1 ? iconv_close(open) : 0; }};
  if (std::bit_cast<std::intptr_t>(converter.get()) == -1)
    throw ValueError{quote(from == "UTF-8" ? to : from) + " is not an encoding"};
  std::string result;
  while (!text.empty()) {
    std::array<char, 1024> room{};
    char* in = const_cast<char*>(text.data());
    char* out = room.data();
    std::size_t in_left = text.size();
    std::size_t out_left = room.size();
    const bool stuck = iconv(converter.get(), &in, &in_left, &out, &out_left) == SIZE_MAX && errno != E2BIG;
    result.append(room.data(), out);
    text.remove_prefix(text.size() - in_left);
    if (!stuck) continue;
    result += to == "UTF-8" ? "\uFFFD" : "?";
    text.remove_prefix(to == "UTF-8" ? 1 : character_offset(text, 1));
  }
  return result;
}

std::optional<std::string> from_hex(std::string_view digits) {
  try {
    return digits.size() % 2 == 0 ? boost::algorithm::unhex(std::string{digits})
                                  : '\0' + boost::algorithm::unhex(std::string{digits.substr(1)});
  } catch (const boost::algorithm::hex_decode_error&) {
    return std::nullopt;
  }
}

/// Nothing if the value does not suit the conversion.
std::optional<std::string> format_one(const std::string& flags, char conversion, const Value& value,
                                      const DataType& type) {
  const bool as_text = conversion == 's' || conversion == 'b' || value.is_null();
  if (as_text) {
    const std::string text =
        value.is_null() || type.id() == TypeId::boolean ? lower_case(text_of(value, type)) : text_of(value, type);
    return fmt::sprintf('%' + (flags.starts_with('0') ? flags.substr(1) : flags) + 's', text);
  }
  const bool whole = std::string_view{"dxXo"}.find(conversion) != std::string_view::npos;
  if (whole != is_integer(type) || !is_numeric(type)) return std::nullopt;
  if (whole) return fmt::sprintf('%' + flags + conversion, value.integer());
  return fmt::sprintf('%' + flags + conversion,
                      is_decimal(type) ? decimal_to_double({value.decimal(), type.scale()}) : value.real());
}

Expr print_formatted(Call& call) {
  call.coerce(0, DataType::string());
  auto print = [arguments = call.arguments, field = Regex{R"(%([-+0 ]*\d{0,4}(?:\.\d{1,3})?)([sdxXofeEb%n])|%)"}](
                   const Value::List& values) mutable -> Value {
    if (values[0].is_null()) return {};
    std::string_view rest = values[0].text();
    std::string text;
    for (std::size_t next = 1; field.search(rest); rest = {field.group(0)->end(), rest.end()}) {
      text.append(rest.begin(), field.group(0)->begin());
      if (!field.group(2)) return {};
      const char conversion = field.group(2)->front();
      if (conversion == '%' || conversion == 'n') {
        text += conversion == 'n' ? '\n' : '%';
        continue;
      }
      const auto part = next < values.size()
                            ? format_one(std::string{*field.group(1)}, conversion, values[next], arguments[next]->type)
                            : std::nullopt;
      if (!part) return {};
      text += *part;
      ++next;
    }
    return text.append(rest);
  };
  return call.by_values(DataType::string(), print, OnNull::call);
}

}  // namespace

void add_encodings(FunctionTable& table) {
  using Bytes = std::string_view;
  for (const char* name : {"MD5", "SHA1", "SHA224", "SHA256", "SHA384", "SHA512"})
    table.add_typed(name, "text", "The hash of this name, in hexadecimal",
                    [name](Bytes bytes) { return digest_of(bytes, EVP_get_digestbyname(name)); });
  table.add_typed("SHA2", "text, bits", "The SHA-2 hash with 224, 256, 384 or 512 bits", sha2);

  table.add_typed("ASCII", "text", "Its first byte, as a signed number",
                  [](Bytes text) -> std::int32_t { return text.empty() ? 0 : static_cast<std::int8_t>(text[0]); });
  table.add_typed("CHR", "number", "The character with that number, modulo 256", [](std::int64_t number) {
    std::string text;
    if (number >= 0) append_code_point(text, static_cast<std::int32_t>(number % 256));
    return text;
  });
  table.add_typed("TO_BASE64", "text", "In Base64", to_base64);
  table.add_typed("FROM_BASE64", "text", "What the Base64 stands for", from_base64);
  table.add_typed("BIN", "integer", "In binary",
                  [](std::int64_t number) { return fmt::format("{:b}", static_cast<std::uint64_t>(number)); });
  table.add("HEX", "value", "An integer, or a text's bytes, in hexadecimal", [](Call& call) {
    if (!is_integer(call.type(0)))
      return call.typed([](Bytes bytes) { return boost::algorithm::hex(std::string{bytes}); });
    return call.typed([](std::int64_t number) { return fmt::format("{:X}", static_cast<std::uint64_t>(number)); });
  });
  table.add("UNHEX", "text", "The bytes that it spells, or NULL",
            [](Call& call) { return call.typed(from_hex, DataType::bytes()); });
  table.add("ENCODE", "text, encoding", "Its bytes in an encoding such as 'ISO-8859-1'", [](Call& call) {
    return call.typed([](Bytes text, Bytes encoding) { return recode(text, "UTF-8", std::string{encoding}); },
                      DataType::bytes());
  });
  table.add_typed("DECODE", "bytes, encoding", "The text that they are in that encoding",
                  [](Bytes bytes, Bytes encoding) { return recode(bytes, std::string{encoding}, "UTF-8"); });
  table.add("PRINTF", "format[, value...]", "Fills in fields such as `%s`, `%05d` and `%.2f`. NULL if they do not fit.",
            print_formatted);
  table.add("UUID", "", "A random UUID", [](Call& call) {
    const auto draw = [] { return boost::uuids::to_string(boost::uuids::random_generator{}()); };
    return call.with_kernel(DataType::string(), typed_kernel(draw), Expression::Variation::each_call);
  });
}

}  // namespace weir::detail::query
