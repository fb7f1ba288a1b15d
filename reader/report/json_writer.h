// Writes JSON as it goes. A tree of a million ops would take ten times the memory of its text.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <variant>

namespace opscope::reader {

// The text is ASCII. A number that is not finite becomes null, and a double keeps its point.
class JsonWriter {
 public:
  // A function is called to write its value by itself, a range becomes a list.
  template <typename T>
  void Value(const T& value) {
    if constexpr (std::is_invocable_v<T>) {
      value();
    } else if constexpr (std::is_same_v<T, std::nullptr_t> || std::is_same_v<T, std::monostate>) {
      Raw("null");
    } else if constexpr (std::is_same_v<T, bool>) {
      Raw(value ? "true" : "false");
    } else if constexpr (std::is_integral_v<T>) {
      Raw(std::to_string(value));
    } else if constexpr (std::is_floating_point_v<T>) {
      Real(value);
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      String(value);
    } else if constexpr (requires { value.has_value(); }) {
      value.has_value() ? Value(*value) : Raw("null");
    } else {
      List([&] {
        for (const auto& item : value) Value(item);
      });
    }
  }

  template <typename T>
  void Field(std::string_view key, const T& value) {
    Key(key);
    Value(value);
  }

  // Null for an empty string or list.
  template <typename T>
  void FieldOrNull(std::string_view key, const T& value) {
    Key(key);
    value.empty() ? Raw("null") : Value(value);
  }

  void Object(std::invocable auto fields) { Nest("{", fields, '}'); }
  void List(std::invocable auto values) { Nest("[", values, ']'); }
  void Object(std::string_view key, std::invocable auto fields) {
    Key(key);
    Object(fields);
  }
  void List(std::string_view key, std::invocable auto values) {
    Key(key);
    List(values);
  }

  // A value that is JSON already.
  void Raw(std::string_view json);

  std::string Take() { return std::move(text_); }
  // For short answers that people also read: a field to a line, and a last line end.
  std::string Indented() const;

 private:
  void Nest(std::string_view open, std::invocable auto content, char close) {
    Raw(open);
    needs_comma_ = false;
    content();
    text_ += close;
    needs_comma_ = true;
  }

  void Key(std::string_view key);
  void Real(double number);
  void String(std::string_view text);

  std::string text_;
  bool needs_comma_ = false;
};

}  // namespace opscope::reader
