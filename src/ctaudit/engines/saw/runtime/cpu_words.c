/* A program that prints the words which __builtin_cpu_supports reads on this machine. */
#include <stdio.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern unsigned __cpu_model[4], __cpu_features2[3];

int main(void) {
    __builtin_cpu_init();
    for (int i = 0; i < 7; i++) printf("%u\n", i < 4 ? __cpu_model[i] : __cpu_features2[i - 4]);
    return 0;
}
