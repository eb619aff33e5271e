/* Measures the features that 4_decide.h lists, on one segmentation. */
#ifndef EARMARK_EVIDENCE_H
#define EARMARK_EVIDENCE_H

#include "keywords/2_segment.h"

/* The rows before a keyword's start that the features read. */
int32_t em_evidence_lead(const em_rows *rows);

size_t em_evidence_scratch_bytes(int32_t ring_capacity);

/* The highest level of `count` steps from `back` rows ago, as far as the ring holds them. The rows must have
 * levels, and the scratch room for a column. */
int32_t em_loudest(const em_judge *judge, const void *ring, uint8_t *scratch, int32_t back, int32_t count);

/* Every feature lies within 32 of 0. The ring must hold the segments' steps and the lead. */
void em_evidence(const em_judge *judge, const void *ring, void *scratch, const em_segments *segments,
                 int32_t *features_q10);

#endif
