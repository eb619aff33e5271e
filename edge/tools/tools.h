/* What Python needs of the runtime besides earmark.h. Firmware has no use for it.
 *
 * Each `_start` sets up a block that is aligned to 8 bytes, zeroed, and never moved. Called with no
 * block, it only gives the size. The model is one that em_describe has accepted.
 */
#ifndef EARMARK_TOOLS_H
#define EARMARK_TOOLS_H

#include "earmark.h"

/* cffi: begin */
typedef struct {
    int32_t step_frames, delay, phones, columns;
    uint32_t checksum;
} em_description;

/* False if the table is not a model. Its framing and checksum must have been checked already. */
bool em_describe(earmark_table model, em_description *description);

/* The scorer alone. It writes `row_count` rows, from the samples and then from the last one, held. */
earmark_status em_scoring_start(void *block, size_t *bytes, earmark_table model);
void em_score(void *block, const int16_t *samples, size_t count, uint8_t *rows, size_t row_count);

/* A spotter that is given stored rows in place of samples. It is used as earmark_process is. */
size_t em_process_rows(earmark *spotter, const uint8_t *rows, size_t count);

/* The keyword search with no trigger. A peak is a candidate that no overlapping one of the same
 * pronunciation beats. */
typedef struct {
    int32_t start, end; /* rows */
    int32_t pronunciation, cost, raw_q10;
    int32_t features_q10[16]; /* the first EM_FEATURE_COUNT */
} em_peak;

typedef struct {
    const uint8_t *rows;       /* those not yet heard, */
    size_t row_count;          /* and their number */
    const int32_t *floors_q10; /* [pronunciation]: the least raw score that is wanted */
    em_peak *held;             /* [pronunciation], zero at first: its latest peak, not yet written */
    bool every;                /* every candidate counts as a peak */
    bool prune;                /* only what the first stage proposes is a candidate */
} em_peak_search;

earmark_status em_peaks_start(void *block, size_t *bytes, earmark_table model, earmark_table keywords);

/* Hears rows until they run out or `peaks` could overflow `room`. Returns the number written. */
size_t em_peaks(void *block, em_peak_search *run, em_peak *peaks, size_t room);

/* The word test alone, in a block from em_peaks_start. It hears the rows afresh, and writes the lead of each
 * rival of a pronunciation that began `steps` before their end. */
void em_rival_leads(void *block, const uint8_t *rows, size_t count, uint32_t pronunciation, int32_t steps,
                    int32_t *leads);

/* The graph decoder, a passage at a time. The graph starts in silence, and `search` holds the heads'
 * weights and then the graph. */
typedef struct {
    earmark_table search;
    uint32_t labels;
    int32_t closing_pause; /* steps of silence that close a passage */
    int32_t long_passage;  /* steps after which any silence does */
} em_dictation;

typedef struct {
    int64_t row; /* rows heard before the label's arc */
    uint16_t label;
} em_passed;

earmark_status em_dictation_start(void *block, size_t *bytes, earmark_table model, const em_dictation *given);

/* Takes samples, and adds their number to `used`. True if it stopped because a passage has closed. */
bool em_dictate(void *block, const int16_t *samples, size_t count, size_t *used);

/* Ends the stream: call it until it returns false. Each call that returns true closes a passage. */
bool em_dictation_flush(void *block);

/* The labels of the passage that has just closed, last first. */
const em_passed *em_passage(const void *block, size_t *count);

/* Training: a block's two layers, where em_sparse_usable. Rows are EM_SPARSE_WIDTH values of bfloat16. */
#define EM_SPARSE_WIDTH 128
#define EM_SPARSE_UNITS 64

typedef struct {
    size_t steps, units;               /* units: a multiple of EM_SPARSE_UNITS, up to 1,024 */
    const uint16_t *input, *up, *down; /* a row for each step; for each unit; for each unit */
    const float *bias;
    uint32_t *firings, *starts; /* from forward to backward: room for steps * units, and for steps + 1 */
    void *scratch;
} em_sparse_layer;

/* Each unit that fires at a level h adds penalty * log(1 + h / knee) to the loss. */
typedef struct {
    const uint16_t *output;
    float penalty, knee;
    uint16_t *input;         /* written */
    float *up, *down, *bias; /* added to */
} em_sparse_gradients;

bool em_sparse_usable(void);
size_t em_sparse_scratch_bytes(size_t units);
void em_sparse_forward(const em_sparse_layer *layer, uint16_t *output); /* adds to it */
void em_sparse_backward(const em_sparse_layer *layer, const em_sparse_gradients *gradients);
/* cffi: end */

#endif
