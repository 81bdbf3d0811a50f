/// Convolutions, pooling, norms and resizing in ONNX.
#include <algorithm>
#include <limits>

#include "tensor_engine/api/operators.h"
#include "tensor_engine/graph/onnx/call.h"

namespace hr::onnx {
namespace {

using C = const Call&;

/// The 2 of "nn.conv2d".
std::size_t spatial(C c) {
  return static_cast<std::size_t>(c.op().name[c.op().name.size() - 2] - '0');
}

Dims twice(Dims values) {
  for (const Int value : Dims(values)) {
    values.push_back(value);
  }
  return values;
}

/// An ONNX operator on the first argument and `others`. It needs a batch, which a call may lack.
Wire on_batch(C c, const char* type, Wires others, Attributes attributes) {
  const Dims added = counting(static_cast<Int>(spatial(c)) + 2 - c.rank());
  others.insert(others.begin(), c.unsqueeze(c.promoted(0), added));
  return c.squeeze(c.add(type, std::move(others), std::move(attributes)), added);
}

Out convolved(C c) {
  const std::size_t n = spatial(c);
  const Dims dilation = c.dims("dilation", n);
  Dims pads;
  if (c.term("padding").get_if<std::string>() == nullptr) {
    pads = twice(c.dims("padding", n));
  } else {
    // An odd amount leaves the larger half at the end.
    for (std::size_t i = 0; i < 2 * n; ++i) {
      const Int reach = dilation[i % n] * (c.example("weight").shape()[2 + i % n] - 1);
      pads.push_back(c.text("padding") == "same" ? (reach + (i < n ? 0 : 1)) / 2 : 0);
    }
  }
  Attributes attributes{{"strides", c.dims("stride", n)},
                        {"pads", pads},
                        {"dilations", dilation},
                        {"group", c.integer("groups")}};
  const bool transposed = c.has("output_padding");
  if (transposed) {
    attributes.emplace_back("output_padding", c.dims("output_padding", n));
  }
  return on_batch(c, transposed ? "ConvTranspose" : "Conv",
                  {c.promoted("weight"), c.promoted("bias")}, attributes);
}

Out pooled(C c) {
  const std::size_t n = spatial(c);
  const bool largest = c.has("dilation");
  need(!c.has("divisor_override"), "it has a 'divisor_override'");
  const Dims kernel = c.dims("kernel_size", n);
  const Dims strides = c.has("stride") && !c.dims("stride").empty() ? c.dims("stride", n) : kernel;
  const Dims pads = twice(c.dims("padding", n));
  // ONNX's ceil_mode keeps a last window that starts in the padding, and ours drops it. Where there
  // may be one, longer pads at the end do the rounding up.
  Dims longer = pads;
  bool may_drop = false;
  for (std::size_t i = 0; i < n && c.flag("ceil_mode"); ++i) {
    const Int reach = (kernel[i] - 1) * (largest ? c.dims("dilation", n)[i] : 1);
    may_drop = may_drop || pads[i] + strides[i] - 1 > reach;
    longer[n + i] = std::min(pads[i] + strides[i] - 1, reach);
  }
  Wire input = c[0];
  const bool counts = c.flag("count_include_pad");
  // A mean would count the longer pads too, and ONNX Runtime refuses those of a dilated window.
  if (may_drop && (largest ? std::ranges::max(c.dims("dilation")) > 1 : counts)) {
    const Dims written = largest ? longer : pads;
    input = c.add("Pad", {input, c.ints(written),
                          c.number(largest ? -std::numeric_limits<double>::infinity() : 0),
                          c.ints(counting(c.rank(), c.rank() - static_cast<Int>(n)))});
    std::ranges::transform(longer, written, longer.begin(), std::minus());
  }
  Attributes attributes{{"kernel_shape", kernel},
                        {"strides", strides},
                        {"pads", may_drop ? longer : pads},
                        {"ceil_mode", Int{c.flag("ceil_mode") && !may_drop ? 1 : 0}}};
  if (largest) {
    attributes.emplace_back("dilations", c.dims("dilation", n));
  } else {
    attributes.emplace_back("count_include_pad", Int{counts && !may_drop ? 1 : 0});
  }
  return on_batch(c.with_first(input), largest ? "MaxPool" : "AveragePool", {}, attributes);
}

Out pooled_to_size(C c) {
  const bool mean = c.op().name.find("avg") != std::string::npos;
  const Dims wanted = c.dims("output_size", spatial(c));
  if (std::ranges::all_of(wanted, [](Int size) { return size == 1; })) {
    return on_batch(c, mean ? "GlobalAveragePool" : "GlobalMaxPool", {}, {});
  }
  Dims window;
  for (Int i = 0; i < std::ssize(wanted); ++i) {
    const std::optional<Int> size = c.fixed_size(0, i - std::ssize(wanted));
    need(size && wanted[i] > 0 && *size % wanted[i] == 0,
         "its 'output_size' does not divide a fixed size of the input");
    window.push_back(size.value_or(0) / wanted[i]);
  }
  return on_batch(c, mean ? "AveragePool" : "MaxPool", {},
                  {{"kernel_shape", window}, {"strides", window}});
}

Out linear(C c) {
  const Wire weight = c.promoted("weight");
  if (c.rank() == 2 && c.rank("weight") == 2) {
    return c.add("Gemm", {c.promoted(0), weight, c.promoted("bias")}, {{"transB", Int{1}}});
  }
  const Wire product = c.add("MatMul", {c.promoted(0), c.add("Transpose", {weight})});
  return c.has("bias") ? c.add("Add", {product, c.promoted("bias")}) : product;
}

/// A weight or a bias, or `absent` in that shape.
Wire given_or(C c, Which which, int absent, const Wire& shape) {
  return c.has(which) ? c.promoted(which) : c.add("Expand", {c.number(absent), shape});
}

Out channel_norm(C c) {
  need(!c.flag("training"), "it is in training mode");
  const Wire channels = c.shape(c[0], 1, 2);
  Wires inputs{c[0], given_or(c, "weight", 1, channels), given_or(c, "bias", 0, channels)};
  const Attributes attributes{{"epsilon", c.real("eps")}};
  if (c.flag("use_input_stats")) {
    return c.add("InstanceNormalization", inputs, attributes);
  }
  inputs.insert(inputs.end(), {c.promoted("running_mean"), c.promoted("running_var")});
  return c.add("BatchNormalization", inputs, attributes);
}

Wire scaled_and_shifted(C c, Wire value, const Dims& added) {
  for (const auto& [name, type] : {std::pair("weight", "Mul"), std::pair("bias", "Add")}) {
    value = c.has(name) ? c.add(type, {value, c.unsqueeze(c.promoted(name), added)}) : value;
  }
  return value;
}

Out group_norm(C c) {
  const Wire groups = c.vector("num_groups");
  const Wire rows = c.add("Reshape", {c[0], c.join({c.ints({0}), groups, c.ints({-1})})});
  const Wire normal =
      c.add("InstanceNormalization",
            {rows, c.add("Expand", {c.number(1), groups}), c.add("Expand", {c.number(0), groups})},
            {{"epsilon", c.real("eps")}});
  return scaled_and_shifted(c, c.reshape(normal, c.shape(c[0])), counting(c.rank() - 1, 1));
}

Int row_axis(C c) {
  return c.rank() - std::ssize(c.term("normalized_shape").items());
}

Out rms_norm(C c) {
  const double eps = c.has("eps")                  ? c.real("eps")
                     : c.dtype() == DType::float64 ? std::numeric_limits<double>::epsilon()
                                                   : std::numeric_limits<float>::epsilon();
  const Wire mean =
      c.add("ReduceMean", {c.add("Mul", {c[0], c[0]}), c.ints(counting(c.rank(), row_axis(c)))});
  const Wire root = c.add("Sqrt", {c.add("Add", {mean, c.number(eps)})});
  return scaled_and_shifted(c, c.add("Div", {c[0], root}), {});
}

Out resized(C c) {
  const std::string mode = c.text("mode");
  const bool picks = mode == "nearest";
  need((picks || mode.ends_with("linear") || mode == "bicubic") && !c.flag("antialias") &&
           !c.flag("recompute_scale_factor"),
       "only nearest, linear and cubic modes export, without antialias or recompute_scale_factor");
  const Int n = c.rank() - 2;
  const Wire each = c.ints({n});
  Wires inputs{c[0], "", "", ""};
  if (c.has("size")) {
    inputs[3] = c.join({c.shape(c[0], 0, 2), c.add("Expand", {c.vector("size"), each})});
  } else {
    // Rounded, a factor would give other sizes and pick other pixels.
    const Tensor factors = to(c.example(2), DType::float64);
    need(equal(to(to(factors, DType::float32), DType::float64), factors),
         "its 'scale_factor' is not exact in float32, so that it needs a 'size'");
    inputs[2] = c.join(
        {c.cast(c.ints({1, 1}), DType::float32), c.add("Expand", {c.as(2, DType::float32), each})});
  }
  const char* corners = c.flag("align_corners") ? "align_corners" : "half_pixel";
  return c.add("Resize", inputs,
               {{"mode", picks               ? "nearest"
                         : mode == "bicubic" ? "cubic"
                                             : "linear"},
                {"nearest_mode", "floor"},
                {"coordinate_transformation_mode", picks ? "asymmetric" : corners}});
}

}  // namespace

void add_layers(Translations& t) {
  t.add({"nn.conv1d", "nn.conv2d", "nn.conv3d", "nn.conv_transpose1d", "nn.conv_transpose2d",
         "nn.conv_transpose3d"},
        convolved);
  t.add({"nn.max_pool1d", "nn.max_pool2d", "nn.max_pool3d", "nn.avg_pool1d", "nn.avg_pool2d",
         "nn.avg_pool3d"},
        pooled);
  t.add({"nn.adaptive_avg_pool1d", "nn.adaptive_avg_pool2d", "nn.adaptive_avg_pool3d",
         "nn.adaptive_max_pool1d", "nn.adaptive_max_pool2d", "nn.adaptive_max_pool3d"},
        pooled_to_size);
  t.add({"nn.linear"}, linear);
  t.add({"nn.batch_norm", "nn.instance_norm"}, channel_norm);
  t.add({"nn.group_norm"}, group_norm);
  t.add({"nn.rms_norm"}, rms_norm);
  t.add({"nn.layer_norm"}, [](C c) -> Out {
    const Wire weight = given_or(c, "weight", 1, c.shape(c[0], row_axis(c)));
    return c.add("LayerNormalization", {c[0], weight, c.promoted("bias")},
                 {{"axis", row_axis(c)}, {"epsilon", c.real("eps")}});
  });
  t.add({"nn.interpolate", "_interpolate"}, resized);
  t.add({"nn.pixel_shuffle"}, [](C c) -> Out {
    need(c.rank() == 4, "its input is not a batch of images");
    return c.add("DepthToSpace", {c[0]}, {{"blocksize", c.integer(1)}, {"mode", "CRD"}});
  });
  t.add({"nn.channel_shuffle"}, [](C c) -> Out {
    const Wire rows = c.add("Reshape", {c[0], c.ints({0, 0, -1})});
    const Wire groups = c.reshape(
        rows, c.join({c.shape(rows, 0, 1), c.vector("groups"),
                      c.add("Div", {c.shape(rows, 1, 2), c.vector("groups")}), c.shape(rows, 2)}));
    return c.reshape(c.transpose(groups, {0, 2, 1, 3}), c.shape(c[0]));
  });
}

}  // namespace hr::onnx
