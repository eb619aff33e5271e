/* The word test (section RIVL of the keywords): a phrase must beat each of its rivals.
 *
 * A phrase's score is a mean, in which one wrong or missing word is drowned. A rival is the phrase with
 * one stretch replaced: a word by any sounds, by nothing or by its opposite, or a negation put before it.
 *
 *   lead(rival) = the cost of the phrase's best path - the cost of the rival's
 *   doubt       = the greatest lead(rival) - margin(rival); above 0, the phrase was not said
 *
 * Both paths cover the same rows, and a filler takes those before and after them. A phone is one or more
 * spikes of the CTC head, with blanks on either side. Where the frame head has weight, it counts too.
 */
#ifndef EARMARK_VERIFY_H
#define EARMARK_VERIFY_H

#include "keywords/2_segment.h"

/* cffi: begin */
#define EM_RULES 5
#define EM_MAX_LEAD 100   /* steps */
#define EM_MAX_RIVALS 255 /* of one pronunciation */
#define EM_FILLER 255     /* in place of a phone: any sounds, or none */

/* How the rows are weighed for one kind of rival. */
typedef struct {
    int32_t lead;            /* steps before the phrase's start */
    int32_t frame_weight_q4; /* the CTC head's is 1 */
    int32_t phone_cost;      /* what the filler pays for a spike, */
    int32_t step_cost;       /* for a step that is not silent, */
    int32_t onset_cost; /* and once, if there is any speech before the phrase */
} em_rule;

typedef struct {
    uint32_t phones_at; /* in the pool */
    int32_t margin;
    uint8_t first, replaced; /* which of the pronunciation's phones and gaps give way */
    uint8_t length, rule;
} em_rival;

typedef struct {
    const em_rule *rules;   /* [EM_RULES] */
    const uint32_t *firsts; /* [pronunciation + 1]: where its rivals begin; NULL if none has any */
    const em_rival *rivals;
    const uint8_t *pool;
} em_rivals;
/* cffi: end */

/* Validates the section, if there is one, and widens the ring to what the test reads. */
bool em_rivals_load(em_rivals *rivals, em_judge *judge, earmark_table table, const em_keywords *keywords);

size_t em_verify_scratch_bytes(const em_rivals *rivals, int32_t ring_capacity);

/* The doubt in a pronunciation that began `steps` ago, as a cost. Unless `leads` is NULL, it takes each
 * rival's lead. */
int32_t em_verify(const em_judge *judge, const em_keywords *keywords, const em_rivals *rivals,
                  const void *ring, void *scratch, uint32_t pronunciation, int32_t steps, int32_t *leads);

#endif
