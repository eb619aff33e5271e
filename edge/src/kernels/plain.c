/* The kernels in plain C: vectors of one lane. These define what the SIMD versions must give. */
#include <string.h>

#include "base/fixed.h"
#include "kernels/kernels.h"

#define KERNEL(name) em_plain_##name
#define GROUP 4 /* vectors that the byte kernels take at a time */
#define LANES 1
typedef int32_t lanes;

static inline lanes load(const int32_t *at) { return *at; }
static inline void store(int32_t *at, lanes x) { *at = x; }
static inline lanes splat(int32_t x) { return x; }
static inline lanes add(lanes a, lanes b) { return em_add(a, b); }
static inline lanes sub(lanes a, lanes b) { return em_sub(a, b); }
static inline lanes halve(lanes x) { return x >> 1; }
static inline lanes times_256(lanes x) { return em_mul(x, 256); }
static inline lanes absolute(lanes x) { return x < 0 ? em_sub(0, x) : x; }
static inline lanes either(lanes a, lanes b) { return a | b; }
static inline lanes least(lanes a, lanes b) { return a < b ? a : b; }
static inline lanes scale(lanes x, lanes factor_q31) { return em_scale(x, factor_q31); }
static inline lanes half_dot(lanes a, lanes c, lanes b, lanes d) { return em_half_dot(a, c, b, d); }
static inline int32_t lane_sum(lanes x) { return x; }
static inline uint32_t lane_or(lanes x) { return (uint32_t)x; }
static inline lanes reversed(lanes x) { return x; }
static inline void transpose_tile(lanes tile[LANES]) { (void)tile; }

/* The product is unsigned, and the result lies above the bits of a length. */
static inline lanes as_mean(lanes sum, lanes reciprocal) {
    return (lanes)((uint32_t)sum * (uint32_t)reciprocal >> EM_RECIPROCAL_BITS << EM_LENGTH_BITS);
}

/* Of 2 * LANES samples. */
static inline lanes load_even(const int16_t *at) { return at[0]; }
static inline lanes load_odd(const int16_t *at) { return at[1]; }

/* The last lane of `before`, then all but the last of `x`. */
static inline lanes shift_in(lanes before, lanes x) {
    (void)x;
    return before;
}

/* (re^2 + im^2) / 2^shift, rounded half up, as 32 unsigned bits. */
static inline lanes squared_norm(lanes re, lanes im, int32_t shift) {
    uint64_t norm = ((uint64_t)((int64_t)re * re + (int64_t)im * im) + ((uint64_t)1 << shift >> 1)) >> shift;
    EM_CHECK(norm <= UINT32_MAX);
    return (lanes)(uint32_t)norm;
}

/* `count` is a multiple of 8. */
static inline uint64_t unsigned_dot(const uint32_t *a, const uint32_t *b, int32_t count) {
    uint64_t total = 0;
    for (int32_t i = 0; i < count; i++) total += (uint64_t)a[i] * b[i];
    return total;
}

/* These two take GROUP * LANES bytes. */
static inline void add_byte_products(lanes sum[4], const int8_t *a, const int8_t *b) {
    for (int32_t i = 0; i < 4; i++) sum[i] = em_add(sum[i], a[i] * b[i]);
}

static inline void store_bytes(int8_t *at, const lanes x[4], int8_t low) {
    for (int32_t i = 0; i < 4; i++) at[i] = (int8_t)em_clamp(x[i], low, INT8_MAX);
}

#include "kernels/lanes_layers.h"
#include "kernels/lanes_search.h"
#include "kernels/lanes_spectrum.h"

void em_plain_product(const em_matrix *matrix, const int8_t *x, int32_t first, int32_t count, int32_t *sums) {
    const int8_t *w = matrix->weights + first * matrix->columns;
    memcpy(sums, matrix->bias + first, (size_t)count * sizeof *sums);
    for (int32_t *tile = sums; tile < sums + count; tile += EM_TILE_ROWS)
        for (int32_t c = 0; c < matrix->columns; c += EM_TILE_COLUMNS) {
            int32_t x0 = x[c], x1 = x[c + 1], x2 = x[c + 2], x3 = x[c + 3];
            for (int32_t r = 0; r < EM_TILE_ROWS; r++, w += EM_TILE_COLUMNS)
                tile[r] = em_add(tile[r], w[0] * x0 + w[1] * x1 + w[2] * x2 + w[3] * x3);
        }
}

void em_plain_sparse_product(const int8_t *weights, const int32_t *bias, int32_t rows, int32_t columns,
                             int8_t *x, uint16_t *active, int32_t *sums) {
    int32_t count = em_gather_active(x, columns, active);
    memcpy(sums, bias, (size_t)rows * sizeof *sums);
    for (int32_t i = 0; i < count; i += 4) {
        const int8_t *a = weights + active[i] * rows, *b = weights + active[i + 1] * rows;
        const int8_t *c = weights + active[i + 2] * rows, *d = weights + active[i + 3] * rows;
        int32_t x0 = x[i], x1 = x[i + 1], x2 = x[i + 2], x3 = x[i + 3];
        for (int32_t r = 0; r < rows; r++)
            sums[r] = em_add(sums[r], a[r] * x0 + b[r] * x1 + c[r] * x2 + d[r] * x3);
    }
}
