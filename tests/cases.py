"""Targets that run some statements on a secret `key` and a public `in`."""


def case(name, code, set_up=""):
    return f"""
static APART void {name}_code(uint8_t *out, uint8_t *key, uint8_t *in) {{
    out[63] = key[63]; {code};
}}
CT_TARGET({name}) {{
    uint8_t key[64], in[64], out[64] = {{0}};
    ct_secret(key, sizeof key);
    ct_public(in, sizeof in);
    {set_up};
    CT_RUN({name}_code(out, key, in));
    ct_output(out, sizeof out);
}}
"""
