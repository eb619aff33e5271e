/* The keyword search's second stage: the exact segmental search, over the ring. */
#ifndef EARMARK_SEGMENT_H
#define EARMARK_SEGMENT_H

#include "kernels/operands.h"
#include "keywords/4_decide.h"
#include "keywords/durations.h"
#include "keywords/ring.h"
#include "keywords/trie.h"

/* cffi: begin */
/* What the second stage reads. */
typedef struct {
    em_rows rows;
    em_ring ring;
    em_durations durations;
    em_hyperplane plane;
    em_kernel_set kernels;
} em_judge;

/* Phones and gaps laid on steps. The last one ends with the newest row. Only a gap can be empty. */
typedef struct {
    int32_t count, spoken; /* with the gaps, and without */
    int32_t steps;
    uint8_t phones[EM_MAX_LENGTH], lengths[EM_MAX_LENGTH];
} em_segments;
/* cffi: end */

size_t em_segment_scratch_bytes(int32_t phones, int32_t window);

/* Given the phones, finds the `lengths`, `steps` in all, that maximise the hyperplane's first four
 * terms. The start is free within the last `window` rows; spoken <= window <= capacity. */
void em_segment(const em_judge *judge, const void *ring, void *scratch, int32_t window,
                em_segments *segments);

#endif
