#include "ntl_peer.h"

#include <NTL/GF2EXFactoring.h>
#include <NTL/GF2XFactoring.h>
#include <NTL/version.h>

namespace {

NTL::vec_GF2E left, right, results;
NTL::GF2EX polynomial;

NTL::GF2X from_exponents(const unsigned *exponents, size_t count) {
    NTL::GF2X f;
    for (size_t i = 0; i < count; i++) NTL::SetCoeff(f, exponents[i]);
    return f;
}

long words() {
    return (NTL::GF2E::degree() + 63) / 64;
}

NTL::GF2E from_words(const uint64_t *a) {
    NTL::GF2X bits;
    for (long i = 0; i < NTL::GF2E::degree(); i++)
        if (a[i / 64] >> i % 64 & 1) NTL::SetCoeff(bits, i);
    return NTL::conv<NTL::GF2E>(bits);
}

} // namespace

const char *ntl_version(void) {
    return NTL_VERSION;
}

int ntl_uses_pclmul(void) {
#ifdef NTL_HAVE_PCLMUL
    return 1;
#else
    return 0;
#endif
}

int ntl_is_irreducible(const unsigned *exponents, size_t count) {
    return NTL::IterIrredTest(from_exponents(exponents, count)) != 0;
}

void ntl_use_field(const unsigned *exponents, size_t count) {
    left.kill();
    right.kill();
    results.kill();
    polynomial.kill();
    NTL::GF2E::init(from_exponents(exponents, count));
}

void ntl_load(const uint64_t *a, const uint64_t *b, size_t count) {
    left.SetLength(static_cast<long>(count));
    right.SetLength(left.length());
    results.SetLength(left.length());
    for (long i = 0; i < left.length(); i++) {
        left[i] = from_words(a + i * words());
        right[i] = from_words(b + i * words());
    }
}

void ntl_mul(const void * /* unused */) {
    for (long i = 0; i < left.length(); i++) NTL::mul(results[i], left[i], right[i]);
}

void ntl_sqr(const void * /* unused */) {
    for (long i = 0; i < left.length(); i++) NTL::sqr(results[i], left[i]);
}

void ntl_inv(const void * /* unused */) {
    for (long i = 0; i < left.length(); i++) {
        if (NTL::IsZero(left[i]))
            NTL::clear(results[i]);
        else
            NTL::inv(results[i], left[i]);
    }
}

void ntl_load_polynomial(const char2_gf2n_sparse *f) {
    NTL::clear(polynomial);
    NTL::SetCoeff(polynomial, static_cast<long>(f->degree));
    for (size_t i = 0; i < f->count; i++)
        NTL::SetCoeff(polynomial, f->exponents[i], from_words(f->coefficients + i * words()));
}

void ntl_roots(const void * /* unused */) {
    NTL::GF2EX x, power;
    NTL::SetX(x);
    NTL::FrobeniusMap(power, NTL::GF2EXModulus(polynomial));
    NTL::FindRoots(results, NTL::GCD(polynomial, power + x));
}

size_t ntl_fetch(uint64_t *r) {
    for (const NTL::GF2E &result : results) {
        for (long i = 0; i < words(); i++) r[i] = 0;
        for (long i = 0; i < NTL::GF2E::degree(); i++)
            if (NTL::IsOne(NTL::coeff(NTL::rep(result), i))) r[i / 64] |= uint64_t{1} << i % 64;
        r += words();
    }
    return static_cast<size_t>(results.length());
}
