/* The hot loops, in several sets that all give the same bits. Loaders keep the best that the processor runs.
 *
 * plain.c, avx2.c, avx512.c and neon.c each define a vector of 32-bit lanes (the plain one has a single
 * lane) and the two int8 products. The other kernels are written once over those lanes, in
 * the files lanes_*.h. The remaining sets have little but the products, and borrow the rest.
 * No pointer needs more than its type's alignment.
 */
#ifndef EARMARK_KERNELS_H
#define EARMARK_KERNELS_H

#include "kernels/operands.h"

/* The sets that this build holds. */
#if defined(EARMARK_PORTABLE)
#elif defined(__GNUC__) && defined(__x86_64__)
#define EM_HAVE_AVX2
#if __GNUC__ >= 11 || __clang_major__ >= 13
#define EM_HAVE_VNNI
#endif
#elif defined(__ARM_NEON)
#define EM_HAVE_NEON
#define EM_ALWAYS_NEON
#elif defined(__GNUC__) && defined(__ARM_FEATURE_SIMD32)
#define EM_HAVE_ARMV6
#if defined(__linux__) && defined(__ARM_FP) && __GNUC__ >= 9
#define EM_HAVE_NEON /* a 32-bit Raspberry Pi OS is built for ARMv6, whatever the board */
#endif
#endif
#if defined(EM_HAVE_NEON) && (defined(__ARM_FEATURE_DOTPROD) || (defined(__linux__) && __GNUC__ >= 9))
#define EM_HAVE_NEON_DOT
#endif

/* cffi: begin */
/* Whether this build has the set, and this processor runs it. */
bool em_kernels_usable(em_kernel_set set);
em_kernel_set em_best_kernels(void);
/* cffi: end */

/* EM_KERNEL(set, name)(arguments) calls one of these:
 *
 * power_spectrum  See em_spectrum_power.
 * log_mel         See em_spectrum_log_mel.
 * best_lengths    For t in 1..count, lowers cells[t] to the least, over lengths L with 0 <= t - L < known,
 *                 of costs[t - L] + ((sums[t] - sums[t - L]) / L << EM_LENGTH_BITS) + L's extra.
 *                 Each array has EM_OVERHANG further items on both sides: those of `costs` are too dear to
 *                 win, and those of `cells` are spoilt.
 * product         See em_matrix_product.
 * sparse_product  sums[r] = bias[r] + the sum over c of weights[c][r] * x[c], for x in 0..127. It reads
 *                 only the columns where x is not 0, and overwrites `x` and `active`[columns].
 * depthwise       sums[c] = bias[c] + the sum over k < count of taps[k][c] * inputs[k][c].
 * requantise      out[i] = sums[i] * factors[i], rounded half up, and clamped to low..127. `low` is 0 or -128.
 * accumulate      stream[i] += sums[i] * factors[i], rounded half up.
 *
 * The lengths of the last four are multiples of EM_CHANNEL_MULTIPLE, and factors are not negative.
 */
#define EM_DECLARE_KERNELS(SET)                                                                              \
    int32_t em_##SET##_power_spectrum(const em_spectrum *spectrum, const int16_t *frame, int32_t *planes);   \
    void em_##SET##_log_mel(const em_spectrum *spectrum, const uint32_t *power, int32_t exponent,            \
                            int32_t *log2_q16);                                                              \
    void em_##SET##_best_lengths(const em_lengths *lengths, const int32_t *costs, int32_t known,             \
                                 const int32_t *sums, int32_t count, int32_t *cells);                        \
    void em_##SET##_product(const em_matrix *matrix, const int8_t *x, int32_t first, int32_t count,          \
                            int32_t *sums);                                                                  \
    void em_##SET##_sparse_product(const int8_t *weights, const int32_t *bias, int32_t rows,                 \
                                   int32_t columns, int8_t *x, uint16_t *active, int32_t *sums);             \
    void em_##SET##_depthwise(const int8_t *taps, const int8_t *const *inputs, int32_t count,                \
                              const int32_t *bias, int32_t width, int32_t *sums);                            \
    void em_##SET##_requantise(const int32_t *sums, const int32_t *factors_q31, int32_t count, int8_t low,   \
                               int8_t *out);                                                                 \
    void em_##SET##_accumulate(const int32_t *sums, const int32_t *factors_q31, int32_t count,               \
                               int32_t *stream);

EM_DECLARE_KERNELS(plain)
EM_DECLARE_KERNELS(avx2)
EM_DECLARE_KERNELS(avx_vnni)
EM_DECLARE_KERNELS(avx512)
EM_DECLARE_KERNELS(armv6)
EM_DECLARE_KERNELS(neon)
EM_DECLARE_KERNELS(neon_dot)

#define em_avx512_power_spectrum em_avx2_power_spectrum
#define em_avx512_log_mel em_avx2_log_mel
#define em_avx512_best_lengths em_avx2_best_lengths
#define em_avx_vnni_power_spectrum em_avx2_power_spectrum
#define em_avx_vnni_log_mel em_avx2_log_mel
#define em_avx_vnni_best_lengths em_avx2_best_lengths
#define em_avx_vnni_depthwise em_avx2_depthwise
#define em_avx_vnni_requantise em_avx2_requantise
#define em_avx_vnni_accumulate em_avx2_accumulate
#define em_armv6_power_spectrum em_plain_power_spectrum
#define em_armv6_log_mel em_plain_log_mel
#define em_armv6_best_lengths em_plain_best_lengths
#define em_armv6_depthwise em_plain_depthwise
#define em_neon_dot_power_spectrum em_neon_power_spectrum
#define em_neon_dot_log_mel em_neon_log_mel
#define em_neon_dot_best_lengths em_neon_best_lengths
#define em_neon_dot_depthwise em_neon_depthwise
#define em_neon_dot_requantise em_neon_requantise
#define em_neon_dot_accumulate em_neon_accumulate

/* Direct calls, so that a linker drops the unused sets and a compiler can bound the stack. */
#if defined(EM_ALWAYS_NEON)
#define EM_BASE(set, name) em_neon_##name
#elif defined(EM_HAVE_NEON)
#define EM_BASE(set, name) ((set) == EM_ARMV6 ? em_armv6_##name : em_neon_##name)
#elif defined(EM_HAVE_ARMV6)
#define EM_BASE(set, name) em_armv6_##name
#elif defined(EM_HAVE_AVX2)
#define EM_BASE(set, name) ((set) == EM_PLAIN ? em_plain_##name : em_avx2_##name)
#else
#define EM_BASE(set, name) em_plain_##name
#endif

#if defined(EM_HAVE_VNNI)
#define EM_KERNEL(set, name)                                                                                 \
    ((set) == EM_AVX512 ? em_avx512_##name : (set) == EM_AVX_VNNI ? em_avx_vnni_##name : EM_BASE(set, name))
#elif defined(EM_HAVE_NEON_DOT)
#define EM_KERNEL(set, name) ((set) == EM_NEON_DOT ? em_neon_dot_##name : EM_BASE(set, name))
#else
#define EM_KERNEL(set, name) ((void)(set), EM_BASE(set, name))
#endif

/* Fills the list of active columns up to a multiple of four with zeros, and returns its length. */
static inline int32_t em_pad_active(int8_t *x, uint16_t *active, int32_t count) {
    for (; count % 4; count++) {
        x[count] = 0;
        active[count] = 0;
    }
    return count;
}

/* Moves the values of `x` that are not 0 to its front, and lists where they were. */
static inline int32_t em_gather_active(int8_t *x, int32_t columns, uint16_t *active) {
    int32_t count = 0;
    for (int32_t c = 0; c < columns; c++) {
        int8_t value = x[c];
        x[count] = value;
        active[count] = (uint16_t)c;
        count += value != 0;
    }
    return em_pad_active(x, active, count);
}

#endif
