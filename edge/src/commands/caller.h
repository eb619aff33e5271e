/* Who is being listened to, by level: the caller, and the room behind them.
 *
 *   room       follows the upper quartile of the level, except while a sentence is under way
 *   caller     the peak level of the wake word, and of the speech since
 *   background = min(room + over_room, caller - under_caller)
 *
 * Sound below `background` may pass for silence. In a quiet room that is far below the caller, so a command
 * may be much softer than its wake word. Levels are in 1/256 dB, of the loudest mel band.
 */
#ifndef EARMARK_CALLER_H
#define EARMARK_CALLER_H

#include "base/rows.h"

/* cffi: begin */
#define EM_LEVELS 128 /* steps that are remembered */

typedef struct {
    int32_t over_room, under_caller;
    int32_t faint;           /* under the caller: background this faint cannot be their words */
    int32_t floor_over_room; /* where the scorer's tracked level is held, if the caller is louder still */
    int32_t fading;          /* of the caller's voice in a step, at the end of a sentence */
    int32_t silence_per_db;  /* the most that silence costs, for each dB above the background */
    int32_t loud_weight_q8;  /* of the cost of silence before a sentence, at the level of the caller */
    int32_t faint_cost;      /* of each step of a phone */
} em_following;

typedef struct {
    int32_t room, caller; /* or EM_NO_LEVEL */
    int32_t held;         /* frames for which the caller is a wake word's, and outlasts an utterance */
    uint32_t newest;
    int16_t levels[EM_LEVELS];
} em_caller;

void em_following_load(em_following *following, em_reader *reader);
void em_caller_init(em_caller *caller);

/* Takes the level of the latest step of audio, which is `rows->delay` ahead of the latest row. */
void em_caller_step(em_caller *caller, const em_rows *rows, int32_t level, bool under_way);

/* Takes whoever spoke those steps for the caller, for as long as a command could take. */
void em_caller_hold(em_caller *caller, int32_t nearest, int32_t farthest);

/* The highest level of the steps from `nearest` to `farthest` before the latest. */
int32_t em_caller_peak(const em_caller *caller, int32_t nearest, int32_t farthest);

/* The level round the row that is `back` before the latest row. */
int32_t em_caller_level(const em_caller *caller, const em_rows *rows, int32_t back);

/* The same, but after a sound as loud as the caller it falls only by `fading`. People drop their voices on
 * the last word, which would else pass for background and leave the sentence unfinished. */
int32_t em_fading_level(const em_following *following, const em_caller *caller, const em_rows *rows,
                        int32_t back);

/* The most that silence costs at a level, behind a caller at the level `peak`. */
int32_t em_dearest_silence(const em_following *following, const em_caller *caller, int32_t peak,
                           int32_t level);

/* A cost of silence, raised as its level nears the caller's: a scorer that has learnt to ignore other voices
 * is unsure of the first syllable of any. */
int32_t em_weighed_by_level(const em_following *following, int32_t peak, int32_t level, int32_t cost);

bool em_too_faint(const em_following *following, const em_caller *caller, int32_t level);

/* The least level that the scorer should measure its features from, or EM_NO_LEVEL. */
int32_t em_caller_floor(const em_following *following, const em_caller *caller);
/* cffi: end */

#endif
