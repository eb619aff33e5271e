/* The kernels for x86-64 with AVX2, chosen at run time. plain.c says what each helper does. */
#include <string.h>

#include "base/fixed.h"
#include "kernels/kernels.h"

#ifdef EM_HAVE_AVX2
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,bmi,bmi2"))), apply_to = function)
#else
#pragma GCC target("avx2,bmi,bmi2")
#endif

#define KERNEL(name) em_avx2_##name
#define GROUP 4
#define LANES 8
typedef __m256i lanes;

static inline lanes load(const void *at) { return _mm256_loadu_si256(at); }
static inline void store(void *at, lanes x) { _mm256_storeu_si256(at, x); }
static inline lanes splat(int32_t x) { return _mm256_set1_epi32(x); }
static inline lanes add(lanes a, lanes b) { return _mm256_add_epi32(a, b); }
static inline lanes sub(lanes a, lanes b) { return _mm256_sub_epi32(a, b); }
static inline lanes halve(lanes x) { return _mm256_srai_epi32(x, 1); }
static inline lanes times_256(lanes x) { return _mm256_slli_epi32(x, 8); }
static inline lanes absolute(lanes x) { return _mm256_abs_epi32(x); }
static inline lanes either(lanes a, lanes b) { return _mm256_or_si256(a, b); }
static inline lanes least(lanes a, lanes b) { return _mm256_min_epi32(a, b); }
static inline lanes load_even(const int16_t *at) { return _mm256_madd_epi16(load(at), splat(1)); }
static inline lanes load_odd(const int16_t *at) { return _mm256_srai_epi32(load(at), 16); }

static inline lanes as_mean(lanes sum, lanes reciprocal) {
    lanes mean = _mm256_srli_epi32(_mm256_mullo_epi32(sum, reciprocal), EM_RECIPROCAL_BITS);
    return _mm256_slli_epi32(mean, EM_LENGTH_BITS);
}

/* AVX2's 64-bit products take the even lanes, so the odd ones are moved down for a second round. */
static inline lanes odd_lanes(lanes x) { return _mm256_shuffle_epi32(x, 0xF5); }

static inline lanes high_halves(lanes even, lanes odd) {
    return _mm256_blend_epi32(odd_lanes(even), odd, 0xAA);
}

static inline lanes wide_dot(lanes a, lanes c, lanes b, lanes d) {
    return _mm256_add_epi64(_mm256_mul_epi32(a, c), _mm256_mul_epi32(b, d));
}

static inline lanes half_dot(lanes a, lanes c, lanes b, lanes d) {
    return high_halves(wide_dot(a, c, b, d),
                       wide_dot(odd_lanes(a), odd_lanes(c), odd_lanes(b), odd_lanes(d)));
}

/* Doubling x first leaves the result in the high halves. The stream is within 2^30, so it fits. */
static inline lanes scale(lanes x, lanes factor_q31) {
    lanes doubled = add(x, x), half = _mm256_set1_epi64x((int64_t)1 << 31);
    return high_halves(_mm256_add_epi64(_mm256_mul_epi32(doubled, factor_q31), half),
                       _mm256_add_epi64(_mm256_mul_epi32(odd_lanes(doubled), odd_lanes(factor_q31)), half));
}

static inline lanes squared_norm(lanes re, lanes im, int32_t shift) {
    lanes half = _mm256_set1_epi64x((int64_t)1 << shift >> 1), up = _mm256_set1_epi64x(32 - shift);
    lanes odd = wide_dot(odd_lanes(re), odd_lanes(re), odd_lanes(im), odd_lanes(im));
    return high_halves(_mm256_sllv_epi64(_mm256_add_epi64(wide_dot(re, re, im, im), half), up),
                       _mm256_sllv_epi64(_mm256_add_epi64(odd, half), up));
}

static inline lanes swap_halves(lanes x) { return _mm256_permute2x128_si256(x, x, 1); }

static inline int32_t lane_sum(lanes x) {
    x = add(x, swap_halves(x));
    x = add(x, _mm256_shuffle_epi32(x, 0x4E));
    return _mm256_cvtsi256_si32(add(x, odd_lanes(x)));
}

static inline uint32_t lane_or(lanes x) {
    x = either(x, swap_halves(x));
    x = either(x, _mm256_shuffle_epi32(x, 0x4E));
    return (uint32_t)_mm256_cvtsi256_si32(either(x, odd_lanes(x)));
}

static inline lanes reversed(lanes x) { return swap_halves(_mm256_shuffle_epi32(x, 0x1B)); }

static inline lanes shift_in(lanes before, lanes x) {
    return _mm256_alignr_epi8(x, _mm256_permute2x128_si256(before, x, 0x21), 12);
}

static inline void transpose_tile(lanes tile[LANES]) {
    lanes pairs[8], quads[8];
    for (int32_t i = 0; i < 8; i += 2) {
        pairs[i] = _mm256_unpacklo_epi32(tile[i], tile[i + 1]);
        pairs[i + 1] = _mm256_unpackhi_epi32(tile[i], tile[i + 1]);
    }
    for (int32_t i = 0; i < 8; i += 2) {
        int32_t from = (i & 4) + (i & 2) / 2;
        quads[i] = _mm256_unpacklo_epi64(pairs[from], pairs[from + 2]);
        quads[i + 1] = _mm256_unpackhi_epi64(pairs[from], pairs[from + 2]);
    }
    for (int32_t i = 0; i < 4; i++) {
        tile[i] = _mm256_permute2x128_si256(quads[i], quads[i + 4], 0x20);
        tile[i + 4] = _mm256_permute2x128_si256(quads[i], quads[i + 4], 0x31);
    }
}

static inline uint64_t unsigned_dot(const uint32_t *a, const uint32_t *b, int32_t count) {
    lanes total = splat(0);
    for (int32_t i = 0; i < count; i += LANES) {
        lanes x = load(a + i), y = load(b + i);
        total = _mm256_add_epi64(total, _mm256_mul_epu32(x, y));
        total = _mm256_add_epi64(total, _mm256_mul_epu32(odd_lanes(x), odd_lanes(y)));
    }
    __m128i two = _mm_add_epi64(_mm256_castsi256_si128(total), _mm256_extracti128_si256(total, 1));
    return (uint64_t)_mm_cvtsi128_si64(_mm_add_epi64(two, _mm_unpackhi_epi64(two, two)));
}

static inline lanes load_widened(const int8_t *at) {
    return _mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)at));
}

static inline void add_byte_products(lanes sum[4], const int8_t *a, const int8_t *b) {
    for (int32_t i = 0; i < 4; i++)
        sum[i] = add(sum[i], _mm256_mullo_epi32(load_widened(a + i * LANES), load_widened(b + i * LANES)));
}

static inline void store_bytes(int8_t *at, const lanes x[4], int8_t low) {
    lanes bytes = _mm256_packs_epi16(_mm256_packs_epi32(x[0], x[1]), _mm256_packs_epi32(x[2], x[3]));
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    store(at, _mm256_max_epi8(bytes, _mm256_set1_epi8(low)));
}

#include "kernels/lanes_layers.h"
#include "kernels/lanes_search.h"
#include "kernels/lanes_spectrum.h"

/* To each lane, the dot product of four unsigned bytes with four signed ones. */
static inline lanes add_quad_dots(lanes sum, lanes unsigned_bytes, lanes signed_bytes) {
    return add(sum,
               _mm256_madd_epi16(_mm256_maddubs_epi16(unsigned_bytes, signed_bytes), _mm256_set1_epi16(1)));
}

#include "kernels/avx_products.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
