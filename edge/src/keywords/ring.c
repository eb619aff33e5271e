#include "keywords/ring.h"

#include <string.h>

enum { NOT_KEPT = 0xFF };

/* Each column is a ring of its own that is written backwards, so that reading it is two copies. */
typedef struct {
    int32_t newest;
    uint8_t costs[];
} ring_state;

void em_ring_plan(em_ring *ring, const em_rows *rows) {
    *ring = (em_ring){.capacity = 1, .columns = rows->columns, .phones = rows->phones};
    memset(ring->slot, NOT_KEPT, sizeof ring->slot);
    em_ring_keep_column(ring, EM_SILENCE);
    em_ring_keep_column(ring, ring->columns);
}

void em_ring_keep_column(em_ring *ring, int32_t column) {
    if (ring->slot[column] == NOT_KEPT) ring->slot[column] = (uint8_t)ring->width++;
}

void em_ring_keep_rows(em_ring *ring, int32_t count) {
    if (count > ring->capacity) ring->capacity = count;
}

size_t em_ring_state_bytes(const em_ring *ring) {
    return sizeof(ring_state) + (size_t)(ring->width * ring->capacity);
}

void em_ring_init(const em_ring *ring, void *state) {
    ring_state *kept = state;
    kept->newest = 0;
    memset(kept->costs, UINT8_MAX, (size_t)(ring->width * ring->capacity));
    for (int32_t column = 0; column <= ring->columns; column++) {
        bool is_zero = column == EM_SILENCE || column == ring->columns || column >= 2 * ring->phones;
        if (is_zero && ring->slot[column] != NOT_KEPT) /* silence, the least cost, CTC's blank, the level */
            memset(kept->costs + ring->slot[column] * ring->capacity, 0, (size_t)ring->capacity);
    }
}

uint8_t em_ring_push(const em_ring *ring, void *state, const uint8_t *row) {
    ring_state *kept = state;
    kept->newest = (kept->newest ? kept->newest : ring->capacity) - 1;
    uint8_t *newest = kept->costs + kept->newest, least = UINT8_MAX;
    for (int32_t phone = 0; phone < ring->phones; phone++) least = row[phone] < least ? row[phone] : least;
    for (int32_t column = 0; column < ring->columns; column++)
        if (ring->slot[column] != NOT_KEPT) newest[ring->slot[column] * ring->capacity] = row[column];
    if (ring->slot[em_least_spike_column(ring)] != NOT_KEPT) {
        uint8_t spike = UINT8_MAX;
        for (int32_t column = ring->phones + 1; column < 2 * ring->phones; column++)
            spike = row[column] < spike ? row[column] : spike;
        newest[ring->slot[em_least_spike_column(ring)] * ring->capacity] = spike;
    }
    return newest[ring->slot[ring->columns] * ring->capacity] = least;
}

void em_ring_column(const em_ring *ring, const void *state, int32_t column, int32_t back, int32_t count,
                    uint8_t *costs) {
    const ring_state *kept = state;
    const uint8_t *own = kept->costs + ring->slot[column] * ring->capacity;
    int32_t from = kept->newest + back;
    if (from >= ring->capacity) from -= ring->capacity;
    int32_t before_wrap = count < ring->capacity - from ? count : ring->capacity - from;
    memcpy(costs, own + from, (size_t)before_wrap);
    memcpy(costs + before_wrap, own, (size_t)(count - before_wrap));
}
