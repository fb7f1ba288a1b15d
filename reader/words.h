// Numbers and lists as they appear in sentences.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

namespace opscope::reader {

std::string Grouped(uint64_t number);                       // "1,234"
std::string Count(uint64_t number, std::string_view noun);  // "1 op", "2 processes"
std::string Duration(double seconds);                       // "0.5 us", "1.25 ms", "3.00 s"
std::string Ranks(const std::set<int>& ranks);              // "rank 3", "ranks 0-2, 5"

}  // namespace opscope::reader
