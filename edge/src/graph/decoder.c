#include "graph/decoder.h"

#include <string.h>

enum { SPENT = INT32_MAX, EMPTY = 0xFFFF };

/* One step's work. The pool holds twice the cap, and is cut back to the cap whenever it fills. */
typedef struct {
    const em_graph *graph;
    em_decoder *decoder;
    const int32_t *emissions;
    const int16_t *misfits;
    em_token *pool;
    uint16_t *slots; /* an open hash table from node to place in the pool */
    uint8_t *in_use; /* a bit for each mark, while they are collected */
    int32_t count, limit, slot_bits;
    uint32_t ranks; /* a bit for each rank of junction that has a token waiting */
    bool moved;     /* the pool was cut back */
    bool exhausted; /* a collection freed no mark */
} search;

static int32_t slot_bits(const em_graph *graph) {
    int32_t bits = 2;
    while (1 << bits < 3 * graph->max_tokens) bits++;
    return bits;
}

static size_t pool_bytes(const em_graph *graph) { return 2 * (size_t)graph->max_tokens * sizeof(em_token); }

static size_t in_use_bytes(const em_graph *graph) { return (size_t)graph->max_marks / 8 + 1; }

size_t em_decoder_state_bytes(const em_graph *graph) {
    return em_align(sizeof(em_decoder) + (size_t)graph->max_tokens * sizeof(em_token) +
                    (size_t)graph->max_marks * sizeof(em_mark));
}

size_t em_decoder_scratch_bytes(const em_graph *graph) {
    return em_align(pool_bytes(graph) + (sizeof(uint16_t) << slot_bits(graph)) + in_use_bytes(graph));
}

static em_mark *marks_of(const em_graph *graph, em_decoder *decoder) {
    return (em_mark *)(decoder->tokens + graph->max_tokens);
}

const em_mark *em_decoder_mark(const em_graph *graph, const em_decoder *decoder, uint16_t mark) {
    return mark == EM_NO_MARK ? NULL : (const em_mark *)(decoder->tokens + graph->max_tokens) + mark;
}

void em_decoder_init(const em_graph *graph, em_decoder *decoder) {
    memset(decoder, 0, em_decoder_state_bytes(graph));
    decoder->entry_cost = SPENT;
    decoder->free_mark = EM_NO_MARK; /* the first collection frees them all */
}

void em_decoder_enter(em_decoder *decoder, int32_t cost, uint16_t label) {
    decoder->entry_cost = cost;
    decoder->entry_label = label;
}

uint16_t em_decoder_label(const em_graph *graph, const em_decoder *decoder, uint32_t lag) {
    const em_mark *mark = decoder->count ? em_decoder_mark(graph, decoder, decoder->tokens[0].mark) : NULL;
    while (mark && decoder->step - mark->step <= lag) mark = em_decoder_mark(graph, decoder, mark->previous);
    return mark ? mark->label : 0;
}

/* Flags the marks behind some tokens, and cuts each path after its first mark beyond the horizon. */
static void flag_marks(search *s, const em_token *tokens, int32_t count) {
    em_mark *marks = marks_of(s->graph, s->decoder);
    for (int32_t i = 0; i < count; i++)
        for (uint16_t m = tokens[i].mark; m != EM_NO_MARK && !(s->in_use[m / 8] >> m % 8 & 1);
             m = marks[m].previous) {
            s->in_use[m / 8] |= (uint8_t)(1 << m % 8);
            if (s->decoder->step - marks[m].step > (uint32_t)s->graph->horizon)
                marks[m].previous = EM_NO_MARK;
        }
}

/* Frees the marks that no token leads to. */
static void collect_marks(search *s) {
    em_decoder *decoder = s->decoder;
    em_mark *marks = marks_of(s->graph, decoder);
    memset(s->in_use, 0, in_use_bytes(s->graph));
    flag_marks(s, decoder->tokens, decoder->count);
    flag_marks(s, s->pool, s->count);
    for (int32_t m = 0; m < s->graph->max_marks; m++)
        if (!(s->in_use[m / 8] >> m % 8 & 1)) {
            marks[m].previous = decoder->free_mark;
            decoder->free_mark = (uint16_t)m;
        }
    s->exhausted = decoder->free_mark == EM_NO_MARK;
}

static em_sense sense_of(const search *s, const em_token *token) {
    if (!s->graph->senses || token->mark == EM_NO_MARK) return (em_sense){0, 0};
    em_sense path = marks_of(s->graph, s->decoder)[token->mark].sense, next = s->graph->senses[token->label];
    return (em_sense){(uint16_t)(path.meaning + next.meaning),
                      next.sound ? (uint16_t)(path.sound * 31u + next.sound) : path.sound};
}

/* Notes a path that has lost to another at a node. One that sounds the same is no rival, whatever it means:
 * no hearing could tell them apart. */
static void note_loser(const search *s, em_token *winner, const em_token *loser) {
    int64_t lead = (int64_t)loser->cost - winner->cost;
    if (!s->graph->senses || lead >= winner->lead) return;
    em_sense won = sense_of(s, winner), lost = sense_of(s, loser);
    if (won.meaning == lost.meaning || won.sound == lost.sound) lead += loser->lead;
    if (lead < winner->lead) winner->lead = (uint8_t)lead;
}

/* Gives a token's label its mark. Waiting until the token has won its node saves most marks. */
static bool commit_label(search *s, em_token *token) {
    em_decoder *decoder = s->decoder;
    if (!token->label) return true;
    if (decoder->free_mark == EM_NO_MARK && !s->exhausted) collect_marks(s);
    uint16_t index = decoder->free_mark;
    if (index == EM_NO_MARK) return false;
    em_mark *mark = marks_of(s->graph, decoder) + index;
    decoder->free_mark = mark->previous;
    *mark = (em_mark){decoder->step,     decoder->total + (uint32_t)token->cost,
                      token->label,      token->mark,
                      token->misfit,     token->lead,
                      sense_of(s, token)};
    token->mark = index;
    token->label = 0;
    return true;
}

static uint16_t *slot_of(search *s, uint32_t node) {
    uint32_t at = node * 2654435761u >> (32 - s->slot_bits), mask = (1u << s->slot_bits) - 1;
    while (s->slots[at] != EMPTY && s->pool[s->slots[at]].node != node) at = (at + 1) & mask;
    return &s->slots[at];
}

static void index_pool(search *s) {
    memset(s->slots, 0xFF, sizeof(uint16_t) << s->slot_bits);
    for (int32_t i = 0; i < s->count; i++) *slot_of(s, s->pool[i].node) = (uint16_t)i;
}

static int32_t count_within(const search *s, int32_t limit) {
    int32_t count = 0;
    for (int32_t i = 0; i < s->count; i++) count += s->pool[i].cost <= limit;
    return count;
}

static int32_t cheapest(const search *s) {
    int32_t best = 0;
    for (int32_t i = 1; i < s->count; i++)
        if (s->pool[i].cost < s->pool[best].cost) best = i;
    return best;
}

/* Lowers the limit, by bisection, until it admits just the cap, and drops the tokens beyond it. */
static void prune(search *s) {
    int32_t cap = s->graph->max_tokens, ties = cap, kept = 0;
    if (count_within(s, s->limit) > cap) {
        int32_t low = s->pool[cheapest(s)].cost - 1;
        while (s->limit - low > 1) {
            int32_t middle = low + (s->limit - low) / 2;
            if (count_within(s, middle) >= cap)
                s->limit = middle;
            else
                low = middle;
        }
        ties = cap - count_within(s, low);
    }
    for (int32_t i = 0; i < s->count; i++)
        if (s->pool[i].cost < s->limit || (s->pool[i].cost == s->limit && ties-- > 0))
            s->pool[kept++] = s->pool[i];
    s->count = kept;
    s->moved = true;
}

/* Puts a path at its node, which keeps the cheapest. */
static void place(search *s, em_token token) {
    uint16_t *slot = slot_of(s, token.node);
    if (*slot == EMPTY) {
        *slot = (uint16_t)s->count;
        s->pool[s->count++] = token;
    } else if (token.cost < s->pool[*slot].cost) {
        note_loser(s, &token, &s->pool[*slot]);
        s->pool[*slot] = token;
    } else {
        note_loser(s, &s->pool[*slot], &token);
    }
}

/* Offers the path `from` to a node, at a further cost. Most offers are too dear, and end here. */
static inline void relax(search *s, const em_token *from, uint32_t node, int32_t further, uint16_t label) {
    if (s->count == 2 * s->graph->max_tokens) {
        prune(s);
        index_pool(s);
    }
    int32_t column = em_node_of(s->graph, node)->column,
            emission = column < EM_JUNCTION ? s->emissions[column] : 0;
    int32_t cost = from->cost + further + emission;
    if (cost > s->limit) return;
    if (column >= EM_JUNCTION)
        s->ranks |= 1u << (column - EM_JUNCTION);
    else if (cost + s->graph->beam < s->limit)
        s->limit = cost + s->graph->beam;
    uint32_t misfit = from->misfit + (uint32_t)(s->misfits && column < EM_JUNCTION ? s->misfits[column] : 0);
    place(s, (em_token){node, cost, from->mark, label, misfit & EM_MISFIT_MASK, from->lead});
}

static void expand(search *s, em_token from) {
    const em_node *node = em_node_of(s->graph, from.node);
    uint32_t first = node->first_arc, end = node[1].first_arc, site = from.node >> s->graph->node_bits;
    if (node->loop_cost == EM_RETURN) {
        if (site - 1 >= end - first) return;
        end = first + site;
        first = end - 1;
        site = 0;
    } else if (node->loop_cost != EM_NO_LOOP) {
        relax(s, &from, from.node, node->loop_cost, 0);
    }
    site <<= s->graph->node_bits;
    for (const em_arc *arc = s->graph->arcs + first; arc < s->graph->arcs + end; arc++)
        relax(s, &from, arc->target | site, arc->cost, arc->label);
}

/* Moves the tokens on, out of all junctions of one rank. Nothing can reach those afterwards. */
static void leave_junctions(search *s, int32_t rank) {
    for (int32_t i = 0; i < s->count; i++) {
        em_token *waiting = &s->pool[i];
        if (waiting->cost > s->limit || em_rank(s->graph, waiting->node) != rank) continue;
        bool marked = commit_label(s, waiting);
        em_token from = *waiting;
        waiting->cost = SPENT;
        s->moved = false;
        if (marked) expand(s, from);
        if (s->moved) i = -1;
    }
}

/* Makes the pool's survivors the live tokens, the best first and at cost 0. */
static void settle(search *s) {
    em_decoder *decoder = s->decoder;
    decoder->count = 0;
    prune(s);
    for (int32_t i = 0; i < s->count; i++)
        if (!commit_label(s, &s->pool[i])) s->pool[i].cost = SPENT;
    prune(s);
    if (!s->count) return;
    int32_t first = cheapest(s);
    em_token best = s->pool[first];
    s->pool[first] = s->pool[0];
    s->pool[0] = best;
    for (int32_t i = 0; i < s->count; i++) {
        decoder->tokens[i] = s->pool[i];
        decoder->tokens[i].cost -= best.cost;
    }
    decoder->count = s->count;
    decoder->total += (uint32_t)best.cost;
}

void em_decoder_step(const em_graph *graph, em_decoder *decoder, void *scratch, const int32_t *emissions,
                     const int16_t *misfits, int32_t ceiling) {
    search s = {.graph = graph, .decoder = decoder, .emissions = emissions, .misfits = misfits};
    s.limit = ceiling;
    s.slot_bits = slot_bits(graph);
    s.pool = scratch;
    s.slots = (uint16_t *)(s.pool + 2 * graph->max_tokens);
    s.in_use = (uint8_t *)(s.slots + (1 << s.slot_bits));
    index_pool(&s);
    const em_token fresh = {.mark = EM_NO_MARK, .lead = EM_NO_RIVAL};
    if (decoder->entry_cost != SPENT)
        relax(&s, &fresh, (uint32_t)graph->start, decoder->entry_cost, decoder->entry_label);
    decoder->entry_cost = SPENT;
    for (int32_t i = 0; i < decoder->count; i++) expand(&s, decoder->tokens[i]);
    for (int32_t rank = 0; rank < 32 && s.ranks >> rank; rank++)
        if (s.ranks >> rank & 1) leave_junctions(&s, rank);
    settle(&s);
    decoder->step++;
}
