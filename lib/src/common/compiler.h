/* Hints to the optimiser. Neither correctness nor constant time depends on them. */
#ifndef CHAR2_COMPILER_H
#define CHAR2_COMPILER_H

/* Unoptimised builds gain nothing from inlining or unrolling but size. Nor do instrumented ones,
 * which compile several times faster with CHAR2_NO_HINTS. */
#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(CHAR2_NO_HINTS)
#define CHAR2_INLINE static inline __attribute__((always_inline))
#if defined(__clang__)
#define CHAR2_UNROLL _Pragma("unroll")
#else
#define CHAR2_UNROLL _Pragma("GCC unroll 16")
#endif
#else
#define CHAR2_INLINE static inline
#define CHAR2_UNROLL
#endif

/* Joins two tokens after expanding them. */
#define CHAR2_JOIN(left, right) CHAR2_JOIN_EXPANDED(left, right)
#define CHAR2_JOIN_EXPANDED(left, right) left##right

#endif
