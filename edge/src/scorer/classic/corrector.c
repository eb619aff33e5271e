#include "scorer/classic/corrector.h"

#include "base/fixed.h"
#include "base/rows.h"
#include "graph/emission.h"

enum { ONE_Q16 = 65536, HALVINGS_PER_COST_Q16 = 5909 /* 1 / (EM_NAT ln 2) */, MAX_LAG = 64 };

bool em_corrector_load(em_corrector *corrector, earmark_table model, int32_t features, int32_t phones) {
    em_reader reader = em_section(model, "CORR");
    corrector->phones = phones;
    corrector->lag = em_take_int(&reader, 0, MAX_LAG);
    corrector->lower_q16 = em_take_int(&reader, 0, ONE_Q16);
    corrector->lift_q16 = em_take_int(&reader, 0, ONE_Q16);
    corrector->least_q16 = em_take_int(&reader, 1, ONE_Q16);
    return em_gaussians_load(&corrector->gaussians, model, features) &&
           em_graph_load(&corrector->loop, &reader, (uint32_t)corrector->gaussians.states,
                         (uint32_t)phones + 1) &&
           em_finished(&reader) && corrector->loop.horizon > corrector->lag;
}

size_t em_corrector_state_bytes(const em_corrector *corrector) {
    return em_decoder_state_bytes(&corrector->loop);
}

static size_t costs_bytes(const em_corrector *corrector) {
    return em_align((size_t)corrector->gaussians.states * sizeof(int32_t));
}

size_t em_corrector_scratch_bytes(const em_corrector *corrector) {
    return costs_bytes(corrector) + em_larger(em_gaussians_scratch_bytes(&corrector->gaussians),
                                              em_decoder_scratch_bytes(&corrector->loop));
}

void em_corrector_init(const em_corrector *corrector, em_decoder *state) {
    em_decoder_init(&corrector->loop, state);
}

int32_t em_corrector_step(const em_corrector *corrector, em_decoder *state, void *scratch,
                          const int8_t *features) {
    void *rest = (uint8_t *)scratch + costs_bytes(corrector);
    em_gaussians_costs(&corrector->gaussians, rest, features, scratch);
    if (!state->count) em_decoder_enter(state, 0, EM_SILENCE + 1);
    em_decoder_step(&corrector->loop, state, rest, scratch, NULL, EM_NO_CEILING);
    int32_t label = em_decoder_label(&corrector->loop, state, (uint32_t)corrector->lag);
    return label ? label - 1 : EM_SILENCE;
}

/* The cost of a confidence that is moved by some amount, and kept within least..1. */
static uint8_t moved(uint8_t cost, int32_t amount_q16, int32_t least_q16) {
    int32_t confidence_q16 = em_exp2_negative_q16(cost * HALVINGS_PER_COST_Q16) + amount_q16;
    int32_t halvings_q16 = 16 * ONE_Q16 - em_log2_q16((uint64_t)em_clamp(confidence_q16, least_q16, ONE_Q16));
    return (uint8_t)((halvings_q16 + HALVINGS_PER_COST_Q16 / 2) / HALVINGS_PER_COST_Q16);
}

void em_correct(const em_corrector *corrector, int32_t heard, uint8_t *row) {
    int32_t best = heard;
    for (int32_t p = 0; p < corrector->phones; p++) best = row[p] < row[best] ? p : best;
    if (best == heard) return;
    row[best] = moved(row[best], -corrector->lower_q16, corrector->least_q16);
    row[heard] = moved(row[heard], corrector->lift_q16, 1);
}
