/* The keyword search's kernel, over the lanes and with the names that the including file defines. */

void KERNEL(best_lengths)(const em_lengths *lengths, const int32_t *costs, int32_t known, const int32_t *sums,
                          int32_t count, int32_t *cells) {
    for (int32_t t = 1; t <= count; t += LANES) {
        int32_t longest = lengths->longest < t + LANES - 1 ? lengths->longest : t + LANES - 1;
        lanes best = load(cells + t), sum = load(sums + t);
        for (int32_t length = t < known ? 1 : t - known + 1; length <= longest; length++) {
            lanes mean = as_mean(sub(sum, load(sums + t - length)), splat(lengths->reciprocals[length - 1]));
            best = least(best, add(add(mean, load(costs + t - length)), splat(lengths->extras[length - 1])));
        }
        store(cells + t, best);
    }
}
