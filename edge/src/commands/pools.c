#include "commands/pools.h"

#include "base/fixed.h"

enum { EMPTY_COST = 1 << 15 };

void em_pools_load(em_pools *pools, em_reader *reader, int32_t columns) {
    pools->columns = columns;
    pools->members = em_take(reader, (size_t)columns, 1);
}

void em_fill_pools(const em_pools *pools, int32_t *costs, int16_t *misfits) {
    for (int32_t pool = 0; pool < EM_POOLS; pool++) {
        int32_t cost = EMPTY_COST, misfit = 0;
        for (int32_t column = 0; column < pools->columns; column++) {
            if (!(pools->members[column] >> pool & 1) || costs[column] >= cost) continue;
            cost = costs[column];
            misfit = misfits[column];
        }
        costs[pools->columns + pool] = cost;
        misfits[pools->columns + pool] = (int16_t)em_clamp(misfit, 0, INT16_MAX);
    }
}
