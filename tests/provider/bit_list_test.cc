#include "reader/store/bit_list.h"

#include <gtest/gtest.h>

#include <random>

namespace opscope::reader {
namespace {

TEST(BitList, CountsAndFindsAsAPlainListDoes) {
  std::mt19937 random(1);
  for (const double density : {0.0, 0.002, 0.5, 1.0}) {
    BitList bits;
    std::vector<size_t> ones;
    for (size_t place = 0; place < 5000; ++place) {
      const bool bit = std::bernoulli_distribution(density)(random);
      bits.Append(bit);
      ASSERT_EQ(bits[place], bit);
      ASSERT_EQ(bits.OnesBefore(place), ones.size());
      if (bit) ones.push_back(place);
    }
    ASSERT_EQ(bits.ones(), ones.size());
    for (size_t nth = 0; nth < ones.size(); ++nth) ASSERT_EQ(bits.PlaceOfOne(nth), ones[nth]);
  }
}

}  // namespace
}  // namespace opscope::reader
