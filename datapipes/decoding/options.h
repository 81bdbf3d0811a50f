/// What `decode()` can be told.
#pragma once

namespace hr {

struct DecodeOptions {};

}  // namespace hr
