#include "../../../lib/src/diffusion/avx2.c" // NOLINT(bugprone-suspicious-include)
#include "layers.h"
