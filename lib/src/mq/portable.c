#define WORD_BYTES 8
#include "by_equation.h"
#include "by_monomial.h"
#include "compose.h"
