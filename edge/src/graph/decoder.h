/* The graph decoder: Viterbi search by token passing, under a beam and a cap on the tokens.
 *
 *   cost_t(n) = emission_t(column(n)) + min over m and paths m -> n through junctions alone of
 *               cost_t-1(m) + the arcs' costs
 *
 * It serves the triphone loop, grammars and n-grams. Its memory depends on the caps in the graph's
 * table, not on the graph's size. Costs are kept relative to the best token, so it can run for ever.
 *
 * A path also keeps what is needed to judge it: the sum of its columns' misfits, and, if the graph's labels
 * have senses, its lead over the best path of another meaning and sound that it has met at a node and beaten.
 */
#ifndef EARMARK_DECODER_H
#define EARMARK_DECODER_H

#include "graph/graph.h"

/* cffi: begin */
#define EM_NO_CEILING 0x10000000
#define EM_NO_MARK 0xFFFF
#define EM_NO_RIVAL 255 /* the highest lead */
#define EM_MISFIT_MASK 0xFFFFFF

/* The best path into an emitting node. */
typedef struct {
    uint32_t node;        /* a place: see graph.h */
    int32_t cost;         /* above the best token's */
    uint16_t mark;        /* the last labelled arc of the path, or EM_NO_MARK */
    uint16_t label;       /* within a step only: a label that has no mark yet */
    unsigned misfit : 24; /* summed modulo 2^24 */
    unsigned lead : 8;
} em_token;

/* A labelled arc that some path took. */
typedef struct {
    uint32_t step;  /* steps taken before the arc, modulo 2^32 */
    uint32_t total; /* the path's whole cost at the arc's target, modulo 2^32 */
    uint16_t label;
    uint16_t previous; /* or EM_NO_MARK */
    unsigned misfit : 24;
    unsigned lead : 8;
    em_sense sense; /* of the path so far, less its first label */
} em_mark;

/* The head of the state. The tokens follow it, and then the marks. */
typedef struct {
    uint32_t step;  /* steps taken, modulo 2^32 */
    uint32_t total; /* the best token's whole cost, modulo 2^32 */
    int32_t count;  /* live tokens; the first is the best */
    int32_t entry_cost;
    uint16_t entry_label;
    uint16_t free_mark;
    em_token tokens[];
} em_decoder;

size_t em_decoder_state_bytes(const em_graph *graph);
size_t em_decoder_scratch_bytes(const em_graph *graph);

/* Leaves no token: call em_decoder_enter to begin. */
void em_decoder_init(const em_graph *graph, em_decoder *decoder);

/* Has the next step also begin a path at the graph's start, with this cost above the best token's
 * (within +-2^24), and with this label, if it is not 0. */
void em_decoder_enter(em_decoder *decoder, int32_t cost, uint16_t label);

/* Takes one step, at which each column costs from 0 to 65535. Paths that end it more than `ceiling` above the
 * previous best are dropped, as is one that needs a mark when all are in use. So `count` may fall to 0: then
 * enter again. `misfits` has one for each column, or is NULL: they are summed, and steer nothing. */
void em_decoder_step(const em_graph *graph, em_decoder *decoder, void *scratch, const int32_t *emissions,
                     const int16_t *misfits, int32_t ceiling);

/* A token's or mark's mark, for tracing a path back; NULL for EM_NO_MARK. */
const em_mark *em_decoder_mark(const em_graph *graph, const em_decoder *decoder, uint16_t mark);

/* The label last passed by the best path as it stood `lag` steps ago (0 is now); 0 if there is none.
 * The graph's horizon must exceed `lag`. */
uint16_t em_decoder_label(const em_graph *graph, const em_decoder *decoder, uint32_t lag);
/* cffi: end */

/* The misfit of a path between two of its sums. */
static inline int32_t em_misfit_between(uint32_t earlier, uint32_t later) {
    return (int32_t)((later - earlier + (1u << 23)) & EM_MISFIT_MASK) - (1 << 23);
}

/* a - b, for totals that are kept modulo 2^32 and lie close together. */
static inline int32_t em_difference(uint32_t a, uint32_t b) {
    return (int32_t)((a - b + (1u << 29)) & ((1u << 30) - 1)) - (1 << 29);
}

#endif
