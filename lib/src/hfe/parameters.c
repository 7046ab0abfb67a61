#include "parameters.h"

const hfe_parameters char2_hfe_parameters[CHAR2_HFE_SET_COUNT] = {
    /* family, level, n, degree, minus, vinegar, rounds, middle_terms */
    [CHAR2_GEMSS128] = {HFE_GEMSS, 128, 174, 513, 12, 12, 4, {13}},
    [CHAR2_GEMSS192] = {HFE_GEMSS, 192, 265, 513, 22, 20, 4, {42}},
    [CHAR2_GEMSS256] = {HFE_GEMSS, 256, 354, 513, 30, 33, 4, {99}},
    [CHAR2_BLUEGEMSS128] = {HFE_GEMSS, 128, 175, 129, 13, 14, 4, {16}},
    [CHAR2_BLUEGEMSS192] = {HFE_GEMSS, 192, 265, 129, 22, 23, 4, {42}},
    [CHAR2_BLUEGEMSS256] = {HFE_GEMSS, 256, 358, 129, 34, 32, 4, {57}},
    [CHAR2_REDGEMSS128] = {HFE_GEMSS, 128, 177, 17, 15, 15, 4, {8}},
    [CHAR2_REDGEMSS192] = {HFE_GEMSS, 192, 266, 17, 23, 25, 4, {47}},
    [CHAR2_REDGEMSS256] = {HFE_GEMSS, 256, 358, 17, 34, 35, 4, {57}},
    [CHAR2_GUI184] = {HFE_GUI, 128, 184, 33, 16, 16, 2, {27, 24, 1}},
    [CHAR2_GUI312] = {HFE_GUI, 192, 312, 129, 24, 20, 2, {128, 15, 5}},
    [CHAR2_GUI448] = {HFE_GUI, 256, 448, 513, 32, 28, 2, {64, 39, 33}},
    [CHAR2_QUARTZ] = {HFE_GEMSS, 128, 103, 129, 3, 4, 4, {31}},
    [CHAR2_DUALMODEMS128] = {HFE_GEMSS, 128, 266, 129, 10, 11, 1, {47}},
    [CHAR2_DUALMODEMS192] = {HFE_GEMSS, 192, 402, 129, 18, 18, 1, {171}},
    [CHAR2_DUALMODEMS256] = {HFE_GEMSS, 256, 544, 129, 32, 32, 1, {128, 3, 1}},
};
