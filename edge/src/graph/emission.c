#include "graph/emission.h"

enum { MAX_WEIGHT_Q8 = 8 << 8 };

void em_heads_load(em_heads *heads, em_reader *reader) {
    heads->frame_weight_q8 = em_take_int(reader, 0, MAX_WEIGHT_Q8);
    heads->frame_cap = em_take_int(reader, 0, UINT8_MAX);
    heads->ctc_weight_q8 = em_take_int(reader, 0, MAX_WEIGHT_Q8);
    heads->ctc_cap = em_take_int(reader, 0, UINT8_MAX);
}

static int32_t weighed(int32_t cost, int32_t cap, int32_t weight_q8) {
    return ((cost < cap ? cost : cap) * weight_q8 + 128) >> 8;
}

void em_emissions(const em_heads *heads, const em_rows *rows, const uint8_t *row, int32_t *costs) {
    int32_t phones = rows->phones, *spikes = costs + phones;
    for (int32_t p = 0; p < phones; p++)
        costs[p] = spikes[p] = weighed(row[p], heads->frame_cap, heads->frame_weight_q8);
    if (!em_rows_have_ctc(rows)) return;
    int32_t blank = weighed(row[2 * phones], heads->ctc_cap, heads->ctc_weight_q8);
    for (int32_t p = 0; p < phones; p++) {
        costs[p] += blank;
        spikes[p] += weighed(row[phones + p], heads->ctc_cap, heads->ctc_weight_q8);
    }
}
