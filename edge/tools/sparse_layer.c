/* Trains down(relu(up(x))) by visiting only the units that fire. PyTorch's dense layers are its plain twin:
 * see earmark_tools.training.sparse_layer.
 *
 * Which units fire is found in 8 bits, as the runtime does it. All else sums rows of bfloat16 in float32.
 * A firing is one word: a float32 whose lowest bits are given over to a unit's or a step's number.
 */
#include "kernels/kernels.h"
#include "tools.h"

#if defined(EM_HAVE_VNNI) && !defined(__clang__) && __GNUC__ >= 11
bool em_sparse_usable(void) { return em_kernels_usable(EM_AVX512) && __builtin_cpu_supports("avx512bf16"); }

#pragma GCC target("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,avx512bf16,popcnt")
#include <immintrin.h>
#include <string.h>

enum { WIDTH = EM_SPARSE_WIDTH, LANES = 16, PARTS = WIDTH / LANES, QUADS = WIDTH / 4 };
enum { MOST_UNITS = 1024, NUMBER = MOST_UNITS - 1 };
enum { TILE_STEPS = 6, TILE_VECTORS = EM_SPARSE_UNITS / LANES }; /* a tile's sums fill the registers */
enum { SPAN = 480, BUCKET = 2 * SPAN + LANES }; /* steps whose rows stay in the cache; words for one unit */

typedef struct {
    __m512 part[PARTS]; /* the even channels of each 32, then the odd ones */
} row;

#define EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)

static inline row load_row(const uint16_t *rows, size_t number) {
    row x;
    EACH(i, PARTS / 2) {
        __m512i pairs = _mm512_loadu_si512(rows + number * WIDTH + 2 * LANES * i);
        x.part[2 * i] = (__m512)_mm512_slli_epi32(pairs, 16);
        x.part[2 * i + 1] = (__m512)_mm512_and_si512(pairs, _mm512_set1_epi32(-65536));
    }
    return x;
}

static inline void store_row(row x, uint16_t *rows, size_t number) {
    __m512i half = _mm512_set1_epi32(0x8000);
    EACH(i, PARTS / 2) {
        __m512i even = _mm512_srli_epi32(_mm512_add_epi32((__m512i)x.part[2 * i], half), 16);
        __m512i odd = _mm512_add_epi32((__m512i)x.part[2 * i + 1], half);
        _mm512_storeu_si512(rows + number * WIDTH + 2 * LANES * i,
                            _mm512_mask_mov_epi16(even, ~0x55555555u, odd));
    }
}

static inline void add_to_floats(row x, float *sums) {
    __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    EACH(i, PARTS) {
        __m512i order = _mm512_add_epi32(low, _mm512_set1_epi32(i % 2 * LANES / 2));
        __m512 in_order = _mm512_permutex2var_ps(x.part[i & ~1], order, x.part[i | 1]);
        _mm512_storeu_ps(sums + LANES * i, in_order + _mm512_loadu_ps(sums + LANES * i));
    }
}

static inline float value_of(const uint32_t *firing) {
    float value;
    memcpy(&value, firing, sizeof value);
    return value;
}

static inline __m512i numbered(__m512 values, __m512i numbers) {
    enum { SECOND_WHERE_FIRST_ELSE_THIRD = 0xCA };
    return _mm512_ternarylogic_epi32(_mm512_set1_epi32(NUMBER), numbers, (__m512i)values,
                                     SECOND_WHERE_FIRST_ELSE_THIRD);
}

/* sum + each firing's value times the row that it names */
static inline row gathered(row sum, const uint16_t *rows, const uint32_t *firings, size_t count,
                           size_t stride) {
    for (; count; count--, firings += stride) {
        row x = load_row(rows, *firings & NUMBER);
        EACH(i, PARTS)
        sum.part[i] = _mm512_fmadd_ps(_mm512_set1_ps(value_of(firings)), x.part[i], sum.part[i]);
    }
    return sum;
}

/* Writes each channel plus 128 as a byte, in an order of its own, and returns their step. */
static inline float quantise(row x, uint32_t quads[QUADS]) {
    __m512 largest = _mm512_set1_ps(1e-20f);
    EACH(i, PARTS) largest = _mm512_max_ps(largest, _mm512_abs_ps(x.part[i]));
    float step = _mm512_reduce_max_ps(largest) / 127, gain = 1 / step;
    EACH(i, PARTS) {
        __m512i levels = _mm512_cvtps_epi32(x.part[i] * gain + 128);
        _mm_storeu_si128((__m128i *)quads + i, _mm512_cvtepi32_epi8(levels));
    }
    return step;
}

typedef struct {
    uint32_t quads[QUADS][EM_SPARSE_UNITS];
    int32_t offsets[EM_SPARSE_UNITS]; /* take the inputs' 128 out again */
    float steps[EM_SPARSE_UNITS];
} unit_tile;

static void pack_units(const em_sparse_layer *layer, unit_tile *tiles) {
    for (size_t unit = 0; unit < layer->units; unit++) {
        unit_tile *tile = tiles + unit / EM_SPARSE_UNITS;
        uint32_t quads[QUADS];
        int32_t sum = 0;
        tile->steps[unit % EM_SPARSE_UNITS] = quantise(load_row(layer->up, unit), quads);
        for (int i = 0; i < WIDTH; i++) sum += ((const uint8_t *)quads)[i] - 128;
        for (int i = 0; i < QUADS; i++) tile->quads[i][unit % EM_SPARSE_UNITS] = quads[i] ^ 0x80808080u;
        tile->offsets[unit % EM_SPARSE_UNITS] = -128 * sum;
    }
}

typedef struct {
    uint32_t quads[QUADS], firings[MOST_UNITS + LANES], count;
    float step;
} step_work;

static inline void find_firings(const unit_tile *tile, const float *bias, int first, step_work *steps) {
    __m512i sums[TILE_STEPS][TILE_VECTORS];
    EACH(s, TILE_STEPS) EACH(v, TILE_VECTORS) sums[s][v] = _mm512_loadu_si512(tile->offsets + LANES * v);
    for (int i = 0; i < QUADS; i++) {
        __m512i weights[TILE_VECTORS];
        EACH(v, TILE_VECTORS) weights[v] = _mm512_loadu_si512(tile->quads[i] + LANES * v);
        EACH(s, TILE_STEPS) {
            __m512i x = _mm512_set1_epi32((int32_t)steps[s].quads[i]);
            /* GCC copies the sums about if it is given the intrinsic. */
            EACH(v, TILE_VECTORS) __asm__("vpdpbusd %2, %1, %0" : "+v"(sums[s][v]) : "v"(x), "v"(weights[v]));
        }
    }
    __m512i lane = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    EACH(s, TILE_STEPS) {
        uint32_t count = steps[s].count;
        EACH(v, TILE_VECTORS) {
            __m512 step = _mm512_loadu_ps(tile->steps + LANES * v) * steps[s].step;
            __m512 level = _mm512_fmadd_ps(_mm512_cvtepi32_ps(sums[s][v]), step,
                                           _mm512_loadu_ps(bias + first + LANES * v));
            __mmask16 fires = _mm512_cmp_ps_mask(level, _mm512_setzero_ps(), _CMP_GT_OQ);
            __m512i words = numbered(level, _mm512_add_epi32(lane, _mm512_set1_epi32(first + LANES * v)));
            _mm512_storeu_si512(steps[s].firings + count, _mm512_mask_compress_epi32(words, fires, words));
            count += (uint32_t)__builtin_popcount(fires);
        }
        steps[s].count = count;
    }
}

void em_sparse_forward(const em_sparse_layer *layer, uint16_t *output) {
    unit_tile *tiles = layer->scratch;
    step_work steps[TILE_STEPS] = {0};
    pack_units(layer, tiles);
    layer->starts[0] = 0;
    for (size_t first = 0; first < layer->steps; first += TILE_STEPS) {
        size_t count = layer->steps - first < TILE_STEPS ? layer->steps - first : TILE_STEPS;
        for (size_t s = 0; s < count; s++)
            steps[s].step = quantise(load_row(layer->input, first + s), steps[s].quads);
        EACH(s, TILE_STEPS) steps[s].count = 0;
        for (int unit = 0; unit < (int)layer->units; unit += EM_SPARSE_UNITS)
            find_firings(tiles + unit / EM_SPARSE_UNITS, layer->bias, unit, steps);
        for (size_t s = 0, t = first; s < count; s++, t++) {
            memcpy(layer->firings + layer->starts[t], steps[s].firings, steps[s].count * sizeof(uint32_t));
            layer->starts[t + 1] = layer->starts[t] + steps[s].count;
            store_row(gathered(load_row(output, t), layer->down, steps[s].firings, steps[s].count, 1), output,
                      t);
        }
    }
}

/* The products of a row with those that LANES firings name. */
static inline __m512 products(const uint16_t *x, const uint16_t *rows, const uint32_t *firings) {
    __m512 sums[LANES];
    EACH(n, LANES) {
        const uint16_t *named = rows + (firings[n] & NUMBER) * WIDTH;
        sums[n] = _mm512_setzero_ps();
        EACH(i, PARTS / 2)
        sums[n] = _mm512_dpbf16_ps(sums[n], (__m512bh)_mm512_loadu_si512(x + 2 * LANES * i),
                                   (__m512bh)_mm512_loadu_si512(named + 2 * LANES * i));
    }
    __m512i even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
    EACH(level, 4) EACH(n, LANES / 2 >> level) {
        __m512 a = sums[2 * n], b = sums[2 * n + 1];
        sums[n] = _mm512_permutex2var_ps(a, even, b) + _mm512_permutex2var_ps(a, odd, b);
    }
    return sums[0];
}

/* Gives a step's input its gradient, and files each firing's level and gradient under its unit. */
static void back_through_step(const em_sparse_layer *layer, const em_sparse_gradients *gradients, size_t t,
                              uint32_t **filed) {
    uint32_t pulls[MOST_UNITS], count = layer->starts[t + 1] - layer->starts[t];
    const uint32_t *firings = layer->firings + layer->starts[t];
    for (uint32_t n = 0; n < count; n += LANES) {
        __mmask16 within = count - n < LANES ? (__mmask16)((1u << (count - n)) - 1) : 0xFFFF;
        __m512i words = _mm512_maskz_loadu_epi32(within, firings + n);
        _mm512_storeu_si512(pulls + n, words);
        __m512 pull = products(gradients->output + t * WIDTH, layer->down, pulls + n);
        pull += gradients->penalty / ((__m512)words + gradients->knee);
        _mm512_storeu_si512(pulls + n, numbered(pull, words));
    }
    row sum = {0};
    uint32_t place = (uint32_t)(t % SPAN);
    for (uint32_t n = 0; n < count; n++) {
        uint32_t unit = firings[n] & NUMBER, *pair = filed[unit];
        sum = gathered(sum, layer->up, pulls + n, 1, 1);
        pair[0] = firings[n] ^ unit ^ place;
        pair[1] = pulls[n] ^ unit ^ place;
        filed[unit] = pair + 2;
    }
    store_row(sum, gradients->input, t);
}

void em_sparse_backward(const em_sparse_layer *layer, const em_sparse_gradients *gradients) {
    uint32_t *buckets = layer->scratch, *filed[MOST_UNITS];
    for (size_t first = 0; first < layer->steps; first += SPAN) {
        for (size_t unit = 0; unit < layer->units; unit++) filed[unit] = buckets + unit * BUCKET;
        for (size_t t = first; t < first + SPAN && t < layer->steps; t++)
            back_through_step(layer, gradients, t, filed);
        for (size_t unit = 0; unit < layer->units; unit++) {
            const uint32_t *pair = buckets + unit * BUCKET;
            row down = {0}, up = {0};
            float bias = 0;
            for (; pair < filed[unit]; pair += 2) {
                down = gathered(down, gradients->output + first * WIDTH, pair, 1, 1);
                up = gathered(up, layer->input + first * WIDTH, pair + 1, 1, 1);
                bias += value_of(pair + 1);
            }
            add_to_floats(down, gradients->down + unit * WIDTH);
            add_to_floats(up, gradients->up + unit * WIDTH);
            gradients->bias[unit] += bias;
        }
    }
}

size_t em_sparse_scratch_bytes(size_t units) { return units * BUCKET * sizeof(uint32_t); }

#else
bool em_sparse_usable(void) { return false; }
size_t em_sparse_scratch_bytes(size_t units) { return (void)units, 0; }
void em_sparse_forward(const em_sparse_layer *layer, uint16_t *output) { (void)layer, (void)output; }
void em_sparse_backward(const em_sparse_layer *layer, const em_sparse_gradients *gradients) {
    (void)layer, (void)gradients;
}
#endif
