/* What a scorer hands to the searches: a row of costs each step. Section HEAD describes it. */
#ifndef EARMARK_ROWS_H
#define EARMARK_ROWS_H

#include "base/tables.h"

/* cffi: begin */
#define EM_WINDOW 400 /* samples in a frame */
#define EM_HOP 160    /* samples from one frame to the next */
#define EM_MAX_PHONES 64
#define EM_SILENCE 0 /* its phone */
#define EM_NAT 16    /* a cost is -ln(confidence) times this, saturating at 255 */
#define EM_DB 256    /* a level is in dB, times this */
#define EM_NO_LEVEL -32768
#define EM_ROW_DB 2 /* the same, in a row */

typedef struct {
    int32_t step_frames; /* frames to a row */
    int32_t delay;       /* row r describes the audio of step r - delay */
    int32_t phones;      /* silence included */
    int32_t columns;     /* a cost for each phone; then perhaps CTC's for each and for blank, and the level */
} em_rows;

bool em_rows_load(em_rows *rows, earmark_table model);
/* cffi: end */

enum { EM_MAX_ROW = 2 * EM_MAX_PHONES + 2 };

static inline bool em_rows_have_ctc(const em_rows *rows) { return rows->columns > rows->phones; }

static inline int32_t em_blank_column(const em_rows *rows) { return 2 * rows->phones; }

/* It holds the level of step r itself, so it runs `delay` steps ahead of the costs. */
static inline int32_t em_level_column(const em_rows *rows) { return 2 * rows->phones + 1; }

static inline bool em_rows_have_level(const em_rows *rows) { return rows->columns > em_level_column(rows); }

static inline int32_t em_cost_columns(const em_rows *rows) {
    return rows->columns - em_rows_have_level(rows);
}

/* Writes the level into a row that has a column for it. */
void em_row_set_level(const em_rows *rows, uint8_t *row, int32_t level);

/* Makes a row's costs those of certain silence. */
void em_row_silence(const em_rows *rows, uint8_t *row);

/* The whole steps nearest to a time. */
static inline int32_t em_steps(const em_rows *rows, int32_t milliseconds) {
    return (milliseconds + 5 * rows->step_frames) / (10 * rows->step_frames);
}

#endif
