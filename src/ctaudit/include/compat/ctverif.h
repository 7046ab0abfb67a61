/* The name under which SMACK ships ct-verif.h.
 * SPDX-License-Identifier: MIT */
#include "ct-verif.h"
