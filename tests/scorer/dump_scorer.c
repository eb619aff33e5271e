/* Reads a table's size, the table and samples. Writes every power spectrum, mel band, logit and cost.
 * With an argument it uses the dot-product kernels unasked, for an emulator that has them but does not say
 * so. */
#include <stdio.h>

#include "kernels/kernels.h"
#include "scorer/network/standard.h"

int main(int argc, char **argv) {
    (void)argv;
    static uint64_t blob[1 << 15], state[1 << 11], history[1 << 11], scratch[1 << 10];
    static int16_t samples[1 << 16];
    uint32_t size;
    if (fread(&size, sizeof size, 1, stdin) != 1 || size > sizeof blob || !fread(blob, size, 1, stdin))
        return 1;
    size_t count = fread(samples, sizeof *samples, sizeof samples / sizeof *samples, stdin);
    earmark_table table = {blob, size};
    em_rows rows;
    em_standard scorer;
    if (!em_rows_load(&rows, table) || !em_standard_load(&scorer, table, &rows)) return 1;
    em_standard_init(&scorer, state);
    em_network_init(&scorer.network, history);
    if (argc > 1)
        scorer.network.stem.kernels = scorer.network.up.kernels = scorer.network.head.kernels = EM_NEON_DOT;
    putchar(scorer.network.up.kernels);

    for (const int16_t *frame = samples; frame + EM_WINDOW <= samples + count; frame += EM_HOP) {
        int32_t bands[EM_MAX_BANDS], exponent = em_spectrum_power(&scorer.spectrum, frame, (void *)scratch);
        em_spectrum_log_mel(&scorer.spectrum, (void *)scratch, exponent, bands);
        fwrite(scratch, sizeof(uint32_t), EM_PLANE, stdout);
        fwrite(bands, sizeof *bands, (size_t)scorer.spectrum.bands, stdout);

        const int32_t *logits = em_network_step(&scorer.network, history, scratch, (const int8_t *)frame + 1);
        fwrite(logits, sizeof *logits, (size_t)scorer.columns, stdout);

        uint8_t row[EM_MAX_ROW];
        em_standard_step(&scorer, state, scratch, frame, row);
        fwrite(row, 1, (size_t)scorer.columns, stdout);
    }
    return 0;
}
