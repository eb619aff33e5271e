#include "scorer/scorer.h"

#include <string.h>

/* A constant condition leaves no call behind, so a build without `classic` need not link it. */
#ifdef EARMARK_NO_CLASSIC
#define IS_CLASSIC(scorer) false
#else
#define IS_CLASSIC(scorer) (scorer)->is_classic
#endif

/* The state of the model's own scorer follows this. */
typedef struct {
    int32_t filled;      /* samples of the frame */
    int32_t frames_left; /* until a step ends */
    int32_t rows_early;  /* still to come that describe the time before the audio */
    int16_t frame[EM_WINDOW];
    uint8_t row[];
} framing;

bool em_scorer_load(em_scorer *scorer, earmark_table model) {
    if (!em_rows_load(&scorer->rows, model)) return false;
    scorer->is_classic = em_section(model, "KSVM").ok;
    return IS_CLASSIC(scorer) ? em_classic_load(&scorer->as.classic, model, &scorer->rows)
                              : em_standard_load(&scorer->as.standard, model, &scorer->rows);
}

static size_t framing_bytes(const em_scorer *scorer) {
    return em_align(sizeof(framing) + (size_t)scorer->rows.columns);
}

size_t em_scorer_state_bytes(const em_scorer *scorer) {
    return framing_bytes(scorer) + (IS_CLASSIC(scorer) ? em_classic_state_bytes(&scorer->as.classic)
                                                       : em_standard_state_bytes(&scorer->as.standard));
}

size_t em_scorer_scratch_bytes(const em_scorer *scorer) {
    return IS_CLASSIC(scorer) ? em_classic_scratch_bytes(&scorer->as.classic)
                              : em_standard_scratch_bytes(&scorer->as.standard);
}

void em_scorer_init(const em_scorer *scorer, void *state) {
    framing *own = state;
    void *inner = (uint8_t *)state + framing_bytes(scorer);
    own->filled = 0;
    own->frames_left = scorer->rows.step_frames;
    own->rows_early = scorer->rows.delay;
    if (IS_CLASSIC(scorer))
        em_classic_init(&scorer->as.classic, inner);
    else
        em_standard_init(&scorer->as.standard, inner);
}

/* Scores the full frame, and moves on a hop. True if that gave a row. */
static bool take_frame(const em_scorer *scorer, framing *own, void *scratch) {
    void *inner = (uint8_t *)own + framing_bytes(scorer);
    uint8_t *row = --own->frames_left ? NULL : own->row;
    if (IS_CLASSIC(scorer))
        em_classic_step(&scorer->as.classic, inner, scratch, own->frame, row);
    else
        em_standard_step(&scorer->as.standard, inner, scratch, own->frame, row);
    own->filled = EM_WINDOW - EM_HOP;
    memmove(own->frame, own->frame + EM_HOP, (EM_WINDOW - EM_HOP) * sizeof *own->frame);
    if (!row) return false;
    em_row_set_level(&scorer->rows, row, em_scorer_level(scorer, own));
    own->frames_left = scorer->rows.step_frames;
    if (!own->rows_early) return true;
    own->rows_early--;
    return false;
}

const uint8_t *em_scorer_feed(const em_scorer *scorer, void *state, void *scratch, const int16_t *samples,
                              size_t count, size_t *used) {
    framing *own = state;
    while (*used < count) {
        size_t room = (size_t)(EM_WINDOW - own->filled), taken = count - *used < room ? count - *used : room;
        memcpy(own->frame + own->filled, samples + *used, taken * sizeof *samples);
        own->filled += (int32_t)taken;
        *used += taken;
        if (taken == room && take_frame(scorer, own, scratch)) return own->row;
    }
    return NULL;
}

const uint8_t *em_scorer_pad(const em_scorer *scorer, void *state, void *scratch) {
    framing *own = state;
    int16_t last = own->filled ? own->frame[own->filled - 1] : 0;
    do {
        while (own->filled < EM_WINDOW) own->frame[own->filled++] = last;
    } while (!take_frame(scorer, own, scratch));
    return own->row;
}

void em_scorer_keep_early_rows(void *state) { ((framing *)state)->rows_early = 0; }

const int8_t *em_scorer_features(const em_scorer *scorer, const void *state) {
    return em_standard_features((const uint8_t *)state + framing_bytes(scorer));
}

int32_t em_scorer_level(const em_scorer *scorer, const void *state) {
    return IS_CLASSIC(scorer) ? 0 : em_standard_level((const uint8_t *)state + framing_bytes(scorer));
}

void em_scorer_hold(const em_scorer *scorer, void *state, int32_t level) {
    if (!IS_CLASSIC(scorer)) em_standard_hold((uint8_t *)state + framing_bytes(scorer), level);
}
