/* The kernels for NEON, on AArch64 and ARMv7. plain.c says what each helper does. */
#include <string.h>

#include "base/fixed.h"
#include "kernels/kernels.h"

#ifdef EM_HAVE_NEON
#ifndef EM_ALWAYS_NEON
#pragma GCC target("arch=armv7-a", "fpu=neon")
#endif
#include <arm_neon.h>

#define KERNEL(name) em_neon_##name
#define GROUP 4
#define LANES 4
typedef int32x4_t lanes;

static inline lanes load(const int32_t *at) { return vld1q_s32(at); }
static inline void store(int32_t *at, lanes x) { vst1q_s32(at, x); }
static inline lanes splat(int32_t x) { return vdupq_n_s32(x); }
static inline lanes add(lanes a, lanes b) { return vaddq_s32(a, b); }
static inline lanes sub(lanes a, lanes b) { return vsubq_s32(a, b); }
static inline lanes halve(lanes x) { return vshrq_n_s32(x, 1); }
static inline lanes times_256(lanes x) { return vshlq_n_s32(x, 8); }
static inline lanes absolute(lanes x) { return vabsq_s32(x); }
static inline lanes either(lanes a, lanes b) { return vorrq_s32(a, b); }
static inline lanes least(lanes a, lanes b) { return vminq_s32(a, b); }
static inline lanes scale(lanes x, lanes factor_q31) { return vqrdmulhq_s32(x, factor_q31); }
static inline lanes shift_in(lanes before, lanes x) { return vextq_s32(before, x, 3); }
static inline lanes load_even(const int16_t *at) { return vmovl_s16(vld2_s16(at).val[0]); }
static inline lanes load_odd(const int16_t *at) { return vmovl_s16(vld2_s16(at).val[1]); }

static inline lanes as_mean(lanes sum, lanes reciprocal) {
    uint32x4_t product = vmulq_u32(vreinterpretq_u32_s32(sum), vreinterpretq_u32_s32(reciprocal));
    return vreinterpretq_s32_u32(vshlq_n_u32(vshrq_n_u32(product, EM_RECIPROCAL_BITS), EM_LENGTH_BITS));
}

static inline int64x2_t low_dot(lanes a, lanes c, lanes b, lanes d) {
    return vmlal_s32(vmull_s32(vget_low_s32(a), vget_low_s32(c)), vget_low_s32(b), vget_low_s32(d));
}

static inline int64x2_t high_dot(lanes a, lanes c, lanes b, lanes d) {
    return vmlal_s32(vmull_s32(vget_high_s32(a), vget_high_s32(c)), vget_high_s32(b), vget_high_s32(d));
}

static inline lanes half_dot(lanes a, lanes c, lanes b, lanes d) {
    return vcombine_s32(vshrn_n_s64(low_dot(a, c, b, d), 32), vshrn_n_s64(high_dot(a, c, b, d), 32));
}

static inline lanes squared_norm(lanes re, lanes im, int32_t shift) {
    int64x2_t down = vdupq_n_s64(-shift);
    return vcombine_s32(vmovn_s64(vrshlq_s64(low_dot(re, re, im, im), down)),
                        vmovn_s64(vrshlq_s64(high_dot(re, re, im, im), down)));
}

static inline int32x2_t pair_sums(lanes x) { return vpadd_s32(vget_low_s32(x), vget_high_s32(x)); }

static inline int32_t lane_sum(lanes x) { return vget_lane_s32(vpadd_s32(pair_sums(x), pair_sums(x)), 0); }

static inline uint32_t lane_or(lanes x) {
    int32x2_t two = vorr_s32(vget_low_s32(x), vget_high_s32(x));
    return (uint32_t)(vget_lane_s32(two, 0) | vget_lane_s32(two, 1));
}

static inline lanes reversed(lanes x) {
    lanes swapped = vrev64q_s32(x);
    return vextq_s32(swapped, swapped, 2);
}

static inline void transpose_tile(lanes tile[LANES]) {
    int32x4x2_t top = vtrnq_s32(tile[0], tile[1]), bottom = vtrnq_s32(tile[2], tile[3]);
    for (int32_t i = 0; i < 2; i++) {
        tile[i] = vcombine_s32(vget_low_s32(top.val[i]), vget_low_s32(bottom.val[i]));
        tile[i + 2] = vcombine_s32(vget_high_s32(top.val[i]), vget_high_s32(bottom.val[i]));
    }
}

static inline uint64_t unsigned_dot(const uint32_t *a, const uint32_t *b, int32_t count) {
    uint64x2_t total = vdupq_n_u64(0);
    for (int32_t i = 0; i < count; i += LANES) {
        uint32x4_t x = vld1q_u32(a + i), y = vld1q_u32(b + i);
        total = vmlal_u32(total, vget_low_u32(x), vget_low_u32(y));
        total = vmlal_u32(total, vget_high_u32(x), vget_high_u32(y));
    }
    return vgetq_lane_u64(total, 0) + vgetq_lane_u64(total, 1);
}

static inline void add_widened(lanes sum[2], int16x8_t x) {
    sum[0] = vaddw_s16(sum[0], vget_low_s16(x));
    sum[1] = vaddw_s16(sum[1], vget_high_s16(x));
}

static inline void add_byte_products(lanes sum[4], const int8_t *a, const int8_t *b) {
    int8x16_t x = vld1q_s8(a), y = vld1q_s8(b);
    add_widened(sum, vmull_s8(vget_low_s8(x), vget_low_s8(y)));
    add_widened(sum + 2, vmull_s8(vget_high_s8(x), vget_high_s8(y)));
}

static inline int8x8_t saturated_bytes(lanes a, lanes b) {
    return vqmovn_s16(vcombine_s16(vqmovn_s32(a), vqmovn_s32(b)));
}

static inline void store_bytes(int8_t *at, const lanes x[4], int8_t low) {
    vst1q_s8(
        at, vmaxq_s8(vcombine_s8(saturated_bytes(x[0], x[1]), saturated_bytes(x[2], x[3])), vdupq_n_s8(low)));
}

#include "kernels/lanes_layers.h"
#include "kernels/lanes_search.h"
#include "kernels/lanes_spectrum.h"

/* a * x + b * y for the low and the high eight bytes. Two products fit 16 bits unless all are -128. */
static inline int16x8_t low_products(int8x16_t a, int8x16_t x, int8x16_t b, int8x16_t y) {
    return vmlal_s8(vmull_s8(vget_low_s8(a), vget_low_s8(x)), vget_low_s8(b), vget_low_s8(y));
}

static inline int16x8_t high_products(int8x16_t a, int8x16_t x, int8x16_t b, int8x16_t y) {
    return vmlal_s8(vmull_s8(vget_high_s8(a), vget_high_s8(x)), vget_high_s8(b), vget_high_s8(y));
}

void em_neon_product(const em_matrix *matrix, const int8_t *x, int32_t first, int32_t count, int32_t *sums) {
    int32_t columns = matrix->columns;
    const int8_t *w = matrix->weights + first * columns;
    for (int32_t r = 0; r < count; r += EM_TILE_ROWS) {
        lanes halves[8]; /* each has two rows, and two partial sums for each */
        for (int32_t i = 0; i < 8; i++) halves[i] = splat(0);
        for (int32_t c = 0; c < columns; c += 2 * EM_TILE_COLUMNS, w += 128) {
            int32x2_t quads = vreinterpret_s32_s8(vld1_s8(x + c));
            int8x16_t x0 = vreinterpretq_s8_s32(vdupq_lane_s32(quads, 0));
            int8x16_t x1 = vreinterpretq_s8_s32(vdupq_lane_s32(quads, 1));
            for (int32_t i = 0; i < 4; i++) {
                int8x16_t a = vld1q_s8(w + 16 * i), b = vld1q_s8(w + 64 + 16 * i);
                halves[2 * i] = vpadalq_s16(halves[2 * i], low_products(a, x0, b, x1));
                halves[2 * i + 1] = vpadalq_s16(halves[2 * i + 1], high_products(a, x0, b, x1));
            }
        }
        for (int32_t i = 0; i < 4; i++) {
            lanes four = vcombine_s32(pair_sums(halves[2 * i]), pair_sums(halves[2 * i + 1]));
            store(sums + r + i * LANES, add(four, load(matrix->bias + first + r + i * LANES)));
        }
    }
}

void em_neon_sparse_product(const int8_t *weights, const int32_t *bias, int32_t rows, int32_t columns,
                            int8_t *x, uint16_t *active, int32_t *sums) {
    int32_t count = em_gather_active(x, columns, active);
    for (int32_t r = 0; r < rows; r += 32) {
        lanes sum[8];
        for (int32_t k = 0; k < 8; k++) sum[k] = load(bias + r + k * LANES);
        for (int32_t i = 0; i < count; i += 2) {
            const int8_t *one = weights + active[i] * rows + r, *other = weights + active[i + 1] * rows + r;
            int8x16_t x0 = vld1q_dup_s8(x + i), x1 = vld1q_dup_s8(x + i + 1);
            for (int32_t k = 0; k < 2; k++) {
                int8x16_t a = vld1q_s8(one + 16 * k), b = vld1q_s8(other + 16 * k);
                add_widened(sum + 4 * k, low_products(a, x0, b, x1));
                add_widened(sum + 4 * k + 2, high_products(a, x0, b, x1));
            }
        }
        for (int32_t k = 0; k < 8; k++) store(sums + r + k * LANES, sum[k]);
    }
}
#endif
