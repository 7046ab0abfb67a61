/* Two ways to round a secret coefficient modulo 3329 to four bits, as ML-KEM does. */
#include <stdint.h>

uint8_t compress_divide(uint16_t x) {
    return (x * 16U + 1664) / 3329 % 16;
}

/* Gives the same for every x below 4096. */
uint8_t compress_multiply(uint16_t x) {
    return (x * 16U + 1665) * 80635 >> 28;
}
