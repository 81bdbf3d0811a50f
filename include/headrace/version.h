/// The version of these headers, for a program that uses a name only where it exists.
#pragma once

#define HEADRACE_VERSION_MAJOR 0
#define HEADRACE_VERSION_MINOR 1
#define HEADRACE_VERSION_PATCH 0
