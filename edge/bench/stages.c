/* stages STAGE MODEL KEYWORDS INPUT
 *
 * Runs samples through the scorer as far as STAGE, or rows through the search, and prints the CPU seconds
 * that took. The stages are in STAGES. `product` is apart: it times the dense kernel on weights that stay in
 * the cache, and prints the seconds for one multiply-add. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../tools/tools.h"
#include "scorer/network/standard.h"

enum { NOTHING, SPECTRUM, FEATURES, NETWORK, SEARCH, PRODUCT };
static const char *const STAGES[] = {"nothing", "spectrum", "features", "network", "search", "product"};
enum { ROOM = 1 << 26, CACHE_LINE = 64, PRODUCT_ROWS = 64, PRODUCTS = 100000 };

static void *room(void) { return aligned_alloc(CACHE_LINE, ROOM); }

static earmark_table read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    void *data = room();
    if (!file || !data) exit(EXIT_FAILURE);
    earmark_table table = {data, fread(data, 1, ROOM, file)};
    fclose(file);
    return table;
}

static void score(const em_standard *scorer, int32_t step_frames, int stage, const int16_t *samples,
                  size_t count, void *state, void *scratch) {
    uint8_t row[EM_MAX_ROW];
    int32_t frames = 0;
    for (size_t at = 0; at + EM_WINDOW <= count; at += EM_HOP) {
        bool wanted = stage == NETWORK && ++frames % step_frames == 0;
        if (stage == SPECTRUM)
            em_spectrum_power(&scorer->spectrum, samples + at, scratch);
        else
            em_standard_step(scorer, state, scratch, samples + at, wanted ? row : NULL);
    }
}

static void spot(earmark *spotter, const uint8_t *rows, size_t count, size_t columns) {
    earmark_event event;
    for (size_t used = 0; used < count;) {
        used += em_process_rows(spotter, rows + used * columns, count - used);
        while (earmark_poll(spotter, &event)) continue;
    }
}

int main(int argc, char **argv) {
    if (argc != 5) return EXIT_FAILURE;
    int stage = NOTHING;
    while (strcmp(STAGES[stage], argv[1]))
        if (++stage > PRODUCT) return EXIT_FAILURE;
    earmark_config config = {.model = read_file(argv[2]), .keywords = read_file(argv[3])};
    earmark_table input = read_file(argv[4]);
    void *spotter = room(), *state = room(), *scratch = room();
    em_rows rows;
    em_standard scorer;
    if (!state || !scratch || earmark_init(spotter, ROOM, &config) != EARMARK_OK ||
        !em_rows_load(&rows, config.model) || !em_standard_load(&scorer, config.model, &rows))
        return EXIT_FAILURE;
    em_standard_init(&scorer, state);

    const em_matrix *up = &scorer.network.up;
    int32_t product_rows = up->rows < PRODUCT_ROWS ? up->rows : PRODUCT_ROWS;
    double share = stage == PRODUCT ? 1.0 / PRODUCTS / product_rows / up->columns : 1;
    size_t count = input.size / sizeof(int16_t);
    clock_t began = clock();
    if (stage == PRODUCT)
        for (int i = 0; i < PRODUCTS; i++) em_matrix_product(up, state, 0, product_rows, scratch);
    else if (stage == SEARCH)
        spot(spotter, input.data, input.size / (size_t)rows.columns, (size_t)rows.columns);
    else if (stage != NOTHING)
        score(&scorer, rows.step_frames, stage, input.data, count, state, scratch);
    printf("%g\n", share * (double)(clock() - began) / CLOCKS_PER_SEC);
    return EXIT_SUCCESS;
}
