/// A Gloo context over TCP whose waits can be ended from outside.
#pragma once

#include <gloo/context.h>

#include <memory>

#include "tensor_engine/distributed/transport.h"

namespace hr::gloo_plugin {

/// Gloo's own waits end only by their timeout if a connection breaks in the middle of a message.
/// So each buffer of this context is known to it, and waits until it is done or `abort` is called.
class Mesh final : public gloo::Context {
 public:
  explicit Mesh(distributed::TransportOptions options);
  ~Mesh() override;

  /// Connects each pair of ranks.
  void connect();
  void abort();
  void close();

 private:
  class Buffers;

  distributed::TransportOptions options_;
  std::shared_ptr<Buffers> buffers_;
};

}  // namespace hr::gloo_plugin
