#include "commands/pause.h"

#include <string.h>

#include "base/fixed.h"

enum {
    LOUDEST_STEP = 1 << 12,
    CALL_TAIL_MS = 270 /* a wake word that is drawn out may run on this far past its reported end */
};

void em_pause_init(em_pause *pause, int32_t length) {
    memset(pause, 0, sizeof *pause);
    pause->length = length;
}

void em_pause_step(em_pause *pause, int32_t silence) {
    memmove(pause->silences + 1, pause->silences, (size_t)(pause->length - 1) * sizeof *pause->silences);
    pause->silences[0] = (uint16_t)silence;
    pause->steps++;
}

static uint32_t square(int32_t cost) {
    uint32_t bounded = (uint32_t)em_clamp(cost, 0, LOUDEST_STEP);
    return bounded * bounded;
}

static int32_t root(uint32_t squares) {
    uint32_t found = 0;
    for (uint32_t bit = 1u << 15; bit; bit >>= 1)
        if ((found | bit) * (found | bit) <= squares) found |= bit;
    return (int32_t)found;
}

em_pause_sound em_sound_in_pause(const em_pause *pause, const em_following *following,
                                 const em_caller *caller, const em_rows *rows, int32_t back) {
    int32_t peak = em_clamp(em_caller_peak(caller, back, back + rows->delay), caller->caller, INT16_MAX);
    uint32_t squares = 0, loud_squares = 0;
    for (int32_t i = 0; i < pause->length; i++) {
        if (!pause->silences[i]) continue;
        int32_t level = em_caller_level(caller, rows, back + 1 + i);
        int32_t cost = em_clamp(em_dearest_silence(following, caller, peak, level), 0, pause->silences[i]);
        bool may_be_call =
            caller->held && pause->steps - (uint32_t)i <= (uint32_t)em_steps(rows, CALL_TAIL_MS);
        squares += square(cost);
        loud_squares += square(may_be_call ? cost : em_weighed_by_level(following, peak, level, cost));
    }
    return (em_pause_sound){root(squares), root(loud_squares)};
}
