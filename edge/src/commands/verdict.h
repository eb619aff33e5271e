/* The tests that a sentence must pass, every one, to be a command.
 *
 * The misfit of a stretch is the sum of its steps': see misfit.h.
 *
 *   fit of a word = allowance(the sentence's words) - its misfit - its neighbour's share
 *   before        = 3 slope * (allowance - the sound in the pause there)
 *   after         = 3 (allowance - the misfit of silence there)
 *   lead          = how much dearer the best sentence of another meaning is - least_lead
 *   whole         = slope * (the filler's cost - the sentence's cost - least_gain(its phones))
 *
 * A word's misfit includes the pause before it, and is eased by so much for each of its phones. A further
 * word that was said is split between two of the sentence's, so a word also bears its worse neighbour's
 * misfit, up to its own.
 *
 * Each is a score in nats of odds, and the lowest is the sentence's.
 */
#ifndef EARMARK_VERDICT_H
#define EARMARK_VERDICT_H

#include "graph/decoder.h"

/* cffi: begin */
#define EM_NEGATION 1 /* the label that follows "don't" */
#define EM_DECOY 2    /* the label of a sentence that is listened for only to be refused */

typedef struct {
    int32_t slope_q8;
    int32_t ease, before, after, least_lead; /* costs */
    int32_t threshold;                       /* of the score */
    const int16_t *least_gains;              /* [a sentence's phones, up to 255] */
    const int16_t *allowances;               /* [a sentence's words, up to 255] scores */
    const uint8_t *lengths;                  /* [label] its phones; 0 if it is no word */
} em_tests;

typedef struct {
    int32_t score;
    int32_t weakest_word;
    uint32_t start_ago, end_ago; /* steps */
} em_verdict;
/* cffi: end */

void em_tests_load(em_tests *tests, em_reader *reader, uint32_t labels);

/* Tests the best path, whose first label is 1 + the sound in the pause before it. Its totals are net of
 * the filler's. False if it has no words, or too many labels. */
bool em_test_sentence(const em_tests *tests, const em_graph *graph, const em_decoder *decoder,
                      earmark_sentence *sentence, em_verdict *verdict);

#endif
