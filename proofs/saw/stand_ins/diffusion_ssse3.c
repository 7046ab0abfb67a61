#include "../../../lib/src/diffusion/ssse3.c" // NOLINT(bugprone-suspicious-include)
#include "layers.h"
