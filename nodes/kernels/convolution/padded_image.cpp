#include "nodes/kernels/convolution/padded_image.hpp"

#include <algorithm>

namespace sonoflow::kernels {

PaddedImage::PaddedImage(Host host, const ConvolutionShape& shape)
    : shape_(shape),
      row_step_(shape.channels_last ? shape.columns.padded_size() * shape.inputs : 1),
      column_step_(shape.channels_last ? shape.inputs : shape.rows.padded_size()),
      channel_step_(shape.channels_last ? 1 : shape.rows.padded_size() * shape.columns.padded_size()),
      size_(shape.rows.padded_size() * shape.columns.padded_size() * shape.inputs),
      values_(host.scratch(size_ == shape.input_size() ? 0 : size_)) {}

template <class Body>
void PaddedImage::for_each_run(const Body& body) const {
  const Index rows = shape_.rows.size, columns = shape_.columns.size;
  const Index corner = shape_.rows.padding * row_step_ + shape_.columns.padding * column_step_;
  if (!shape_.channels_last) {
    for (Index line = 0; line < shape_.inputs * columns; ++line)
      body(line * rows, corner + line / columns * channel_step_ + line % columns * column_step_, rows);
    return;
  }
  const Index row_size = columns * shape_.inputs;
  if (row_size == row_step_) return body(0, corner, rows * row_size);
  for (Index row = 0; row < rows; ++row) body(row * row_size, corner + row * row_step_, row_size);
}

const float* PaddedImage::padded(const float* image) {
  if (size_ == shape_.input_size()) return image;
  float* end = values_.get();
  for_each_run([&](Index from, Index to, Index count) {
    std::fill(end, &values_[to], 0.0F);
    end = std::copy_n(image + from, count, &values_[to]);
  });
  std::fill(end, values_.get() + size_, 0.0F);
  return values_.get();
}

float* PaddedImage::zeros_for(float* image) {
  float* values = size_ == shape_.input_size() ? image : values_.get();
  std::fill_n(values, size_, 0.0F);
  return values;
}

void PaddedImage::crop(float* image) const {
  if (size_ == shape_.input_size()) return;
  for_each_run([&](Index to, Index from, Index count) { std::copy_n(&values_[from], count, image + to); });
}

std::vector<Index> PaddedImage::tap_offsets(Index channels) const {
  const ConvolutionAxis &rows = shape_.rows, &columns = shape_.columns;
  std::vector<Index> offsets;
  offsets.reserve(channels * rows.taps * columns.taps);
  for (Index channel = 0; channel < channels; ++channel) {
    for (Index row = 0; row < rows.span(); row += rows.dilation) {
      for (Index column = 0; column < columns.span(); column += columns.dilation)
        offsets.push_back(channel * channel_step_ + row * row_step_ + column * column_step_);
    }
  }
  return offsets;
}

void PaddedImage::fill_pixel_offsets(Index first, std::span<Index> offsets) const {
  const Index width = shape_.columns.output_size();
  const Index down = shape_.rows.stride * row_step_, across = shape_.columns.stride * column_step_;
  if (width == 1) {
    for (Index i = 0; i < std::ssize(offsets); ++i) offsets[i] = (first + i) * down;
    return;
  }
  for (Index row = first / width, column = first % width; !offsets.empty(); ++row, column = 0) {
    const Index count = std::min(width - column, std::ssize(offsets));
    for (Index i = 0; i < count; ++i) offsets[i] = row * down + (column + i) * across;
    offsets = offsets.subspan(count);
  }
}

}  // namespace sonoflow::kernels
