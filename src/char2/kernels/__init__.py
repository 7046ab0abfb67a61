"""Generates constant-time C for products by 16x16 matrices over GF(2^4).

The algorithms are those of Augot, Fouque and Karpman, "Diffusion Matrices from Algebraic-Geometry
Codes with Efficient SIMD Implementation".
"""

from char2.kernels.standalone import emit_kernel

__all__ = ["emit_kernel"]
