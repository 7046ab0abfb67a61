/* The gadgets one at a time, with the names LAYER(and) and LAYER(refresh). Follows layer.h. */

WORD_TARGET int LAYER (and)(unit *c, const unit *a, const unit *b, size_t shares,
                            const char2_random_source *random) {
    if (!a || !b || !can_mask(c, shares, random)) return -1;
    scratch s;
    random->fill(random->context, s.random, pairs_of(shares) * sizeof(word));
    isw_and(s.product, (const word *)a, (const word *)b, s.random, shares);
    for (size_t i = 0; i < shares; i++) ((word *)c)[i] = sealed(s.product[i]);
    wipe_scratch(&s, shares);
    return 0;
}

WORD_TARGET int LAYER(refresh)(unit *a, size_t shares, const char2_random_source *random) {
    if (!can_mask(a, shares, random)) return -1;
    word fresh[MAX_PAIRS];
    random->fill(random->context, fresh, pairs_of(shares) * sizeof *fresh);
    refresh((word *)a, fresh, shares);
    char2_wipe(fresh, pairs_of(shares) * sizeof *fresh);
    return 0;
}
