#include "cascade/cascade.h"

#include <string.h>

#include "base/softmax.h"
#include "keywords/3_evidence.h"

enum { AWAKE_MS = 450 }; /* after it was last roused: the scout may be content before the keyword ends */

/* The large network's state follows this, then the scout's search, and then the ring. */
typedef struct {
    int64_t taken, given; /* steps: into the ring, and out of it */
    int64_t from, until;  /* the steps for which the large network is wanted */
    int32_t newest;       /* in the ring */
    int32_t cold;         /* its outputs still to come that describe the time before it woke */
    bool running;         /* whether it heard the last step that was given */
    uint8_t row[EM_MAX_ROW];
} cascade_head;

earmark_table em_scout_table(earmark_table table) {
    if (!table.size) return table;
    em_reader section = em_section(table, "SCOU");
    return (earmark_table){section.at, section.left};
}

earmark_status em_cascade_load(em_cascade *cascade, const em_scorer *large, const em_search *main_search,
                               const earmark_config *config) {
    const em_search *scout = &cascade->scout;
    earmark_table small = em_scout_table(config->model);
    if (large->is_classic || !em_table_valid(small)) return EARMARK_BAD_MODEL;
    earmark_status status = em_search_load(&cascade->scout, small, em_scout_table(config->keywords));
    if (status != EARMARK_OK) return status;
    if (memcmp(&scout->judge.rows, &large->rows, sizeof large->rows)) return EARMARK_BAD_MODEL;
    if (scout->keywords.keyword_count != main_search->keywords.keyword_count) return EARMARK_BAD_KEYWORDS;
    cascade->large = large->as.standard.network;
    /* Half the span is a keyword at an easy pace. A slower one loses some of the pause before it. */
    cascade->capacity = scout->keywords.span / 2 + em_evidence_lead(&large->rows) + 1;
    return EARMARK_OK;
}

bool em_cascade_takes(const em_cascade *cascade, const em_scorer *small) {
    return !small->is_classic && small->as.standard.network.stem.columns == cascade->large.stem.columns;
}

static size_t network_at(void) { return em_align(sizeof(cascade_head)); }

static size_t scout_at(const em_cascade *cascade) {
    return network_at() + em_align(em_network_state_bytes(&cascade->large));
}

static size_t ring_at(const em_cascade *cascade) {
    return scout_at(cascade) + em_align(em_search_state_bytes(&cascade->scout));
}

/* A place in the ring holds a step's level, and then its features. */
static size_t place_bytes(const em_cascade *cascade) {
    return sizeof(int32_t) + (size_t)cascade->large.stem.columns;
}

static uint8_t *place(const em_cascade *cascade, cascade_head *head, int32_t back) {
    int32_t at = head->newest - back + (back > head->newest ? cascade->capacity : 0);
    return (uint8_t *)head + ring_at(cascade) + (size_t)at * place_bytes(cascade);
}

size_t em_cascade_state_bytes(const em_cascade *cascade) {
    return ring_at(cascade) + (size_t)cascade->capacity * place_bytes(cascade);
}

size_t em_cascade_scratch_bytes(const em_cascade *cascade) {
    return em_larger(em_network_scratch_bytes(&cascade->large), em_search_scratch_bytes(&cascade->scout));
}

void em_cascade_init(const em_cascade *cascade, void *state) {
    memset(state, 0, sizeof(cascade_head));
    em_search_init(&cascade->scout, (uint8_t *)state + scout_at(cascade));
}

int64_t em_cascade_now(const em_cascade *cascade, const void *state) {
    return em_search_now((const uint8_t *)state + scout_at(cascade));
}

void em_cascade_rouse(const em_cascade *cascade, void *state, int32_t rows_back) {
    cascade_head *head = state;
    const em_rows *rows = &cascade->scout.judge.rows;
    head->from = em_cascade_now(cascade, state) - rows_back - em_evidence_lead(rows);
    head->until = head->taken + em_steps(rows, AWAKE_MS);
}

void em_cascade_stay(void *state) {
    cascade_head *head = state;
    if (head->until < head->taken) head->until = head->taken;
}

void em_cascade_step(const em_cascade *cascade, void *state, void *scratch, const int8_t *features,
                     int32_t level, const uint8_t *row, const uint8_t *live) {
    cascade_head *head = state;
    const em_search *scout = &cascade->scout;
    head->newest = head->newest + 1 < cascade->capacity ? head->newest + 1 : 0;
    uint8_t *newest = place(cascade, head, 0);
    memcpy(newest, &level, sizeof level);
    memcpy(newest + sizeof level, features, (size_t)cascade->large.stem.columns);
    if (head->taken++ < scout->judge.rows.delay) return;

    void *search = (uint8_t *)state + scout_at(cascade);
    uint32_t *proposals = scratch, count = em_search_step(scout, search, proposals, row);
    for (uint32_t i = 0; i < count; i++) {
        const em_pronunciation *proposed = &scout->keywords.pronunciations[proposals[i]];
        if (!live[proposed->keyword]) continue;
        int32_t evidence[EM_FEATURE_COUNT];
        em_candidate found = em_search_rescore(scout, search, proposals, proposals[i],
                                               em_raw_for(proposed, proposed->threshold_q10), evidence);
        if (found.score_q10 < proposed->threshold_q10) continue;
        em_cascade_rouse(cascade, state, (int32_t)(found.end - found.start));
        return;
    }
}

/* Runs the large network on a step. True if that gave a row. */
static bool score(const em_cascade *cascade, cascade_head *head, void *scratch, const int8_t *features) {
    const em_rows *rows = &cascade->scout.judge.rows;
    void *network = (uint8_t *)head + network_at();
    if (!head->running) {
        em_network_init(&cascade->large, network);
        head->cold = rows->delay;
    }
    const int32_t *logits_q8 = em_network_step(&cascade->large, network, scratch, features);
    if (head->cold) {
        head->cold--;
        return false;
    }
    em_softmax_row(logits_q8, rows->phones, em_cost_columns(rows), head->row);
    return true;
}

bool em_cascade_next(const em_cascade *cascade, void *state, void *scratch, em_due *due) {
    cascade_head *head = state;
    const em_rows *rows = &cascade->scout.judge.rows;
    bool awake = head->taken <= head->until;
    do {
        int32_t waiting = (int32_t)(head->taken - head->given);
        if (waiting < (awake ? 1 : cascade->capacity)) return false;
        const uint8_t *oldest = place(cascade, head, waiting - 1);
        bool wanted = awake && head->given >= head->from;
        memcpy(&due->level, oldest, sizeof due->level);
        due->scored = wanted && score(cascade, head, scratch, (const int8_t *)oldest + sizeof due->level);
        head->running = wanted;
    } while (head->given++ < rows->delay);
    due->row = head->row;
    if (!due->scored) em_row_silence(rows, head->row);
    em_row_set_level(rows, head->row, due->level);
    return true;
}
