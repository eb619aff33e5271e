/* The layouts of the tables that the kernels read. */
#ifndef EARMARK_OPERANDS_H
#define EARMARK_OPERANDS_H

#include "base/rows.h"

/* cffi: begin */
#define EM_CHANNEL_MULTIPLE 32
#define EM_TILE_ROWS 16
#define EM_TILE_COLUMNS 4
#define EM_COLUMN_MULTIPLE 8
#define EM_MAX_COLUMNS 1024
#define EM_MAX_BIAS 16777216 /* so a sum stays within 2^25 */

/* Of those that one processor runs, the later is the faster. */
typedef enum { EM_PLAIN, EM_AVX2, EM_AVX_VNNI, EM_AVX512, EM_ARMV6, EM_NEON, EM_NEON_DOT } em_kernel_set;

/* Weights are in -127..127. Those of columns 2i and 2i + 1 of a row add up to -128..128, which keeps
 * AVX2's byte multiply from saturating. */
typedef struct {
    const int8_t *weights;      /* [rows / 16][columns / 4][16][4] */
    const int32_t *bias;        /* [rows] */
    const int32_t *offset_bias; /* bias - 128 * the row's sum: for kernels that add 128 to x */
    int32_t rows, columns;
    em_kernel_set kernels;
} em_matrix;

#define EM_BINS 257
#define EM_PLANE 264                   /* the bins, padded to whole vectors */
#define EM_SPECTRUM_SCRATCH_BYTES 2112 /* two planes of 32 bits */
#define EM_MAX_BANDS 64

typedef struct {
    const int32_t *window_q31;   /* [even, before even, odd, before odd][EM_WINDOW / 2] */
    const int32_t *twiddles_q31; /* [cos, sin, -sin][EM_TWIDDLES] */
    const int32_t *spans;        /* [bands][first bin, bins]; bins is a multiple of 8 */
    const int32_t *filters_q15;  /* each band's weights over its span, one band after another */
    int32_t bands;
    em_kernel_set kernels;
} em_spectrum;
/* cffi: end */

enum { EM_LENGTH_BITS = 7, EM_RECIPROCAL_BITS = 18, EM_OVERHANG = 7 /* the widest vector, less one lane */ };

/* The lengths that a phone may have, from 1 step up. */
typedef struct {
    const int32_t *reciprocals; /* with EM_RECIPROCAL_BITS */
    const int32_t *extras;
    int32_t longest;
} em_lengths;

/* The twiddles of the three passes that need them, each [3 legs][64], and then the real split's. */
enum { EM_PASS_TWIDDLES = 3 * 64, EM_TWIDDLES = 3 * EM_PASS_TWIDDLES + 128 };

#endif
