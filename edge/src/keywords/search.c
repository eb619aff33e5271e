#include "keywords/search.h"

#include "kernels/kernels.h"
#include "keywords/1_propose.h"
#include "keywords/3_evidence.h"

enum { MAX_SCORE = 1 << 30, POORLY_HEARD = 3 * EM_NAT / 2, SCORE_A_NAT_Q10 = 256 /* of doubt */ };

/* In nats a phone. A candidate that falls short by less than NEAR is searched for over the whole span.
 * One beyond FAR lowers its bar by a quarter of the excess, and the bar then rises by 1/64 each frame. */
enum { NEAR_Q10 = 150, FAR_Q10 = 350, LOWERING = 4, RISING = 64 };

typedef struct {
    int64_t now;
    em_path tokens[]; /* then a bar for each pronunciation, and then the ring */
} search_state;

/* What a proposal's cost had to get under, as of a row. It rises with each row after that. */
typedef struct {
    int16_t cost;
    uint16_t row; /* modulo 2^16 */
} bar;

/* A bar this many rows old has risen past any cost. */
enum { SPENT = 1 << 15 };

earmark_status em_search_load(em_search *search, earmark_table model, earmark_table keywords) {
    em_judge *judge = &search->judge;
    *search = (em_search){0};
    if (!em_rows_load(&judge->rows, model)) return EARMARK_BAD_MODEL;
    em_ring_plan(&judge->ring, &judge->rows);
    if (!keywords.size) return EARMARK_OK;
    if (!em_keywords_load(&search->keywords, keywords, model, &judge->rows)) return EARMARK_BAD_KEYWORDS;
    if (!em_durations_load(&judge->durations, model, &judge->rows) ||
        !em_hyperplane_load(&judge->plane, model, search->keywords.anywhere))
        return EARMARK_BAD_MODEL;
    judge->kernels = em_best_kernels();
    em_ring_keep_rows(&judge->ring, search->keywords.span + em_evidence_lead(&judge->rows));
    em_ring_keep_column(&judge->ring,
                        em_rows_have_ctc(&judge->rows) ? em_blank_column(&judge->rows) : EM_SILENCE);
    if (em_rows_have_level(&judge->rows)) em_ring_keep_column(&judge->ring, em_level_column(&judge->rows));
    for (uint32_t i = 1; i < search->keywords.node_count; i++) {
        int32_t phone = search->keywords.nodes[i].phone;
        em_ring_keep_column(&judge->ring, phone);
        if (em_rows_have_ctc(&judge->rows)) em_ring_keep_column(&judge->ring, judge->rows.phones + phone);
    }
    return em_rivals_load(&search->rivals, judge, keywords, &search->keywords) ? EARMARK_OK
                                                                               : EARMARK_BAD_KEYWORDS;
}

static bar *bars_of(const em_search *search, search_state *state) {
    return (bar *)(state->tokens + search->keywords.node_count);
}

static size_t ring_offset(const em_search *search) {
    return em_align(sizeof(search_state) + search->keywords.node_count * sizeof(em_path) +
                    search->keywords.pronunciation_count * sizeof(bar));
}

static size_t proposal_bytes(const em_search *search) {
    return em_align(search->keywords.pronunciation_count * sizeof(uint32_t));
}

size_t em_search_state_bytes(const em_search *search) {
    return ring_offset(search) + em_ring_state_bytes(&search->judge.ring);
}

size_t em_search_scratch_bytes(const em_search *search) {
    int32_t capacity = search->judge.ring.capacity;
    size_t work = em_segment_scratch_bytes(search->keywords.depth, search->keywords.span);
    work = em_larger(work, em_evidence_scratch_bytes(capacity));
    return proposal_bytes(search) + em_larger(work, em_verify_scratch_bytes(&search->rivals, capacity));
}

int64_t em_search_now(const void *state) { return ((const search_state *)state)->now; }

const void *em_search_ring(const em_search *search, const void *state) {
    return (const uint8_t *)state + ring_offset(search);
}

void em_search_init(const em_search *search, void *state) {
    search_state *own = state;
    own->now = 0;
    em_propose_init(&search->keywords, own->tokens);
    for (uint32_t p = 0; p < search->keywords.pronunciation_count; p++)
        bars_of(search, own)[p] = (bar){INT16_MAX, 0};
    em_ring_init(&search->judge.ring, (uint8_t *)state + ring_offset(search));
}

/* Called every SPENT rows, so that no bar's age wraps round and brings it down again. */
static void lift_spent_bars(const em_search *search, search_state *state) {
    bar *bars = bars_of(search, state);
    for (uint32_t p = 0; p < search->keywords.pronunciation_count; p++)
        if ((uint16_t)(state->now - bars[p].row) >= SPENT) bars[p].cost = INT16_MAX;
}

uint32_t em_search_step(const em_search *search, void *state, void *scratch, const uint8_t *row) {
    search_state *own = state;
    uint8_t least = em_ring_push(&search->judge.ring, (uint8_t *)state + ring_offset(search), row);
    if (own->now % SPENT == 0) lift_spent_bars(search, own);
    own->now++;
    if (!search->keywords.node_count) return 0;
    uint32_t *proposals = scratch, kept = 0;
    uint32_t count =
        em_propose_step(&search->keywords, &search->judge.durations, own->tokens, row, least, proposals);
    for (uint32_t i = 0; i < count; i++) {
        const em_pronunciation *proposed = &search->keywords.pronunciations[proposals[i]];
        bar set = bars_of(search, own)[proposals[i]];
        int32_t frames = (uint16_t)(own->now - set.row) * search->judge.rows.step_frames;
        if (own->tokens[proposed->node].cost <= set.cost + frames * proposed->phones * EM_NAT / RISING)
            proposals[kept++] = proposals[i];
    }
    return kept;
}

/* The raw score of the best segmentation within the last `window` rows. */
static int32_t judge_within(const em_search *search, const search_state *own, void *scratch, int32_t window,
                            em_segments *segments, int32_t *features_q10) {
    const void *ring = em_search_ring(search, own);
    void *work = (uint8_t *)scratch + proposal_bytes(search);
    em_segment(&search->judge, ring, work, window, segments);
    em_evidence(&search->judge, ring, work, segments, features_q10);
    return em_hyperplane_raw(&search->judge.plane, features_q10);
}

em_candidate em_search_rescore(const em_search *search, void *state, void *scratch, uint32_t pronunciation,
                               int64_t needed_q10, int32_t *features_q10) {
    search_state *own = state;
    const em_pronunciation *wanted = &search->keywords.pronunciations[pronunciation];
    const em_path *token = &own->tokens[wanted->node];
    em_segments segments;
    segments.count = em_keywords_phones(&search->keywords, wanted->node, segments.phones);
    segments.spoken = wanted->phones;

    /* Most candidates are settled by a look at the token's own stretch and a little before it. */
    int32_t span = own->now < search->keywords.span ? (int32_t)own->now : search->keywords.span;
    int32_t window = token->age + search->judge.durations.margin;
    if (token->cost == EM_DEAD || window > span) window = span;
    int32_t raw = judge_within(search, own, scratch, window, &segments, features_q10);
    int64_t short_q10 = (needed_q10 - raw) * EM_WEIGHT_ONE / search->judge.plane.per_nat_q12;
    if (short_q10 > FAR_Q10) {
        int64_t cost = token->cost - (short_q10 - FAR_Q10) / LOWERING * wanted->phones / (EM_ONE / EM_NAT);
        bars_of(search, own)[pronunciation] =
            (bar){(int16_t)(cost > INT16_MIN ? cost : INT16_MIN), (uint16_t)own->now};
    } else if (short_q10 < NEAR_Q10 && window < span) {
        raw = judge_within(search, own, scratch, span, &segments, features_q10);
    }

    int64_t score = (int64_t)wanted->slope_q12 * raw / EM_WEIGHT_ONE + wanted->offset_q10;
    score = score > MAX_SCORE ? MAX_SCORE : score < -MAX_SCORE ? -MAX_SCORE : score;
    return (em_candidate){
        own->now - segments.steps, own->now, pronunciation, token->cost, raw, (int32_t)score};
}

bool em_search_verify(const em_search *search, const void *state, void *scratch, em_candidate *candidate) {
    int64_t steps = em_search_now(state) - candidate->start, capacity = search->judge.ring.capacity;
    int32_t doubt = em_verify(&search->judge, &search->keywords, &search->rivals,
                              em_search_ring(search, state), (uint8_t *)scratch + proposal_bytes(search),
                              candidate->pronunciation, (int32_t)(steps < capacity ? steps : capacity), NULL);
    if (doubt <= 0) return true;
    int64_t most = search->keywords.pronunciations[candidate->pronunciation].threshold_q10 -
                   (int64_t)doubt * SCORE_A_NAT_Q10 / EM_NAT;
    if (most < candidate->score_q10) candidate->score_q10 = most < -MAX_SCORE ? -MAX_SCORE : (int32_t)most;
    return false;
}

/* Whether a node's phone fits the newest row about as well as any phone does. */
static bool heard_now(const em_search *search, const void *state, uint32_t node) {
    const em_ring *ring = &search->judge.ring;
    uint8_t cost, least;
    em_ring_column(ring, em_search_ring(search, state), search->keywords.nodes[node].phone, 0, 1, &cost);
    em_ring_column(ring, em_search_ring(search, state), ring->columns, 0, 1, &least);
    return cost - least <= EM_WELL_HEARD;
}

/* Whether a node holds a path that costs no more than this, began within the candidate's first half,
 * and fits the newest row. */
static bool carries_on(const em_search *search, const void *state, const em_candidate *candidate,
                       uint32_t node, int32_t cost) {
    const search_state *own = state;
    const em_path *token = &own->tokens[node];
    return token->cost != EM_DEAD && token->cost <= cost &&
           2 * (own->now - token->age) < candidate->start + candidate->end && heard_now(search, state, node);
}

static bool on_the_way(const em_search *search, const void *state, const em_candidate *candidate,
                       uint32_t node) {
    const em_trie_node *nodes = search->keywords.nodes;
    const em_trie_node *last = &nodes[node];
    for (uint32_t i = last->parent; 2 * nodes[i].depth >= last->depth; i = nodes[i].parent) {
        /* Silence also follows a finished phrase, so a gap counts only if all after it was poorly heard. */
        int32_t guessed =
            nodes[i].phone == EM_SILENCE ? (last->depth - nodes[i].depth) * POORLY_HEARD : EM_WELL_HEARD;
        if (carries_on(search, state, candidate, i, candidate->cost - guessed)) return true;
    }
    return false;
}

bool em_search_still_said(const em_search *search, const void *state, const em_candidate *candidate) {
    const em_pronunciation *all = search->keywords.pronunciations, *found = &all[candidate->pronunciation];
    for (uint32_t p = 0; p < search->keywords.pronunciation_count; p++)
        if (em_same_phrase(&all[p], found) && on_the_way(search, state, candidate, all[p].node)) return true;
    return false;
}

bool em_search_may_go_on(const em_search *search, const void *state, const em_candidate *candidate) {
    const em_trie_node *nodes = search->keywords.nodes;
    uint32_t last = search->keywords.pronunciations[candidate->pronunciation].node;
    for (uint32_t i = last; i < nodes[last].after; i++)
        if (carries_on(search, state, candidate, i,
                       candidate->cost + EM_WELL_HEARD * (nodes[i].depth - nodes[last].depth + 1)))
            return true;
    return false;
}
