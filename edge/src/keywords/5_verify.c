#include "keywords/5_verify.h"

#include "base/fixed.h"
#include "keywords/3_evidence.h"

/* Paths are in sixteenths of a cost. No step costs 2^14, so none that is real comes near NO_PATH. */
enum { ONE_Q4 = 16, NO_PATH = 1 << 28, MAX_MARGIN = 1 << 20, EARLY_SPIKE = 4 };

enum { OTHER_VOICE = 14 * EM_ROW_DB }; /* this far under a phrase's loudest, a word is not its speaker's */

static bool rule_valid(const em_rule *rule) {
    const int32_t costs[] = {rule->phone_cost, rule->step_cost, rule->onset_cost};
    return em_all_within(&rule->lead, 1, 0, EM_MAX_LEAD) &&
           em_all_within(&rule->frame_weight_q4, 1, 0, ONE_Q4) && em_all_within(costs, 3, 0, UINT8_MAX);
}

static bool take_rival(const em_rivals *rivals, em_judge *judge, const em_rival *rival, uint32_t pool_size,
                       int32_t depth) {
    if (rival->rule >= EM_RULES || rival->first + rival->replaced > depth || rival->length > EM_MAX_LENGTH ||
        rival->phones_at > pool_size || rival->length > pool_size - rival->phones_at ||
        rival->margin < -MAX_MARGIN || rival->margin > MAX_MARGIN)
        return false;
    for (const uint8_t *phone = rivals->pool + rival->phones_at, *end = phone + rival->length; phone < end;
         phone++) {
        if (*phone == EM_FILLER) continue;
        if (*phone >= judge->rows.phones) return false;
        em_ring_keep_column(&judge->ring, judge->rows.phones + *phone);
        if (rivals->rules[rival->rule].frame_weight_q4) em_ring_keep_column(&judge->ring, *phone);
    }
    return true;
}

bool em_rivals_load(em_rivals *rivals, em_judge *judge, earmark_table table, const em_keywords *keywords) {
    em_reader reader = em_section(table, "RIVL");
    *rivals = (em_rivals){0};
    if (!reader.ok) return true;
    uint32_t count = (uint32_t)em_take_int(&reader, 0, INT32_MAX);
    uint32_t pool_size = (uint32_t)em_take_int(&reader, 0, INT32_MAX);
    rivals->rules = em_take(&reader, EM_RULES, sizeof(em_rule));
    rivals->firsts = em_take(&reader, keywords->pronunciation_count + 1u, sizeof(uint32_t));
    rivals->rivals = em_take(&reader, count, sizeof(em_rival));
    rivals->pool = em_take(&reader, pool_size, 1);
    if (!em_finished(&reader) || !em_rows_have_ctc(&judge->rows)) return false;
    for (int i = 0; i < EM_RULES; i++) {
        if (!rule_valid(&rivals->rules[i])) return false;
        em_ring_keep_rows(&judge->ring, keywords->span + rivals->rules[i].lead);
    }
    em_ring_keep_column(&judge->ring, em_least_spike_column(&judge->ring));
    for (uint32_t p = 0; p < keywords->pronunciation_count; p++) {
        uint32_t first = rivals->firsts[p], last = rivals->firsts[p + 1];
        if (first > last || last > count || last - first > EM_MAX_RIVALS) return false;
        int32_t depth = keywords->nodes[keywords->pronunciations[p].node].depth;
        for (uint32_t i = first; i < last; i++)
            if (!take_rival(rivals, judge, &rivals->rivals[i], pool_size, depth)) return false;
    }
    return true;
}

size_t em_verify_scratch_bytes(const em_rivals *rivals, int32_t ring_capacity) {
    if (!rivals->firsts) return 0;
    return (size_t)(ring_capacity + 1) * (sizeof(int32_t) + sizeof(uint16_t) + 4) + 2 * EM_MAX_LENGTH;
}

/* The rows under one rule. Every array is indexed by the steps that are left until now. */
typedef struct {
    const em_judge *judge;
    const void *ring;
    const em_rule *rule;
    int32_t steps;    /* in all */
    int32_t own;      /* of those, the ones in which the phrase itself may end */
    int32_t *paths;   /* [steps + 1]: the best through the phones so far */
    uint16_t *filler; /* what the filler pays for each step */
    uint8_t *blanks, *least, *spikes, *frames;
} lattice;

static void read_column(const lattice *on, int32_t column, uint8_t *costs) {
    em_ring_column(&on->judge->ring, on->ring, column, 0, on->steps, costs);
}

/* Takes the phone's frame costs, above those of the best phone. */
static void read_frames(const lattice *on, int32_t phone) {
    read_column(on, on->rule->frame_weight_q4 ? phone : on->judge->ring.columns, on->frames);
    for (int32_t t = 0; t < on->steps; t++) on->frames[t] = (uint8_t)(on->frames[t] - on->least[t]);
}

static int32_t lesser(int32_t a, int32_t b) { return a < b ? a : b; }

/* The steps before a phrase that its rivals may reach back over: not those that hold only a fainter voice. */
static int32_t reach(const lattice *on, int32_t steps, int32_t lead) {
    const em_judge *judge = on->judge;
    if (!em_rows_have_level(&judge->rows) || lead <= EARLY_SPIKE) return lead;
    int32_t own = em_loudest(judge, on->ring, on->least, 0, steps);
    int32_t before = em_loudest(judge, on->ring, on->least, steps, lead);
    return own - before > OTHER_VOICE ? EARLY_SPIKE : lead;
}

static void lay_out(lattice *on, const em_rule *rule, int32_t steps) {
    const em_ring *ring = &on->judge->ring;
    on->rule = rule;
    on->steps = lesser(steps + reach(on, steps, rule->lead), ring->capacity);
    on->own = steps + EARLY_SPIKE;
    read_column(on, em_blank_column(&on->judge->rows), on->blanks);
    read_column(on, ring->columns, on->least);
    read_column(on, em_least_spike_column(ring), on->spikes);
    read_frames(on, EM_SILENCE);
    for (int32_t t = 0; t < on->steps; t++) {
        int32_t resting = lesser(ONE_Q4 * rule->step_cost, rule->frame_weight_q4 * on->frames[t]);
        on->filler[t] = (uint16_t)lesser(ONE_Q4 * on->blanks[t] + resting,
                                         ONE_Q4 * (on->spikes[t] + rule->phone_cost + rule->step_cost));
    }
}

static void cross_filler(const lattice *on) {
    for (int32_t t = on->steps - 1; t >= 0; t--)
        on->paths[t] = lesser(on->paths[t], on->paths[t + 1] + on->filler[t]);
}

static void cross_gap(const lattice *on) {
    read_frames(on, EM_SILENCE);
    for (int32_t t = on->steps - 1; t >= 0; t--) {
        int32_t silent = ONE_Q4 * on->blanks[t] + on->rule->frame_weight_q4 * on->frames[t];
        on->paths[t] = lesser(on->paths[t], on->paths[t + 1] + silent);
    }
}

/* Before the phrase comes silence alone, or the filler. So a syllable between a pause and the phrase is
 * more readily taken for a prefix than the end of another word is. */
static void begin(const lattice *on) {
    for (int32_t t = 0; t < on->steps; t++) on->paths[t] = NO_PATH;
    on->paths[on->steps] = 0;
    cross_gap(on);
    int32_t spoken = ONE_Q4 * on->rule->onset_cost;
    for (int32_t t = on->steps - 1; t >= 0; t--) on->paths[t] = lesser(on->paths[t], spoken += on->filler[t]);
}

/* Its spikes lie within the last `within` steps. */
static void cross_phone(const lattice *on, int32_t phone, int32_t within) {
    read_frames(on, phone);
    read_column(on, on->judge->rows.phones + phone, on->spikes);
    int32_t before = NO_PATH, spike = NO_PATH, after = NO_PATH, entering = on->paths[on->steps];
    on->paths[on->steps] = NO_PATH;
    for (int32_t t = on->steps - 1; t >= 0; t--) {
        int32_t frame = on->rule->frame_weight_q4 * on->frames[t], blank = frame + ONE_Q4 * on->blanks[t];
        before = lesser(before, entering);
        after = lesser(spike, after) + blank;
        spike = t < within ? lesser(before, spike) + frame + ONE_Q4 * on->spikes[t] : NO_PATH;
        before += blank;
        entering = on->paths[t];
        on->paths[t] = lesser(lesser(spike, after), NO_PATH);
    }
}

/* The cost of the best path through filler, the phones, and filler. The last phone is tied to the
 * phrase's own steps, or an earlier saying would stand in for this one. */
static int32_t path_cost(const lattice *on, const uint8_t *phones, int32_t count) {
    int32_t last = count - 1, previous = EM_FILLER;
    while (last > 0 && (phones[last] == EM_SILENCE || phones[last] == EM_FILLER)) last--;
    begin(on);
    for (int32_t i = 0; i < count; i++) {
        if (phones[i] == EM_SILENCE) {
            cross_gap(on);
            continue;
        }
        if (phones[i] == EM_FILLER)
            cross_filler(on);
        else if (phones[i] != previous) /* "lamp post" has one P */
            cross_phone(on, phones[i], i == last ? on->own : on->steps);
        previous = phones[i];
    }
    cross_filler(on);
    return on->paths[0];
}

static int32_t spell_rival(const em_rivals *rivals, const em_rival *rival, const uint8_t *own, int32_t count,
                           uint8_t *phones) {
    int32_t length = 0;
    for (int32_t i = 0; i < rival->first; i++) phones[length++] = own[i];
    for (uint32_t i = 0; i < rival->length; i++) phones[length++] = rivals->pool[rival->phones_at + i];
    for (int32_t i = rival->first + rival->replaced; i < count; i++) phones[length++] = own[i];
    return length;
}

int32_t em_verify(const em_judge *judge, const em_keywords *keywords, const em_rivals *rivals,
                  const void *ring, void *scratch, uint32_t pronunciation, int32_t steps, int32_t *leads) {
    int32_t doubt = -NO_PATH, own_cost = 0, room = judge->ring.capacity + 1;
    if (!rivals->firsts) return doubt;
    lattice on = {.judge = judge, .ring = ring, .paths = scratch};
    on.filler = (uint16_t *)(on.paths + room);
    on.blanks = (uint8_t *)(on.filler + room);
    on.least = on.blanks + room;
    on.spikes = on.least + room;
    on.frames = on.spikes + room;
    uint8_t own[EM_MAX_LENGTH], *phones = on.frames + room;
    int32_t count = em_keywords_phones(keywords, keywords->pronunciations[pronunciation].node, own);
    for (uint32_t i = rivals->firsts[pronunciation]; i < rivals->firsts[pronunciation + 1]; i++) {
        const em_rival *rival = &rivals->rivals[i];
        if (on.rule != &rivals->rules[rival->rule]) {
            lay_out(&on, &rivals->rules[rival->rule], steps);
            own_cost = path_cost(&on, own, count);
        }
        int32_t lead =
            (own_cost - path_cost(&on, phones, spell_rival(rivals, rival, own, count, phones))) / ONE_Q4;
        if (leads) *leads++ = lead;
        if (lead - rival->margin > doubt) doubt = lead - rival->margin;
    }
    return doubt;
}
