/* The pause that a sentence must follow, and how much sound there was in it. */
#ifndef EARMARK_PAUSE_H
#define EARMARK_PAUSE_H

#include "commands/caller.h"

enum { EM_MAX_PAUSE = 64 }; /* steps */

typedef struct {
    uint16_t silences[EM_MAX_PAUSE]; /* what silence cost at each of the last steps, whoever spoke */
    int32_t length;
    uint32_t steps; /* since the grammar was opened, modulo 2^32 */
} em_pause;

/* Each is the root of the summed squares of what silence cost. Only the test takes the one that is weighed by
 * level: the search would rather hide a loud sound in the first word. */
typedef struct {
    int32_t plain, weighed;
} em_pause_sound;

void em_pause_init(em_pause *pause, int32_t length);
void em_pause_step(em_pause *pause, int32_t silence);

/* Before the row that is `back` before the latest. Whoever begins a sentence there is the caller, and the
 * levels run far enough ahead of the rows to tell how loud they are. */
em_pause_sound em_sound_in_pause(const em_pause *pause, const em_following *following,
                                 const em_caller *caller, const em_rows *rows, int32_t back);

#endif
