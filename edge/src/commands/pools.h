/* Columns that stand for any of several sounds: an "um", or a vowel of a word that the grammar lacks.
 *
 * Each costs what the cheapest of its members does. Like a pause, it earns no word any credit: its misfit is
 * that member's, but never below 0.
 */
#ifndef EARMARK_POOLS_H
#define EARMARK_POOLS_H

#include "base/rows.h"

/* cffi: begin */
#define EM_POOLS 5

typedef struct {
    int32_t columns;        /* of graph/emission.h, which the pools follow */
    const uint8_t *members; /* [column] a bit for each pool that it is in */
} em_pools;
/* cffi: end */

void em_pools_load(em_pools *pools, em_reader *reader, int32_t columns);

/* Both arrays hold the columns, and get EM_POOLS more items. */
void em_fill_pools(const em_pools *pools, int32_t *costs, int16_t *misfits);

#endif
