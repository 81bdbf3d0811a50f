#include <cub/collectives.h>
