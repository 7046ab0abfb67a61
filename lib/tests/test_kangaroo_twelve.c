/* KangarooTwelve against the vectors of RFC 9861. */
#include "../src/hash/kangaroo_twelve.h"
#include "conditions.h"

/* The message is `size` bytes of 0xff if `is_ones`, and else, like the customisation, 0 to 250 over
 * and over. `tail` is the output's last 32 bytes. */
static const struct {
    size_t size, is_ones, custom_size, out_size;
    const char *tail;
} vectors[] = {
    {0, 0, 0, 32, "1ac2d450fc3b4205d19da7bfca1b37513c0803577ac7167f06fe2ce1f0ef39e5"},
    {0, 0, 0, 64, "4269c056b8c82e48276038b6d292966cc07a3d4645272e31ff38508139eb0a71"},
    {0, 0, 0, 10032, "e8dc563642f7228c84684c898405d3a834799158c079b12880277a1d28e2ff6d"},
    {1, 0, 0, 32, "2bda92450e8b147f8a7cb629e784a058efca7cf7d8218e02d345dfaa65244a1f"},
    {17, 0, 0, 32, "6bf75fa2239198db4772e36478f8e19b0f371205f6a9a93a273f51df37122888"},
    {289, 0, 0, 32, "0c315ebcdedbf61426de7dcf8fb725d1e74675d7f5327a5067f367b108ecb67c"},
    {4913, 0, 0, 32, "cb552e2ec77d9910701d578b457ddf772c12e322e4ee7fe417f92c758f0d59d0"},
    {8191, 0, 0, 32, "1b577636f723643e990cc7d6a659837436fd6a103626600eb8301cd1dbe553d6"},
    {83521, 0, 0, 32, "8701045e22205345ff4dda05555cbb5c3af1a771c2b89baef37db43d9998b9fe"},
    {1419857, 0, 0, 32, "844d610933b1b9963cbdeb5ae3b6b05cc7cbd67ceedf883eb678a0a8e0371682"},
    {24137569, 0, 0, 32, "3c390782a8a4e89fa6367f72feaaf13255c8d95878481d3cd8ce85f58e880af8"},
    {0, 1, 1, 32, "fab658db63e94a246188bf7af69a133045f46ee984c56e3c3328caaf1aa1a583"},
    {1, 1, 41, 32, "d848c5068ced736f4462159b9867fd4c20b808acc3d5bc48e0b06ba0a3762ec4"},
    {3, 1, 1681, 32, "c389e5009ae57120854c2e8c64670ac01358cf4c1baf89447a724234dc7ced74"},
    {7, 1, 68921, 32, "75d2f86a2e644566726b4fbcfc5657b9dbcf070c7b0dca06450ab291d7443bcf"},
};

static uint8_t *pattern(size_t size, size_t is_ones) {
    uint8_t *bytes = malloc(size ? size : 1);
    CHECK(bytes != NULL, "out of memory");
    for (size_t i = 0; i < size; i++) bytes[i] = is_ones ? 0xff : (uint8_t)(i % 251);
    return bytes;
}

int main(void) {
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        if (effort() == BRIEF && vectors[i].size > 1 << 21) continue;
        uint8_t *message = pattern(vectors[i].size, vectors[i].is_ones), tail[32];
        uint8_t *custom = pattern(vectors[i].custom_size, 0),
                *out = pattern(vectors[i].out_size, 1);
        char2_kangaroo_twelve(out, vectors[i].out_size, message, vectors[i].size, custom,
                              vectors[i].custom_size);
        from_hex(tail, sizeof tail, vectors[i].tail);
        CHECK(memcmp(out + vectors[i].out_size - sizeof tail, tail, sizeof tail) == 0, "vector %zu",
              i);
        free(message), free(custom), free(out);
    }
    return 0;
}
