/* For a harness that compares two variants, and so names no specification itself. */
#include "../../diffusion/stand_ins.h"
