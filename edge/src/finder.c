#include "finder.h"

#include "evidence.h"
#include "search.h"

enum { MAX_SCORE = 1 << 30, POORLY_HEARD = 3 * EM_NAT / 2 };

/* In nats a phone. A candidate that falls short by less than NEAR is searched for over the whole span.
 * One beyond FAR lowers its bar by a quarter of the excess, and the bar then rises by 1/64 each frame. */
enum { NEAR_Q10 = 150, FAR_Q10 = 350, LOWERING = 4, RISING = 64 };

typedef struct {
    int64_t now;
    em_path tokens[]; /* then a bar for each pronunciation, and then the ring */
} finder_state;

/* What a proposal's cost had to get under, as of a row. It rises with each row after that. */
typedef struct {
    int16_t cost;
    uint16_t row; /* modulo 2^16 */
} bar;

/* A bar this many rows old has risen past any cost. */
enum { SPENT = 1 << 15 };

earmark_status em_finder_load(em_finder *finder, earmark_table model, earmark_table keywords) {
    em_judge *judge = &finder->judge;
    *finder = (em_finder){0};
    if (!em_rows_load(&judge->rows, model)) return EARMARK_BAD_MODEL;
    em_ring_plan(&judge->ring, &judge->rows);
    if (!keywords.size) return EARMARK_OK;
    if (!em_keywords_load(&finder->keywords, keywords, model, &judge->rows)) return EARMARK_BAD_KEYWORDS;
    if (!em_durations_load(&judge->durations, model, &judge->rows) ||
        !em_hyperplane_load(&judge->plane, model, finder->keywords.anywhere))
        return EARMARK_BAD_MODEL;
    em_ring_keep_rows(&judge->ring, finder->keywords.span + em_evidence_lead(&judge->rows));
    em_ring_keep_column(&judge->ring, em_rows_have_ctc(&judge->rows) ? judge->rows.columns - 1 : EM_SILENCE);
    for (uint32_t i = 1; i < finder->keywords.node_count; i++) {
        int32_t phone = finder->keywords.nodes[i].phone;
        em_ring_keep_column(&judge->ring, phone);
        if (em_rows_have_ctc(&judge->rows)) em_ring_keep_column(&judge->ring, judge->rows.phones + phone);
    }
    return EARMARK_OK;
}

static bar *bars_of(const em_finder *finder, finder_state *state) {
    return (bar *)(state->tokens + finder->keywords.node_count);
}

static size_t ring_offset(const em_finder *finder) {
    return em_align(sizeof(finder_state) + finder->keywords.node_count * sizeof(em_path) +
                    finder->keywords.pronunciation_count * sizeof(bar));
}

static size_t proposal_bytes(const em_finder *finder) {
    return em_align(finder->keywords.pronunciation_count * sizeof(uint32_t));
}

size_t em_finder_state_bytes(const em_finder *finder) {
    return ring_offset(finder) + em_ring_state_bytes(&finder->judge.ring);
}

size_t em_finder_scratch_bytes(const em_finder *finder) {
    return proposal_bytes(finder) +
           em_larger(em_segment_scratch_bytes(finder->keywords.depth, finder->keywords.span),
                     em_evidence_scratch_bytes(finder->judge.ring.capacity));
}

int64_t em_finder_now(const void *state) { return ((const finder_state *)state)->now; }

const void *em_finder_ring(const em_finder *finder, const void *state) {
    return (const uint8_t *)state + ring_offset(finder);
}

void em_finder_init(const em_finder *finder, void *state) {
    finder_state *own = state;
    own->now = 0;
    em_search_init(&finder->keywords, own->tokens);
    for (uint32_t p = 0; p < finder->keywords.pronunciation_count; p++)
        bars_of(finder, own)[p] = (bar){INT16_MAX, 0};
    em_ring_init(&finder->judge.ring, (uint8_t *)state + ring_offset(finder));
}

/* Called every SPENT rows, so that no bar's age wraps round and brings it down again. */
static void lift_spent_bars(const em_finder *finder, finder_state *state) {
    bar *bars = bars_of(finder, state);
    for (uint32_t p = 0; p < finder->keywords.pronunciation_count; p++)
        if ((uint16_t)(state->now - bars[p].row) >= SPENT) bars[p].cost = INT16_MAX;
}

uint32_t em_finder_step(const em_finder *finder, void *state, void *scratch, const uint8_t *row) {
    finder_state *own = state;
    uint8_t least = em_ring_push(&finder->judge.ring, (uint8_t *)state + ring_offset(finder), row);
    if (own->now % SPENT == 0) lift_spent_bars(finder, own);
    own->now++;
    if (!finder->keywords.node_count) return 0;
    uint32_t *proposals = scratch, kept = 0;
    uint32_t count =
        em_search_step(&finder->keywords, &finder->judge.durations, own->tokens, row, least, proposals);
    for (uint32_t i = 0; i < count; i++) {
        const em_pronunciation *proposed = &finder->keywords.pronunciations[proposals[i]];
        bar set = bars_of(finder, own)[proposals[i]];
        int32_t frames = (uint16_t)(own->now - set.row) * finder->judge.rows.step_frames;
        if (own->tokens[proposed->node].cost <= set.cost + frames * proposed->phones * EM_NAT / RISING)
            proposals[kept++] = proposals[i];
    }
    return kept;
}

/* The raw score of the best segmentation within the last `window` rows. */
static int32_t judge_within(const em_finder *finder, const finder_state *own, void *scratch, int32_t window,
                            em_segments *segments, int32_t *features_q10) {
    const void *ring = em_finder_ring(finder, own);
    void *work = (uint8_t *)scratch + proposal_bytes(finder);
    em_segment(&finder->judge, ring, work, window, segments);
    em_evidence(&finder->judge, ring, work, segments, features_q10);
    return em_hyperplane_raw(&finder->judge.plane, features_q10);
}

em_candidate em_finder_rescore(const em_finder *finder, void *state, void *scratch, uint32_t pronunciation,
                               int64_t needed_q10, int32_t *features_q10) {
    finder_state *own = state;
    const em_pronunciation *wanted = &finder->keywords.pronunciations[pronunciation];
    const em_path *token = &own->tokens[wanted->node];
    em_segments segments;
    segments.count = em_keywords_phones(&finder->keywords, wanted->node, segments.phones);
    segments.spoken = wanted->phones;

    /* Most candidates are settled by a look at the token's own stretch and a little before it. */
    int32_t span = own->now < finder->keywords.span ? (int32_t)own->now : finder->keywords.span;
    int32_t window = token->age + finder->judge.durations.margin;
    if (token->cost == EM_DEAD || window > span) window = span;
    int32_t raw = judge_within(finder, own, scratch, window, &segments, features_q10);
    int64_t short_q10 = (needed_q10 - raw) * EM_WEIGHT_ONE / finder->judge.plane.per_nat_q12;
    if (short_q10 > FAR_Q10) {
        int64_t cost = token->cost - (short_q10 - FAR_Q10) / LOWERING * wanted->phones / (EM_ONE / EM_NAT);
        bars_of(finder, own)[pronunciation] =
            (bar){(int16_t)(cost > INT16_MIN ? cost : INT16_MIN), (uint16_t)own->now};
    } else if (short_q10 < NEAR_Q10 && window < span) {
        raw = judge_within(finder, own, scratch, span, &segments, features_q10);
    }

    int64_t score = (int64_t)wanted->slope_q12 * raw / EM_WEIGHT_ONE + wanted->offset_q10;
    score = score > MAX_SCORE ? MAX_SCORE : score < -MAX_SCORE ? -MAX_SCORE : score;
    return (em_candidate){
        own->now - segments.steps, own->now, pronunciation, token->cost, raw, (int32_t)score};
}

/* Whether a node's phone fits the newest row about as well as any phone does. */
static bool heard_now(const em_finder *finder, const void *state, uint32_t node) {
    const em_ring *ring = &finder->judge.ring;
    uint8_t cost, least;
    em_ring_column(ring, em_finder_ring(finder, state), finder->keywords.nodes[node].phone, 0, 1, &cost);
    em_ring_column(ring, em_finder_ring(finder, state), ring->columns, 0, 1, &least);
    return cost - least <= EM_WELL_HEARD;
}

/* Whether a node holds a path that costs no more than this, began within the candidate's first half,
 * and fits the newest row. */
static bool carries_on(const em_finder *finder, const void *state, const em_candidate *candidate,
                       uint32_t node, int32_t cost) {
    const finder_state *own = state;
    const em_path *token = &own->tokens[node];
    return token->cost != EM_DEAD && token->cost <= cost &&
           2 * (own->now - token->age) < candidate->start + candidate->end && heard_now(finder, state, node);
}

static bool on_the_way(const em_finder *finder, const void *state, const em_candidate *candidate,
                       uint32_t node) {
    const em_trie_node *nodes = finder->keywords.nodes;
    const em_trie_node *last = &nodes[node];
    for (uint32_t i = last->parent; 2 * nodes[i].depth >= last->depth; i = nodes[i].parent) {
        /* Silence also follows a finished phrase, so a gap counts only if all after it was poorly heard. */
        int32_t guessed =
            nodes[i].phone == EM_SILENCE ? (last->depth - nodes[i].depth) * POORLY_HEARD : EM_WELL_HEARD;
        if (carries_on(finder, state, candidate, i, candidate->cost - guessed)) return true;
    }
    return false;
}

bool em_finder_still_said(const em_finder *finder, const void *state, const em_candidate *candidate) {
    const em_pronunciation *all = finder->keywords.pronunciations, *found = &all[candidate->pronunciation];
    for (uint32_t p = 0; p < finder->keywords.pronunciation_count; p++)
        if (em_same_phrase(&all[p], found) && on_the_way(finder, state, candidate, all[p].node)) return true;
    return false;
}

bool em_finder_may_go_on(const em_finder *finder, const void *state, const em_candidate *candidate) {
    const em_trie_node *nodes = finder->keywords.nodes;
    uint32_t last = finder->keywords.pronunciations[candidate->pronunciation].node;
    for (uint32_t i = last; i < nodes[last].after; i++)
        if (carries_on(finder, state, candidate, i,
                       candidate->cost + EM_WELL_HEARD * (nodes[i].depth - nodes[last].depth + 1)))
            return true;
    return false;
}
