#include "commands/verdict.h"

#include "base/fixed.h"
#include "commands/misfit.h"

enum {
    MAX_COST = 1 << 15,
    MAX_SLOPE_Q8 = 4 << 8,
    STEEPER = 3,
    BY_COUNT = UINT8_MAX + 1,
    PER_COST = EARMARK_SCORE_ONE / EM_NAT
};

void em_tests_load(em_tests *tests, em_reader *reader, uint32_t labels) {
    tests->slope_q8 = em_take_int(reader, 1, MAX_SLOPE_Q8);
    tests->ease = em_take_int(reader, 0, MAX_COST);
    tests->before = em_take_int(reader, 0, MAX_COST);
    tests->after = em_take_int(reader, 0, MAX_COST);
    tests->least_lead = em_take_int(reader, 0, EM_NO_RIVAL);
    tests->threshold = em_take_int(reader, INT16_MIN + 1, INT16_MAX);
    tests->least_gains = em_take(reader, BY_COUNT, sizeof(int16_t));
    tests->allowances = em_take(reader, BY_COUNT, sizeof(int16_t));
    tests->lengths = em_take(reader, labels, 1);
}

static int16_t saturated(int32_t score) { return (int16_t)em_clamp(score, INT16_MIN, INT16_MAX - 1); }

static int32_t sloped(const em_tests *tests, int32_t cost) {
    return em_clamp(cost, -MAX_COST, MAX_COST) * tests->slope_q8 / (256 / PER_COST);
}

static int32_t lesser(int32_t a, int32_t b) { return a < b ? a : b; }

/* A rival is charged to the label at which it met the path. */
static int16_t lead_of(const em_tests *tests, int32_t lead, int32_t earlier_lead) {
    return lead < earlier_lead ? saturated((lead - tests->least_lead) * PER_COST) : INT16_MAX;
}

static int32_t next_word(const em_tests *tests, const earmark_sentence *sentence, int32_t from) {
    while (from < sentence->count && !tests->lengths[sentence->labels[from]]) from++;
    return from;
}

/* Turns the misfit that stands in each word's fit into its score, and returns the lowest. */
static int32_t test_words(const em_tests *tests, earmark_sentence *sentence, int32_t words) {
    int32_t weakest = INT16_MAX, earlier = 0;
    for (int32_t i = next_word(tests, sentence, 0), next; i < sentence->count; i = next) {
        next = next_word(tests, sentence, i + 1);
        int32_t own = sentence->fits[i], later = next < sentence->count ? sentence->fits[next] : 0;
        int32_t share = em_clamp(lesser(own, earlier > later ? earlier : later), 0, MAX_COST);
        sentence->fits[i] = saturated(tests->allowances[words] - (own + share) * PER_COST);
        weakest = lesser(weakest, sentence->fits[i]);
        earlier = own;
    }
    return weakest;
}

bool em_test_sentence(const em_tests *tests, const em_graph *graph, const em_decoder *decoder,
                      earmark_sentence *sentence, em_verdict *verdict) {
    const em_token *best = &decoder->tokens[0];
    const em_mark *last = em_decoder_mark(graph, decoder, best->mark), *first = last;
    int32_t count = 0, words = 0, phones = 0;
    if (!last) return false;
    for (; first->previous != EM_NO_MARK; first = em_decoder_mark(graph, decoder, first->previous)) {
        count++;
        words += tests->lengths[first->label] > 0;
        phones += tests->lengths[first->label];
    }
    if (!words || count > EARMARK_MAX_LABELS) return false;

    int32_t later = -1; /* the word whose start is sought */
    uint32_t later_misfit = best->misfit;
    sentence->count = (uint16_t)count;
    *verdict = (em_verdict){INT16_MAX, INT16_MAX, decoder->step - first->step, 0};
    for (const em_mark *mark = last; mark; mark = em_decoder_mark(graph, decoder, mark->previous)) {
        if (mark != first) {
            int32_t earlier_lead = em_decoder_mark(graph, decoder, mark->previous)->lead;
            bool refused = mark->label == EM_NEGATION || mark->label == EM_DECOY;
            sentence->labels[--count] = mark->label;
            sentence->fits[count] = INT16_MAX;
            sentence->leads[count] =
                refused ? INT16_MIN : lead_of(tests, mark == last ? best->lead : mark->lead, earlier_lead);
            verdict->score = lesser(verdict->score, sentence->leads[count]);
            if (!tests->lengths[mark->label]) continue;
        }
        int32_t misfit = em_misfit_between(mark->misfit, later_misfit) / (EM_MISFIT_NAT / EM_NAT);
        if (later < 0) {
            sentence->after = saturated(STEEPER * PER_COST * saturated(tests->after - misfit));
            verdict->end_ago = decoder->step - mark->step;
        } else {
            sentence->fits[later] = saturated(misfit - tests->ease * tests->lengths[sentence->labels[later]]);
        }
        later = count;
        later_misfit = mark->misfit;
    }
    verdict->weakest_word = test_words(tests, sentence, words);
    int32_t intrusion = first->label - 1, gain = em_difference(first->total, decoder->total);
    sentence->before = saturated(STEEPER * sloped(tests, tests->before - intrusion));
    sentence->whole = saturated(sloped(tests, gain - tests->least_gains[lesser(phones, UINT8_MAX)]));
    verdict->score = lesser(lesser(verdict->score, verdict->weakest_word),
                            lesser(sentence->whole, lesser(sentence->before, sentence->after)));
    return true;
}
