/* The decision (section HYPR): a weight for each feature, in one plane for each way of listening. */
#ifndef EARMARK_DECIDE_H
#define EARMARK_DECIDE_H

#include "base/tables.h"

/* cffi: begin */
#define EM_WEIGHT_ONE 4096

/* All in Q10, with logarithms in nats. To add one, name it last here and in earmark.runtime.constants,
 * and measure it in 3_evidence.c. The first four add up phone by phone, and steer the segmental search. */
typedef enum {
    EM_PRESENCE,      /* the paper's PCF: the mean over phones of their mean confidence */
    EM_LOG_PRESENCE,  /* the same over log confidences */
    EM_DURATION,      /* the paper's DCF: the mean over phones of their length's probability */
    EM_LOG_DURATION,  /* the same over log probabilities */
    EM_WEAKEST_PHONE, /* the least of the phones' mean log confidences */
    EM_DOUBT,         /* the mean over frames of the best phone's cost */
    EM_STEADINESS,    /* minus the mean absolute deviation of ln(length / typical length) */
    EM_RATE,          /* the mean of that logarithm: above 0 is slow */
    EM_PAUSE,         /* silence's mean confidence over the 600 ms before */
    EM_SEQUENCE,      /* the log probability of the phones by CTC, over their number */
    EM_CROWDING,      /* the spikes of any phone that CTC hears beyond one a phone, over the phones */
    EM_SILENT,        /* silence's mean confidence within the keyword */
    EM_PROMINENCE,    /* the same as EM_PAUSE, but sound that is much fainter than the keyword counts too */
    EM_FEATURE_COUNT
} em_feature;

typedef struct {
    const int32_t *weights_q12; /* [feature] */
    int32_t count;              /* a table may leave out the last features, which then weigh nothing */
    int32_t steering_q12[4];    /* the first four, scaled so that the largest is 1 */
    int32_t per_nat_q12;        /* what the raw score loses when every phone is heard one nat worse */
} em_hyperplane;
/* cffi: end */

bool em_hyperplane_load(em_hyperplane *plane, earmark_table model, bool anywhere);

/* raw = weights . features, in Q10 */
int32_t em_hyperplane_raw(const em_hyperplane *plane, const int32_t *features);

#endif
