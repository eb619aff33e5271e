#include "keywords/3_evidence.h"

#include "base/fixed.h"

enum {
    PAUSE_MS = 600,
    AS_LOUD = 2 * EM_ROW_DB, /* under a keyword; over the next FADING, a sound comes to count as a pause */
    FADING = 16 * EM_ROW_DB,
    CTC_LEAD = 2,
    COST_TO_Q10 = EM_ONE / EM_NAT,
    LARGEST = 32 * EM_ONE,
    NO_PATH = 1 << 28
};

int32_t em_evidence_lead(const em_rows *rows) { return em_steps(rows, PAUSE_MS); }

size_t em_evidence_scratch_bytes(int32_t ring_capacity) {
    return (size_t)(ring_capacity + 1) * (sizeof(uint32_t) + 2);
}

typedef struct {
    int32_t log_confidence_q10, confidence_q10;
} means;

static means column_means(const em_judge *judge, const void *ring, uint8_t *costs, int32_t column,
                          int32_t back, int32_t count) {
    int32_t cost = 0, confidence = 0;
    em_ring_column(&judge->ring, ring, column, back, count, costs);
    for (int32_t t = 0; t < count; t++) {
        cost += costs[t];
        confidence += judge->durations.confidence_q10[costs[t]];
    }
    return (means){-cost * COST_TO_Q10 / count, confidence / count};
}

static void measure_presence(const em_judge *judge, const void *ring, void *scratch,
                             const em_segments *segments, int32_t *features) {
    int32_t presence = 0, log_presence = 0, weakest = 0, back = segments->steps;
    for (int32_t i = 0; i < segments->count; i++) {
        if (!segments->lengths[i]) continue;
        back -= segments->lengths[i];
        means phone = column_means(judge, ring, scratch, segments->phones[i], back, segments->lengths[i]);
        /* A gap earns nothing, and loses whatever it lacks of being silent. */
        presence += phone.confidence_q10 - (segments->phones[i] == EM_SILENCE ? EM_ONE : 0);
        log_presence += phone.log_confidence_q10;
        if (phone.log_confidence_q10 < weakest) weakest = phone.log_confidence_q10;
    }
    features[EM_PRESENCE] = presence / segments->spoken;
    features[EM_LOG_PRESENCE] = log_presence / segments->spoken;
    features[EM_WEAKEST_PHONE] = weakest;
}

/* ln(length / typical length) */
static int32_t stretch_q10(const em_durations *durations, const em_segments *segments, int32_t i) {
    return durations->log_length_q10[segments->lengths[i] - 1] -
           durations->log_typical_q10[segments->phones[i]];
}

static void measure_timing(const em_durations *durations, const em_segments *segments, int32_t *features) {
    int32_t probability = 0, log_probability = 0, stretch = 0, deviation = 0;
    for (int32_t i = 0; i < segments->count; i++) {
        if (segments->phones[i] == EM_SILENCE) continue;
        int32_t bin = segments->phones[i] * durations->bins + segments->lengths[i] - 1;
        probability += durations->probability_q10[bin];
        log_probability += durations->log_probability_q10[bin];
        stretch += stretch_q10(durations, segments, i);
    }
    features[EM_DURATION] = probability / segments->spoken;
    features[EM_LOG_DURATION] = log_probability / segments->spoken;
    features[EM_RATE] = stretch / segments->spoken;
    for (int32_t i = 0; i < segments->count; i++) {
        if (segments->phones[i] == EM_SILENCE) continue;
        int32_t apart = stretch_q10(durations, segments, i) - features[EM_RATE];
        deviation += apart < 0 ? -apart : apart;
    }
    features[EM_STEADINESS] = -deviation / segments->spoken;
}

static int32_t bounded(int32_t feature) {
    return feature > LARGEST ? LARGEST : feature < -LARGEST ? -LARGEST : feature;
}

/* -ln(exp(-a) + exp(-b)) = min(a, b) - ln(1 + exp(-|a - b|)), in Q10. A cubic gives the last term to
 * within 0.02. */
static int32_t either_q10(int32_t a, int32_t b) {
    enum { REACH = 4608, CUBE_Q16 = 499 };
    int32_t least = a < b ? a : b, close = REACH - (a + b - 2 * least);
    if (close <= 0 || least >= NO_PATH) return least;
    return least - ((((close * close) >> 10) * close) >> 10) * CUBE_Q16 / 65536;
}

static int32_t after_q10(int32_t path, uint8_t cost) {
    return path < NO_PATH ? path + cost * COST_TO_Q10 : NO_PATH;
}

/* Takes the paths that may enter a phone, by steps left, through it and the blanks after it, and
 * leaves in their place those that may enter the next. For the last, returns the sum of those that end in it.
 */
static int32_t cross_phone(int32_t *entering, const uint8_t *costs, const uint8_t *blanks, int32_t window,
                           bool first, bool last, bool next_repeats) {
    int32_t inside = NO_PATH, blank = NO_PATH, ended = NO_PATH;
    for (int32_t t = window - 1; t >= 0; t--) {
        int32_t entry = entering[t];
        if (!last) {
            int32_t leaving = either_q10(blank, inside);
            entering[t] = next_repeats ? blank : leaving;
            blank = after_q10(leaving, blanks[t]);
        }
        inside = after_q10(first ? 0 : either_q10(inside, entry), costs[t]);
        if (last) ended = either_q10(ended, inside);
    }
    return ended;
}

/* The forward sum over CTC's usual topology, entered and left freely: noise and slow speech smear a
 * spike over several steps, which the best path alone would take for doubt. A gap has no label. */
static void measure_sequence(const em_judge *judge, const void *ring, void *scratch,
                             const em_segments *segments, int32_t *features) {
    int32_t window = segments->steps + CTC_LEAD, first_column = judge->rows.phones;
    int32_t *entering = scratch, cost = NO_PATH, spikes = 0, left = segments->spoken;
    uint8_t *costs = (uint8_t *)(entering + window), *blanks = costs + window;
    em_ring_column(&judge->ring, ring, em_blank_column(&judge->rows), 0, window, blanks);
    for (int32_t t = 0; t < window; t++) entering[t] = 0;
    for (int32_t i = 0; i < segments->count; i++) {
        uint8_t phone = segments->phones[i];
        if (phone == EM_SILENCE) continue;
        em_ring_column(&judge->ring, ring, first_column + phone, 0, window, costs);
        bool last = --left == 0;
        cost = cross_phone(entering, costs, blanks, window, i == 0, last,
                           !last && segments->phones[i + 1] == phone);
    }
    for (int32_t t = 0; t < segments->steps; t++)
        spikes += EM_ONE - judge->durations.confidence_q10[blanks[t]];
    features[EM_SEQUENCE] = -bounded(cost / segments->spoken);
    features[EM_CROWDING] =
        spikes > segments->spoken * EM_ONE ? bounded(spikes / segments->spoken - EM_ONE) : 0;
}

int32_t em_loudest(const em_judge *judge, const void *ring, uint8_t *scratch, int32_t back, int32_t count) {
    int32_t from = back + judge->rows.delay, loudest = 0;
    if (count > judge->ring.capacity - from) count = judge->ring.capacity - from;
    if (count > 0) em_ring_column(&judge->ring, ring, em_level_column(&judge->rows), from, count, scratch);
    for (int32_t t = 0; t < count; t++) loudest = scratch[t] > loudest ? scratch[t] : loudest;
    return loudest;
}

static int32_t prominence_q10(const em_judge *judge, const void *ring, void *scratch, int32_t steps,
                              int32_t pause_q10) {
    if (!em_rows_have_level(&judge->rows)) return pause_q10;
    int32_t before = em_loudest(judge, ring, scratch, steps + 1, em_evidence_lead(&judge->rows) - 1);
    int32_t fainter = em_clamp(em_loudest(judge, ring, scratch, 0, steps) - before - AS_LOUD, 0, FADING);
    return pause_q10 + (EM_ONE - pause_q10) * fainter / FADING;
}

void em_evidence(const em_judge *judge, const void *ring, void *scratch, const em_segments *segments,
                 int32_t *features_q10) {
    measure_presence(judge, ring, scratch, segments, features_q10);
    measure_timing(&judge->durations, segments, features_q10);
    means best = column_means(judge, ring, scratch, judge->ring.columns, 0, segments->steps);
    means before =
        column_means(judge, ring, scratch, EM_SILENCE, segments->steps, em_evidence_lead(&judge->rows));
    means within = column_means(judge, ring, scratch, EM_SILENCE, 0, segments->steps);
    features_q10[EM_SILENT] = within.confidence_q10;
    features_q10[EM_DOUBT] = -best.log_confidence_q10;
    features_q10[EM_PAUSE] = before.confidence_q10;
    features_q10[EM_PROMINENCE] =
        prominence_q10(judge, ring, scratch, segments->steps, before.confidence_q10);
    features_q10[EM_SEQUENCE] = features_q10[EM_CROWDING] = 0;
    if (em_rows_have_ctc(&judge->rows)) measure_sequence(judge, ring, scratch, segments, features_q10);
}
