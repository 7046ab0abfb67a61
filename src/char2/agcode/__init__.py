"""Diffusion matrices from codes on curves over GF(16).

After Augot, Fouque and Karpman, "Diffusion Matrices from Algebraic-Geometry Codes with Efficient
SIMD Implementation" (SAC 2014).
"""
