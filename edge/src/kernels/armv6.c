/* The products and the scaling for ARM cores that have no NEON but can multiply pairs of 16-bit numbers: the
 * Pi Zero and the Cortex-M4. The other kernels are the plain ones. */
#include <string.h>

#include "kernels/kernels.h"

#ifdef EM_HAVE_ARMV6
#include <arm_acle.h>

enum { GROUP = 8 }; /* channels in one turn of a loop */

static inline int32_t load_quad(const int8_t *at) {
    int32_t quad;
    memcpy(&quad, at, sizeof quad);
    return quad;
}

/* Bytes 0 and 2, and bytes 1 and 3, as two signed halves. GCC does not fold the rotation by itself. */
static inline int32_t even_bytes(int32_t quad) { return __sxtb16(quad); }

static inline int32_t odd_bytes(int32_t quad) {
    __asm__("sxtb16 %0, %0, ror #8" : "+r"(quad));
    return quad;
}

/* The low halves of a and b, and their high halves. */
static inline int32_t low_halves(int32_t a, int32_t b) {
    int32_t both;
    __asm__("pkhbt %0, %1, %2, lsl #16" : "=r"(both) : "r"(a), "r"(b));
    return both;
}

static inline int32_t high_halves(int32_t a, int32_t b) {
    int32_t both;
    __asm__("pkhtb %0, %1, %2, asr #16" : "=r"(both) : "r"(b), "r"(a));
    return both;
}

/* To a row's sum, its four weights in `quad` times the even inputs in r4 and the odd ones in r5. */
#define ADD_QUAD(sum, quad)                                                                                  \
    "sxtb16 r6, " quad "\n sxtb16 " quad ", " quad ", ror #8\n"                                              \
    "smlad " sum ", r6, r4, " sum "\n smlad " sum ", " quad ", r5, " sum "\n"

/* Four rows of one tile, after which `w` is at the same rows of the next. Tables are aligned to 4 bytes. */
#define ADD_TILE                                                                                             \
    "ldrd r4, r5, [%[x]], #8\n"                                                                              \
    "ldrd r2, r3, [%[w], #8]\n" ADD_QUAD("%[c]", "r2")                                                       \
        ADD_QUAD("%[d]", "r3") "ldrd r2, r3, [%[w]], #64\n" ADD_QUAD("%[a]", "r2") ADD_QUAD("%[b]", "r3")

/* In assembly, since GCC neither pairs the loads nor keeps it all in registers. */
static inline void add_four_rows(int32_t *sums, const int8_t *w, const int32_t *x, const int32_t *end) {
    int32_t a = sums[0], b = sums[1], c = sums[2], d = sums[3];
    __asm__("1:\n" ADD_TILE ADD_TILE "cmp %[x], %[end]\n bcc 1b"
            : [a] "+&r"(a), [b] "+&r"(b), [c] "+&r"(c), [d] "+&r"(d), [w] "+&r"(w), [x] "+&r"(x)
            : [end] "r"(end)
            : "r2", "r3", "r4", "r5", "r6", "cc", "memory");
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}

/* x is widened once, a part at a time. */
void em_armv6_product(const em_matrix *matrix, const int8_t *x, int32_t first, int32_t count, int32_t *sums) {
    enum { PART = 128 };
    int32_t halves[PART / 2];
    int32_t columns = matrix->columns;
    memcpy(sums, matrix->bias + first, (size_t)count * sizeof *sums);
    for (int32_t from = 0; from < columns; from += PART) {
        int32_t *end = halves;
        for (int32_t c = from; c < columns && c < from + PART; c += EM_TILE_COLUMNS)
            *end++ = even_bytes(load_quad(x + c)), *end++ = odd_bytes(load_quad(x + c));
        const int8_t *w = matrix->weights + first * columns + from * EM_TILE_ROWS;
        for (int32_t r = 0; r < count; r += EM_TILE_ROWS, w += EM_TILE_ROWS * columns)
            for (int32_t i = 0; i < EM_TILE_ROWS; i += 4)
                add_four_rows(sums + r + i, w + i * EM_TILE_COLUMNS, halves, end);
    }
}

/* base + sum * factor, rounded. Doubling leaves that in the high word. The stream is within 2^30, so it fits.
 */
static inline int32_t add_scaled(int32_t base, int32_t sum, int32_t factor_q31) {
    __asm__("smmlar %0, %1, %2, %3" : "=r"(sum) : "r"(2 * sum), "r"(factor_q31), "r"(base));
    return sum;
}

void em_armv6_requantise(const int32_t *sums, const int32_t *factors_q31, int32_t count, int8_t low,
                         int8_t *out) {
    for (const int8_t *end = out + count; out < end; sums += GROUP, factors_q31 += GROUP, out += GROUP)
        for (int32_t i = 0; i < GROUP; i++) {
            int32_t scaled = add_scaled(0, sums[i], factors_q31[i]);
            if (low)
                __asm__("ssat %0, #8, %0" : "+r"(scaled));
            else
                __asm__("usat %0, #7, %0" : "+r"(scaled));
            out[i] = (int8_t)scaled;
        }
}

void em_armv6_accumulate(const int32_t *sums, const int32_t *factors_q31, int32_t count, int32_t *stream) {
    for (const int32_t *end = sums + count; sums < end; sums += GROUP, factors_q31 += GROUP, stream += GROUP)
        for (int32_t i = 0; i < GROUP; i++) stream[i] = add_scaled(stream[i], sums[i], factors_q31[i]);
}

/* Adds two rows, which `halves` holds of two columns, times the pair of inputs. */
static inline void add_rows(int32_t *sums, int32_t halves, int32_t pair) {
    sums[0] = __smlad(even_bytes(halves), pair, sums[0]);
    sums[1] = __smlad(odd_bytes(halves), pair, sums[1]);
}

void em_armv6_sparse_product(const int8_t *weights, const int32_t *bias, int32_t rows, int32_t columns,
                             int8_t *x, uint16_t *active, int32_t *sums) {
    int32_t count = em_gather_active(x, columns, active);
    memcpy(sums, bias, (size_t)rows * sizeof *sums);
    for (int32_t i = 0; i < count; i += 4) {
        const int8_t *a = weights + active[i] * rows, *b = weights + active[i + 1] * rows;
        const int8_t *c = weights + active[i + 2] * rows, *d = weights + active[i + 3] * rows;
        int32_t ac = even_bytes(load_quad(x + i)), bd = odd_bytes(load_quad(x + i));
        for (int32_t *at = sums, *end = sums + rows; at < end; at += 4, a += 4, b += 4, c += 4, d += 4) {
            int32_t sum[4] = {at[0], at[1], at[2], at[3]};
            add_rows(sum, low_halves(load_quad(a), load_quad(c)), ac);
            add_rows(sum + 2, high_halves(load_quad(a), load_quad(c)), ac);
            add_rows(sum, low_halves(load_quad(b), load_quad(d)), bd);
            add_rows(sum + 2, high_halves(load_quad(b), load_quad(d)), bd);
            for (int32_t r = 0; r < 4; r++) at[r] = sum[r];
        }
    }
}
#endif
