/* How much a step tells against a path that is in each column: the log of the odds that its word is wrong.
 *
 * The search's costs are a poor guide to that. A scorer that hears "t" for "ch", or loses a last "k" in
 * noise, has merely misheard, while a clear vowel where the path has none is another word. So a small
 * network, fitted on sentences and on their misreadings, weighs each step:
 *
 *   misfit(c) = rest + out . max(0, own[c] + heard[the cheapest column] + cost(c) by_cost + doubt by_doubt)
 *
 * A cost is above the cheapest column's, and the doubt is that column's own. Holds and spikes each have
 * their `by_cost` and `by_doubt`. A phone that is well heard has a misfit below 0. Silence never does, or a
 * long pause would excuse the word after it, and its misfit is at most its cost.
 */
#ifndef EARMARK_MISFIT_H
#define EARMARK_MISFIT_H

#include "base/rows.h"

/* cffi: begin */
#define EM_MISFIT_UNITS 8
#define EM_MISFIT_NAT 256 /* also 1 in the weights */

typedef struct {
    int32_t phones;
    int32_t rest;
    const int16_t *out;                /* [unit] */
    const int16_t *by_cost, *by_doubt; /* [hold or spike][unit] */
    const int16_t *own, *heard;        /* [column][unit] */
} em_misfits;

void em_misfits_load(em_misfits *weights, em_reader *reader, int32_t phones);

/* Fills 2 * phones misfits from as many costs. The costs and the doubt are below 2^14. */
void em_weigh_misfits(const em_misfits *weights, const int32_t *costs, int32_t cheapest, int32_t doubt,
                      int16_t *misfits);
/* cffi: end */

#endif
