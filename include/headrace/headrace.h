/// All of headrace's C++ interface. Each of these can be included alone, which compiles faster.
/// docs/cpp.md is the manual, and says what is promised: no path under headrace/detail/ is.
#pragma once

#include <headrace/cuda.h>
#include <headrace/data.h>
#include <headrace/distributed.h>
#include <headrace/engine.h>
