#include "base/rows.h"

#include <string.h>

#include "base/fixed.h"

bool em_rows_load(em_rows *rows, earmark_table model) {
    em_reader reader = em_section(model, "HEAD");
    rows->step_frames = em_take_int(&reader, 1, 4);
    rows->delay = em_take_int(&reader, 0, 20 / rows->step_frames);
    rows->phones = em_take_int(&reader, 2, EM_MAX_PHONES);
    rows->columns = em_take_int(&reader, rows->phones, 2 * rows->phones + 2);
    em_take(&reader, (size_t)rows->phones, 4); /* their names, which only the host needs */
    return em_finished(&reader) && (rows->columns == rows->phones || rows->columns > em_blank_column(rows));
}

void em_row_set_level(const em_rows *rows, uint8_t *row, int32_t level) {
    if (em_rows_have_level(rows))
        row[em_level_column(rows)] = (uint8_t)em_clamp(level / (EM_DB / EM_ROW_DB), 0, UINT8_MAX);
}

void em_row_silence(const em_rows *rows, uint8_t *row) {
    memset(row, UINT8_MAX, (size_t)em_cost_columns(rows));
    row[EM_SILENCE] = row[em_rows_have_ctc(rows) ? em_blank_column(rows) : EM_SILENCE] = 0;
}
