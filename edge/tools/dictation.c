#include "graph/decoder.h"
#include "graph/emission.h"
#include "scorer/scorer.h"
#include "tools.h"

enum { UNHEARD = 10 * EM_NAT };

/* The head of the block. The arrays that it points at follow. */
typedef struct {
    em_dictation given;
    em_scorer scorer;
    em_heads heads;
    em_graph graph;
    void *scorer_state, *scratch;
    em_decoder *decoder;
    em_passed *passed;
    size_t passed_count;
    int64_t samples, rows, first_row; /* the last is where the decoder began */
    int32_t quiet, passage;           /* steps */
    bool ended;
    int32_t costs[2 * EM_MAX_PHONES];
} dictation;

static void restart(dictation *own) {
    em_decoder_init(&own->graph, own->decoder);
    em_decoder_enter(own->decoder, 0, 0);
    own->first_row = own->rows;
    own->quiet = own->passage = 0;
}

earmark_status em_dictation_start(void *block, size_t *bytes, earmark_table model,
                                  const em_dictation *given) {
    dictation plan = {.given = *given}, *own = block;
    em_reader reader = {given->search.data, given->search.size, true};
    if (!em_scorer_load(&plan.scorer, model)) return EARMARK_BAD_MODEL;
    em_heads_load(&plan.heads, &reader);
    if (!em_graph_load(&plan.graph, &reader, 2 * (uint32_t)plan.scorer.rows.phones, given->labels))
        return EARMARK_BAD_GRAMMAR;
    size_t scorer_at = em_align(sizeof plan);
    size_t decoder_at = scorer_at + em_align(em_scorer_state_bytes(&plan.scorer));
    size_t passed_at = decoder_at + em_align(em_decoder_state_bytes(&plan.graph));
    size_t scratch_at = passed_at + em_align((size_t)plan.graph.max_marks * sizeof(em_passed));
    *bytes =
        scratch_at + em_larger(em_scorer_scratch_bytes(&plan.scorer), em_decoder_scratch_bytes(&plan.graph));
    if (!own) return EARMARK_OK;
    *own = plan;
    own->scorer_state = (uint8_t *)block + scorer_at;
    own->decoder = (void *)((uint8_t *)block + decoder_at);
    own->passed = (void *)((uint8_t *)block + passed_at);
    own->scratch = (uint8_t *)block + scratch_at;
    em_scorer_init(&own->scorer, own->scorer_state);
    restart(own);
    return EARMARK_OK;
}

static void step(dictation *own) {
    em_decoder_step(&own->graph, own->decoder, own->scratch, own->costs, NULL, EM_NO_CEILING);
}

/* Traces the best path that is back at the start, or else the best path. True if it holds a word, that is,
 * any label but the one with which a sentence starts. */
static bool trace(dictation *own) {
    enum { SENTENCE_START = 1 };
    const em_decoder *decoder = own->decoder;
    uint16_t index = decoder->count ? decoder->tokens[0].mark : EM_NO_MARK;
    for (int32_t i = decoder->count - 1; i >= 0; i--)
        if (decoder->tokens[i].node == (uint32_t)own->graph.start) index = decoder->tokens[i].mark;
    bool said = false;
    own->passed_count = 0;
    for (const em_mark *mark; (mark = em_decoder_mark(&own->graph, decoder, index)); index = mark->previous) {
        own->passed[own->passed_count++] = (em_passed){own->first_row + mark->step, mark->label};
        said |= mark->label != SENTENCE_START;
    }
    return said;
}

/* True if the row closes a passage. */
static bool hear(dictation *own, const uint8_t *row) {
    em_emissions(&own->heads, &own->scorer.rows, row, own->costs);
    step(own);
    own->rows++;
    bool silent = own->graph.nodes[own->decoder->tokens[0].node].column == EM_SILENCE;
    own->quiet = silent ? own->quiet + (own->quiet < INT32_MAX) : 0;
    own->passage += own->passage < INT32_MAX;
    if (own->quiet < own->given.closing_pause && !(silent && own->passage > own->given.long_passage))
        return false;
    own->passage = 0;
    bool said = trace(own);
    if (said || !own->decoder->count) restart(own);
    return said;
}

bool em_dictate(void *block, const int16_t *samples, size_t count, size_t *used) {
    dictation *own = block;
    size_t before = *used;
    const uint8_t *row;
    do row = em_scorer_feed(&own->scorer, own->scorer_state, own->scratch, samples, count, used);
    while (row && !hear(own, row));
    own->samples += (int64_t)(*used - before);
    return row != NULL;
}

bool em_dictation_flush(void *block) {
    dictation *own = block;
    while (own->rows * own->scorer.rows.step_frames * EM_HOP < own->samples)
        if (hear(own, em_scorer_pad(&own->scorer, own->scorer_state, own->scratch))) return true;
    if (own->ended) return false;
    own->ended = true;
    for (int32_t column = 0; column < 2 * own->scorer.rows.phones; column++)
        own->costs[column] = column == EM_SILENCE ? 0 : UNHEARD;
    step(own); /* of silence, for the last word to end in */
    return trace(own);
}

const em_passed *em_passage(const void *block, size_t *count) {
    const dictation *own = block;
    *count = own->passed_count;
    return own->passed;
}
