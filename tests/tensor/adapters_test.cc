#include <gtest/gtest.h>

#include <array>
#include <complex>
#include <cstring>
#include <vector>

#include "opscope/dlpack.h"
#include "opscope/eigen.h"
#include "opscope/opscope.h"

namespace opscope {
namespace {

using internal::View;
using Numbers = std::vector<int64_t>;

Numbers Shape(const Tensor& tensor) {
  return {ViewOf(tensor).shape, ViewOf(tensor).shape + ViewOf(tensor).rank};
}
Numbers ByteStrides(const Tensor& tensor) {
  return {ViewOf(tensor).byte_strides, ViewOf(tensor).byte_strides + ViewOf(tensor).rank};
}
const void* Data(const Tensor& tensor) { return ViewOf(tensor).data; }
DType Type(const Tensor& tensor) { return ViewOf(tensor).dtype; }

const std::array<float, 64> kFloats = {};

TEST(Tensor, IsRowMajorUnlessStridesAreGiven) {
  EXPECT_EQ(ByteStrides({kFloats.data(), DType::kFloat32, {2, 3, 4}}), (Numbers{48, 16, 4}));
  EXPECT_EQ(ByteStrides({&kFloats[9], DType::kFloat32, {2, 3}, {0, -2}}), (Numbers{0, -8}));
  EXPECT_EQ(Shape({kFloats.data(), DType::kFloat32, {}}), Numbers{});
}

TEST(Tensor, AnImpossibleLayoutHasNoValues) {
  EXPECT_EQ(Data({kFloats.data(), DType::kFloat32, {2, -1}}), nullptr);
  EXPECT_EQ(Data({kFloats.data(), DType::kFloat32, {2, 2}, {1}}), nullptr);
  EXPECT_EQ(Data({kFloats.data(), DType::kFloat32, {INT64_MAX, 2}}), nullptr);
  EXPECT_EQ(Data({kFloats.data(), DType::kFloat32, {2}, {INT64_MAX}}), nullptr);
  EXPECT_EQ(Data({kFloats.data(), DType::kFloat32, {1}, {INT64_MAX}}), kFloats.data());
}

TEST(Tensor, MergesAxesPastTheLargestRank) {
  const Tensor dense(kFloats.data(), DType::kFloat32, Numbers(20, 2));
  Numbers merged(16, 2);
  merged.back() = 32;
  EXPECT_EQ(Shape(dense), merged);
  EXPECT_EQ(ByteStrides(dense).front(), 4 << 19);

  Numbers mostly_ones(40, 1);
  mostly_ones[3] = 5;
  EXPECT_EQ(Data({kFloats.data(), DType::kFloat32, mostly_ones, Numbers(40, 7)}), kFloats.data());
  EXPECT_EQ(Data({kFloats.data(), DType::kFloat32, Numbers(20, 2), Numbers(20, 1)}), nullptr);
}

// Each element of the view must be the one that Eigen finds at the same index.
template <typename T>
void ExpectSameElements(const T& value) {
  const Tensor tensor = value;
  const View& view = ViewOf(tensor);
  constexpr bool kVector = T::IsVectorAtCompileTime;
  ASSERT_EQ(Shape(tensor), (kVector ? Numbers{value.size()} : Numbers{value.rows(), value.cols()}));
  for (Eigen::Index row = 0; row < value.rows(); ++row) {
    for (Eigen::Index column = 0; column < value.cols(); ++column) {
      const int64_t offset = kVector ? (row + column) * view.byte_strides[0]
                                     : row * view.byte_strides[0] + column * view.byte_strides[1];
      double element = 0;
      std::memcpy(&element, static_cast<const char*>(view.data) + offset, sizeof element);
      EXPECT_EQ(element, value(row, column));
    }
  }
}

template <int kOrder>
void ExpectViewsOfAMatrix() {
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, kOrder>;
  Matrix m(5, 7);
  for (int i = 0; i < m.size(); ++i) m.data()[i] = i;
  ExpectSameElements(m);
  ExpectSameElements(m.array());
  ExpectSameElements(m.transpose());
  ExpectSameElements(m.block(1, 2, 3, 4));
  ExpectSameElements(m.row(2));
  ExpectSameElements(m.col(3).tail(2));
  ExpectSameElements(m.diagonal());
  ExpectSameElements(Eigen::Ref<const Matrix>(m.bottomRightCorner(2, 3)));
  ExpectSameElements(Eigen::Map<const Matrix, 0, Eigen::Stride<10, 2>>(m.data(), 3, 3));
}

TEST(Eigen, ColumnMajorViews) { ExpectViewsOfAMatrix<Eigen::ColMajor>(); }
TEST(Eigen, RowMajorViews) { ExpectViewsOfAMatrix<Eigen::RowMajor>(); }

TEST(Eigen, ElementTypes) {
  struct Derived : Eigen::Vector3f {};
  EXPECT_EQ(Type(Derived()), DType::kFloat32);
  EXPECT_EQ(Type(Eigen::Array<Eigen::half, 2, 2>()), DType::kFloat16);
  EXPECT_EQ(Type(std::vector<Eigen::bfloat16>(2)), DType::kBFloat16);
  EXPECT_EQ(Type(Eigen::half(1)), DType::kFloat16);
  EXPECT_EQ(Type(Eigen::VectorXcd()), DType::kComplex128);
  const Eigen::Matrix<long double, 2, 3> unknown{};
  EXPECT_EQ(Data(unknown), nullptr);
  EXPECT_EQ(Shape(unknown), (Numbers{2, 3}));
}

TEST(Eigen, CheckSeesOnlyTheBlock) {
  Eigen::MatrixXf m = Eigen::MatrixXf::Zero(4, 4);
  m(0, 2) = NAN;
  EXPECT_TRUE(Check("below", m.bottomRows(3)));
  EXPECT_FALSE(Check("top", m.row(0)));
  EXPECT_FALSE(Check("sum", (m + m).eval()));
}

class DLPackTest : public ::testing::Test {
 protected:
  std::array<float, 8> values_ = {NAN, NAN};
  Numbers shape_ = {2, 3};
  DLTensor tensor_ = {values_.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape_.data(), nullptr, 8};
};

TEST_F(DLPackTest, FollowsOffsetAndStrides) {
  EXPECT_EQ(Data(tensor_), &values_[2]);
  EXPECT_EQ(ByteStrides(tensor_), (Numbers{12, 4}));
  EXPECT_TRUE(Check("past the NaNs", tensor_));
  Numbers strides = {-1, 2};
  tensor_.strides = strides.data();
  EXPECT_EQ(ByteStrides(tensor_), (Numbers{-4, 8}));
  EXPECT_FALSE(Check("back into them", DLManagedTensor{tensor_, nullptr, nullptr}));
}

TEST_F(DLPackTest, ElementTypes) {
  const auto type_of = [&](uint8_t code, uint8_t bits) {
    tensor_.dtype = {code, bits, 1};
    return Type(tensor_);
  };
  EXPECT_EQ(type_of(kDLInt, 16), DType::kInt16);
  EXPECT_EQ(type_of(kDLUInt, 64), DType::kUInt64);
  EXPECT_EQ(type_of(kDLFloat, 16), DType::kFloat16);
  EXPECT_EQ(type_of(kDLBfloat, 16), DType::kBFloat16);
  EXPECT_EQ(type_of(kDLComplex, 64), DType::kComplex64);
  EXPECT_EQ(type_of(kDLInt, 4), DType::kUnknown);
  EXPECT_EQ(Data(tensor_), nullptr);
}

TEST_F(DLPackTest, WhatCannotBeReadKeepsItsShape) {
  DLTensor on_device = tensor_;
  on_device.device.device_type = kDLCUDA;
  EXPECT_EQ(Data(on_device), nullptr);
  EXPECT_FALSE(Check("unread", on_device));
  EXPECT_EQ(Type(on_device), DType::kFloat32);
  EXPECT_EQ(Shape(on_device), shape_);
  tensor_.dtype.lanes = 4;
  EXPECT_EQ(Data(tensor_), nullptr);
  EXPECT_EQ(Shape(tensor_), shape_);
}

// The first column of a 3 by 3 matrix, as views with data() and size() present it.
struct Column {
  const double* data() const { return first; }
  static size_t size() { return 3; }
  const double& operator[](size_t row) const { return first[3 * row]; }
  const double* first;
};

struct KokkosColumn : Column {
  // NOLINTBEGIN(readability-identifier-naming): Kokkos's names.
  struct traits {
    enum : uint8_t { is_hostspace = 1, rank = 1 };
  };
  // NOLINTEND(readability-identifier-naming)
  static size_t extent(int /*axis*/) { return 3; }
  static size_t stride(int /*axis*/) { return 3; }
};

TEST(StridedViewTest, OnlyItsOwnElementsAreRead) {
  for (const size_t spoilt : {1, 6}) {
    std::array<double, 9> matrix{};
    matrix[spoilt] = NAN;
    EXPECT_EQ(Check("column", Column{matrix.data()}), spoilt == 1);
    EXPECT_EQ(Check("column", KokkosColumn{{matrix.data()}}), spoilt == 1);
  }
}

}  // namespace
}  // namespace opscope
