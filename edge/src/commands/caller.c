#include "commands/caller.h"

#include "base/fixed.h"

enum {
    MAX_DB = 100 * EM_DB,
    MAX_COST = 1 << 12,
    RISE = 15,                 /* of the room, each frame: 6 dB a second */
    FALL = 5,                  /* of the room, and of a caller who is not held */
    DEEPEST_ROOM = 36 * EM_DB, /* under any sound: so it need not climb all the way from digital silence */
    SYLLABLE_MS = 60,          /* either way: a consonant takes the level of its vowel */
    FADING_MS = 600,
    LOUD_RAMP = 10 * EM_DB,
    HELD_FRAMES = 1500,
    FLOOR_UNDER_CALLER = 2 * EM_DB
};

static int32_t lesser(int32_t a, int32_t b) { return a < b ? a : b; }

void em_following_load(em_following *following, em_reader *reader) {
    following->over_room = em_take_int(reader, -MAX_DB, MAX_DB);
    following->under_caller = em_take_int(reader, 0, MAX_DB);
    following->faint = em_take_int(reader, following->under_caller, MAX_DB);
    following->floor_over_room = em_take_int(reader, -MAX_DB, MAX_DB);
    following->fading = em_take_int(reader, 0, MAX_DB);
    following->silence_per_db = em_take_int(reader, 0, MAX_COST);
    following->loud_weight_q8 = em_take_int(reader, 256, 4 * 256);
    following->faint_cost = em_take_int(reader, 0, MAX_COST);
}

void em_caller_init(em_caller *caller) {
    *caller = (em_caller){.room = EM_NO_LEVEL, .caller = EM_NO_LEVEL};
    for (int32_t i = 0; i < EM_LEVELS; i++) caller->levels[i] = EM_NO_LEVEL;
}

int32_t em_caller_peak(const em_caller *caller, int32_t nearest, int32_t farthest) {
    int32_t peak = EM_NO_LEVEL;
    for (int32_t back = nearest < 0 ? 0 : nearest; back <= farthest && back < EM_LEVELS; back++) {
        int32_t level = caller->levels[(caller->newest - (uint32_t)back) % EM_LEVELS];
        if (level > peak) peak = level;
    }
    return peak;
}

void em_caller_hold(em_caller *caller, int32_t nearest, int32_t farthest) {
    caller->caller = em_caller_peak(caller, nearest, farthest);
    caller->held = HELD_FRAMES;
}

int32_t em_caller_level(const em_caller *caller, const em_rows *rows, int32_t back) {
    int32_t reach = em_steps(rows, SYLLABLE_MS);
    return em_caller_peak(caller, rows->delay + back - reach, rows->delay + back + reach);
}

int32_t em_fading_level(const em_following *following, const em_caller *caller, const em_rows *rows,
                        int32_t back) {
    int32_t level = em_caller_level(caller, rows, back);
    int32_t syllable = rows->delay + back + em_steps(rows, SYLLABLE_MS);
    for (int32_t ago = 1; ago <= em_steps(rows, FADING_MS); ago++) {
        int32_t was = em_caller_peak(caller, syllable + ago, syllable + ago),
                faded = was - ago * following->fading;
        if (was >= caller->caller - following->under_caller && faded > level) level = faded;
    }
    return level;
}

void em_caller_step(em_caller *caller, const em_rows *rows, int32_t level, bool under_way) {
    caller->levels[++caller->newest % EM_LEVELS] = (int16_t)em_clamp(level, EM_NO_LEVEL, INT16_MAX);
    int32_t now = em_caller_level(caller, rows, 0);
    if (caller->room == EM_NO_LEVEL) caller->room = now;
    if (now < caller->room)
        caller->room -= FALL * rows->step_frames;
    else if (!under_way)
        caller->room += RISE * rows->step_frames;
    caller->room = em_clamp(caller->room, now - DEEPEST_ROOM, INT16_MAX);
    caller->held -= lesser(caller->held, rows->step_frames);
    if (!caller->held)
        caller->caller = em_clamp(caller->caller - FALL * rows->step_frames, EM_NO_LEVEL, INT16_MAX);
}

int32_t em_dearest_silence(const em_following *following, const em_caller *caller, int32_t peak,
                           int32_t level) {
    int32_t background = lesser(caller->room + following->over_room, peak - following->under_caller);
    return level <= background ? 0 : (level - background) * following->silence_per_db / EM_DB;
}

int32_t em_weighed_by_level(const em_following *following, int32_t peak, int32_t level, int32_t cost) {
    int32_t loudness = em_clamp(level - peak + following->under_caller + LOUD_RAMP, 0, LOUD_RAMP);
    return cost * (256 + (following->loud_weight_q8 - 256) * loudness / LOUD_RAMP) / 256;
}

bool em_too_faint(const em_following *following, const em_caller *caller, int32_t level) {
    return level < lesser(caller->room + following->over_room, caller->caller - following->faint);
}

int32_t em_caller_floor(const em_following *following, const em_caller *caller) {
    int32_t floor = lesser(caller->room + following->floor_over_room, caller->caller - FLOOR_UNDER_CALLER);
    return floor < EM_NO_LEVEL ? EM_NO_LEVEL : floor;
}
