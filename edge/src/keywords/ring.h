/* The recent rows, which every search shares. Only the columns that someone reads are kept. */
#ifndef EARMARK_RING_H
#define EARMARK_RING_H

#include "base/rows.h"

/* cffi: begin */
typedef struct {
    int32_t capacity; /* rows */
    int32_t columns;  /* of a row; one more, with this index, holds each row's least phone cost */
    int32_t phones, width;
    uint8_t slot[2 * EM_MAX_PHONES + 4]; /* where each column is kept */
} em_ring;
/* cffi: end */

/* A further column that can be kept, of rows with a CTC head: the least cost of any phone's spike. */
static inline int32_t em_least_spike_column(const em_ring *ring) { return ring->columns + 1; }

/* A ring that keeps silence and the least cost. The next two widen it, before any state exists. */
void em_ring_plan(em_ring *ring, const em_rows *rows);
void em_ring_keep_column(em_ring *ring, int32_t column);
void em_ring_keep_rows(em_ring *ring, int32_t count);

size_t em_ring_state_bytes(const em_ring *ring);

/* Fills the ring with silence: the start of a stream counts as a pause. */
void em_ring_init(const em_ring *ring, void *state);

/* Adds a row, and returns its least phone cost. */
uint8_t em_ring_push(const em_ring *ring, void *state, const uint8_t *row);

/* Copies `count` costs of a kept column, newest first, from `back` rows ago. */
void em_ring_column(const em_ring *ring, const void *state, int32_t column, int32_t back, int32_t count,
                    uint8_t *costs);

#endif
