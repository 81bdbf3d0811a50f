/// libjpeg's headers, which must be included after <cstdio> and in this order.
#pragma once

#include <cstdio>

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on
