#include "scorer/network/standard.h"

#include <string.h>

#include "base/fixed.h"
#include "base/softmax.h"

enum { Q16_PER_LEVEL = 85 /* 2^16 / (EM_DB * 10 log10(2)) */ };

/* The network's state follows this. */
typedef struct {
    int32_t level_q16;
    int32_t loudest_q16, step_loudest_q16; /* band, of the step under way and of the last */
    int8_t stacked[];                      /* the features of one step's frames, oldest first */
} front_state;

bool em_standard_load(em_standard *scorer, earmark_table model, const em_rows *rows) {
    scorer->phones = rows->phones;
    scorer->columns = em_cost_columns(rows);
    return em_network_load(&scorer->network, model) && em_spectrum_load(&scorer->spectrum, model) &&
           em_logmel_load(&scorer->logmel, model) && scorer->network.head.rows >= scorer->columns &&
           scorer->network.stem.columns == rows->step_frames * scorer->spectrum.bands;
}

static size_t front_bytes(const em_standard *scorer) {
    return em_align(sizeof(front_state) + (size_t)scorer->network.stem.columns);
}

size_t em_standard_state_bytes(const em_standard *scorer) {
    return front_bytes(scorer) + em_network_state_bytes(&scorer->network);
}

size_t em_standard_scratch_bytes(const em_standard *scorer) {
    return em_larger(EM_SPECTRUM_SCRATCH_BYTES, em_network_scratch_bytes(&scorer->network));
}

void em_standard_init(const em_standard *scorer, void *state) {
    front_state *front = state;
    memset(front, 0, front_bytes(scorer));
    front->level_q16 = front->loudest_q16 = front->step_loudest_q16 = scorer->logmel.floor_q16;
    em_network_init(&scorer->network, (uint8_t *)state + front_bytes(scorer));
}

void em_standard_step(const em_standard *scorer, void *state, void *scratch, const int16_t *frame,
                      uint8_t *row) {
    front_state *front = state;
    int32_t bands = scorer->spectrum.bands, older = scorer->network.stem.columns - bands;
    int32_t *bands_q16 = (int32_t *)scratch + EM_PLANE;
    int32_t exponent = em_spectrum_power(&scorer->spectrum, frame, scratch);
    em_spectrum_log_mel(&scorer->spectrum, scratch, exponent, bands_q16);
    memmove(front->stacked, front->stacked + bands, (size_t)older);
    em_logmel_step(&scorer->logmel, &front->level_q16, bands_q16, bands, front->stacked + older);
    for (int32_t band = 0; band < bands; band++)
        front->loudest_q16 = bands_q16[band] > front->loudest_q16 ? bands_q16[band] : front->loudest_q16;
    if (!row) return;
    front->step_loudest_q16 = front->loudest_q16;
    front->loudest_q16 = scorer->logmel.floor_q16;

    void *history = (uint8_t *)state + front_bytes(scorer);
    const int32_t *logits_q8 = em_network_step(&scorer->network, history, scratch, front->stacked);
    em_softmax_row(logits_q8, scorer->phones, scorer->columns, row);
}

const int8_t *em_standard_features(const void *state) { return ((const front_state *)state)->stacked; }

int32_t em_standard_level(const void *state) {
    return ((const front_state *)state)->step_loudest_q16 / Q16_PER_LEVEL;
}

void em_standard_hold(void *state, int32_t level) {
    front_state *front = state;
    front->level_q16 = em_clamp(front->level_q16, level * Q16_PER_LEVEL, INT32_MAX);
}
