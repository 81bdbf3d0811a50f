/// Fits a line by gradient descent, and fails unless it finds the one that made the data.
#include <headrace/engine.h>

#include <iostream>

int main() try {
  hr::manual_seed(0);
  const hr::Tensor x = hr::randn({200, 2});
  x.index_put_({hr::Slice(), 1}, 1.0);
  const hr::Tensor line = hr::tensor({3.0, -1.0});
  const hr::Tensor y = hr::matmul(x, line);

  const hr::Tensor weights = hr::zeros(2, {.requires_grad = true});
  for (int step = 0; step < 100; ++step) {
    hr::mean(hr::square(hr::matmul(x, weights) - y)).backward();
    const hr::NoGradGuard unrecorded;
    weights -= 0.2 * weights.grad();
    weights.set_grad({});
  }
  std::cout << "slope " << weights[0].item().to_double() << ", intercept "
            << weights[1].item().to_double() << '\n';
  return hr::allclose(weights, line, 1e-4) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
