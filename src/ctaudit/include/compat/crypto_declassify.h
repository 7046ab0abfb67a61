/* SUPERCOP's way to make bytes public, on ctaudit's runtime.
 * SPDX-License-Identifier: MIT */
#ifndef CTAUDIT_CRYPTO_DECLASSIFY_H
#define CTAUDIT_CRYPTO_DECLASSIFY_H

#include "ctaudit-marks.h"

#define crypto_declassify(bytes, size) CTAUDIT_DECLASSIFY(bytes, size)

#endif
