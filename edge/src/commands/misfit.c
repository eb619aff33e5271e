#include "commands/misfit.h"

#include "base/fixed.h"

enum { UNITS = EM_MISFIT_UNITS, MOST = 32 * EM_MISFIT_NAT - 1, NAT_BITS = 4, WEIGHT_BITS = 8 };

void em_misfits_load(em_misfits *weights, em_reader *reader, int32_t phones) {
    size_t row = UNITS * sizeof(int16_t);
    weights->phones = phones;
    weights->rest = em_take_int(reader, -MOST, MOST);
    weights->out = em_take(reader, 1, row);
    weights->by_cost = em_take(reader, 2, row);
    weights->by_doubt = em_take(reader, 2, row);
    weights->own = em_take(reader, 2 * (size_t)phones, row);
    weights->heard = em_take(reader, 2 * (size_t)phones, row);
}

void em_weigh_misfits(const em_misfits *weights, const int32_t *costs, int32_t cheapest, int32_t doubt,
                      int16_t *misfits) {
    for (int32_t state = 0; state < 2; state++) {
        const int16_t *by_cost = weights->by_cost + state * UNITS;
        int32_t shared[UNITS];
        for (int32_t u = 0; u < UNITS; u++)
            shared[u] = weights->heard[cheapest * UNITS + u] +
                        (doubt * weights->by_doubt[state * UNITS + u] >> NAT_BITS);
        for (int32_t column = state * weights->phones; column < (state + 1) * weights->phones; column++) {
            const int16_t *own = weights->own + column * UNITS;
            int32_t sum = 1 << (WEIGHT_BITS - 1);
            for (int32_t u = 0; u < UNITS; u++) {
                int32_t unit = shared[u] + own[u] + (costs[column] * by_cost[u] >> NAT_BITS);
                sum += weights->out[u] * em_clamp(unit, 0, MOST);
            }
            misfits[column] = (int16_t)em_clamp(weights->rest + (sum >> WEIGHT_BITS), -MOST, MOST);
        }
    }
    int32_t most = costs[EM_SILENCE] * (EM_MISFIT_NAT / EM_NAT);
    misfits[EM_SILENCE] = (int16_t)em_clamp(misfits[EM_SILENCE], 0, most);
}
