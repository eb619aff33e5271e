/* What a step costs in each state of a phone, from both heads of the scorer.
 *
 * A phone is a spike of the CTC head, with optional holds before and after it:
 *
 *   hold(p)  = frame_weight * min(frame(p), frame_cap) + ctc_weight * min(blank, ctc_cap)
 *   spike(p) = frame_weight * min(frame(p), frame_cap) + ctc_weight * min(ctc(p), ctc_cap)
 *
 * Column p is hold(p), and column phones + p is spike(p). Without a CTC head the two are equal.
 */
#ifndef EARMARK_EMISSION_H
#define EARMARK_EMISSION_H

#include "base/rows.h"

/* cffi: begin */
typedef struct {
    int32_t frame_weight_q8, frame_cap, ctc_weight_q8, ctc_cap;
} em_heads;

void em_heads_load(em_heads *heads, em_reader *reader);

/* Fills 2 * phones costs, each below 2^12. */
void em_emissions(const em_heads *heads, const em_rows *rows, const uint8_t *row, int32_t *costs);
/* cffi: end */

#endif
