#include "keywords/2_segment.h"

#include "kernels/kernels.h"

/* A cell holds a cost, and below it the length that reached it, so that one minimum finds both. */
enum { UNREACHED = 1 << 30 };

#define OVER(n) (((1 << EM_RECIPROCAL_BITS) + (n) / 2) / (n))
#define OVER_4(n) OVER(n), OVER(n + 1), OVER(n + 2), OVER(n + 3)
#define OVER_16(n) OVER_4(n), OVER_4(n + 4), OVER_4(n + 8), OVER_4(n + 12)
#define OVER_64(n) OVER_16(n), OVER_16(n + 16), OVER_16(n + 32), OVER_16(n + 48)
static const int32_t RECIPROCALS[EM_MAX_BINS + 1] = {OVER_64(1), OVER_64(65)};

size_t em_segment_scratch_bytes(int32_t phones, int32_t window) {
    return (size_t)(window + 1) * (4 * sizeof(int32_t) + 1 + (size_t)phones) +
           4 * EM_OVERHANG * sizeof(int32_t);
}

/* Minus the weighted sum of a probability and its logarithm, in Q8. A constant keeps it in 0..8704,
 * and moves no boundary, since every phone pays it once. */
static int32_t penalty_q8(const int32_t *weights_q12, int32_t probability_q10, int32_t log_q10) {
    int32_t gain_q22 = weights_q12[0] * probability_q10 + weights_q12[1] * log_q10;
    return (EM_WEIGHT_ONE * (EM_ONE + EM_LEAST_LOG) - gain_q22) >> 14;
}

/* The lengths of a phone, up to `most`, each with its penalty. A gap's cost nothing. */
static em_lengths lengths_of(const em_judge *judge, int32_t phone, int32_t most, int32_t *restrict extras) {
    const em_durations *durations = &judge->durations;
    int32_t longest = durations->longest[phone] < most ? durations->longest[phone] : most;
    for (int32_t bin = 0, first = phone * durations->bins; bin < longest; bin++) {
        int32_t penalty =
            penalty_q8(judge->plane.steering_q12 + EM_DURATION, durations->probability_q10[first + bin],
                       durations->log_probability_q10[first + bin]);
        extras[bin] = (phone == EM_SILENCE ? 0 : penalty << EM_LENGTH_BITS) + bin + 1;
    }
    return (em_lengths){RECIPROCALS, extras, longest};
}

/* With t counted back from now, and phones taken from the last to the first:
 *   cost[i][t] = min over L of cost[i+1][t-L] + mean(frame penalty of i over t-L..t) + penalty(i, L) */
void em_segment(const em_judge *judge, const void *ring, void *scratch, int32_t window,
                em_segments *segments) {
    const em_durations *durations = &judge->durations;
    const int32_t *steering = judge->plane.steering_q12, stride = window + 1, padded = stride + EM_OVERHANG;
    const int32_t presence_q12[] = {steering[EM_PRESENCE], steering[EM_LOG_PRESENCE]};
    int32_t *costs = (int32_t *)scratch + EM_OVERHANG, *sums = costs + padded, *cells = sums + padded;
    int32_t *extras = cells + padded;
    uint8_t *column = (uint8_t *)(extras + stride), *lengths = column + stride;
    int32_t near = 0, far = 0; /* the boundaries that the later phones can reach */
    int32_t earlier = segments->spoken;
    costs[0] = 0;
    for (int32_t i = segments->count - 1; i >= 0; i--) {
        int32_t phone = segments->phones[i], longest = durations->longest[phone];
        bool gap = phone == EM_SILENCE;
        earlier -= !gap;
        int32_t reach = far + longest < window - earlier ? far + longest : window - earlier, sum = 0;
        em_ring_column(&judge->ring, ring, phone, near, reach - near, column + near);
        sums[near] = 0;
        for (int32_t t = near; t < reach; t++) {
            sum += penalty_q8(presence_q12, durations->confidence_q10[column[t]],
                              -column[t] * (EM_ONE / EM_NAT));
            sums[t + 1] = sum;
            cells[t + 1] = UNREACHED;
        }
        for (int32_t t = near; gap && t <= far; t++) /* left out, it counts as certain silence */
            cells[t] = costs[t] + (penalty_q8(presence_q12, EM_ONE, 0) << EM_LENGTH_BITS);
        for (int32_t t = 0; t < EM_OVERHANG; t++) costs[near - EM_OVERHANG + t] = UNREACHED;
        for (int32_t t = 0; t < EM_OVERHANG; t++) costs[far + 1 + t] = UNREACHED;
        em_lengths allowed = lengths_of(judge, phone, reach - near, extras);
        EM_KERNEL(judge->kernels, best_lengths)
        (&allowed, costs + near, far - near + 1, sums + near, reach - near, cells + near);
        far = reach;
        near += !gap;
        for (int32_t t = near; t <= far; t++) {
            lengths[i * stride + t] = (uint8_t)(cells[t] & EM_MAX_BINS);
            costs[t] = cells[t] & ~EM_MAX_BINS;
        }
    }
    int32_t start = near;
    for (int32_t t = near; t <= far; t++) start = costs[t] < costs[start] ? t : start;
    segments->steps = start;
    for (int32_t i = 0; i < segments->count; i++) start -= segments->lengths[i] = lengths[i * stride + start];
}
