/// Runs a Filesystem's blocking calls on threads, so that many can be under way, and any can be
/// given up.
#pragma once

#include <memory>

#include "datapipes/remote/backend.h"

namespace hr::remote {

std::unique_ptr<Backend> backend_for(std::shared_ptr<const storage::Filesystem> filesystem);

}  // namespace hr::remote
