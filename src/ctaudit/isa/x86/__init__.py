"""x86-64, through AVX2, PCLMULQDQ, AES-NI, BMI2 and ADX."""
