/* The moduli that have reductions of their own. To add one, add its line.
 *
 * X(n, a, b, c) stands for x^n + x^a + x^b + x^c + 1, and a trinomial has b = c = 0. Two folds must
 * finish a reduction, which takes a <= n / 2 and a + 64 <= n. */
#ifndef CHAR2_GF2N_MODULI_H
#define CHAR2_GF2N_MODULI_H

#define CHAR2_GF2N_SPECIALISED(X)                          \
    X(103, 31, 0, 0)   /* QUARTZ */                        \
    X(163, 7, 6, 3)    /* NIST */                          \
    X(174, 13, 0, 0)   /* GeMSS128 */                      \
    X(175, 16, 0, 0)   /* BlueGeMSS128 */                  \
    X(177, 8, 0, 0)    /* RedGeMSS128 */                   \
    X(184, 27, 24, 1)  /* Gui-184 */                       \
    X(233, 74, 0, 0)   /* NIST */                          \
    X(252, 15, 0, 0)   /* MQsoft's benchmark */            \
    X(265, 42, 0, 0)   /* GeMSS192 and BlueGeMSS192 */     \
    X(266, 47, 0, 0)   /* RedGeMSS192 and DualModeMS128 */ \
    X(283, 12, 7, 5)   /* NIST */                          \
    X(312, 128, 15, 5) /* Gui-312 */                       \
    X(354, 99, 0, 0)   /* GeMSS256 */                      \
    X(358, 57, 0, 0)   /* BlueGeMSS256 and RedGeMSS256 */  \
    X(402, 171, 0, 0)  /* DualModeMS192 */                 \
    X(409, 87, 0, 0)   /* NIST */                          \
    X(448, 64, 39, 33) /* Gui-448 */                       \
    X(511, 10, 0, 0)   /* MQsoft's benchmark */            \
    X(544, 128, 3, 1)  /* DualModeMS256 */                 \
    X(571, 10, 5, 2)   /* NIST */                          \
    X(576, 13, 4, 3)   /* the largest field */

#endif
