/* The pipeline: scorer -> keyword search -> trigger -> event, with the commands stage beside the search.
 * With a scout, the cascade lies between the scorer and the search. */
#include "earmark.h"

#include <string.h>

#include "cascade/cascade.h"
#include "commands/commands.h"
#include "commands/window.h"
#include "keywords/6_trigger.h"
#include "scorer/scorer.h"

/* A constant condition leaves no call behind, so a build without commands need not link them. */
#ifdef EARMARK_NO_COMMANDS
#define WITH_COMMANDS false
#else
#define WITH_COMMANDS true
#endif
#define HAS_COMMANDS(plan) (WITH_COMMANDS && (plan)->commands_at)

#ifdef EARMARK_NO_CASCADE
#define WITH_CASCADE false
#else
#define WITH_CASCADE true
#endif
#define HAS_CASCADE(plan) (WITH_CASCADE && (plan)->cascade_at)

/* The loaded stages, and where in the block each keeps its state. */
typedef struct {
    em_scorer scorer;
    em_search search;
    size_t scorer_at, search_at, scratch_at, bytes;
    size_t cascade_at, commands_at; /* an optional stage lies before its state; 0 if there is none */
} layout;

/* Speech is a run of rows in which silence has a confidence under one half. */
enum { LEAST_SPEECH_MS = 90, HALF_COST = 11 };

typedef enum { HEARING, PAUSED, PADDING, ENDED } phase;

struct earmark {
    layout plan;
    uint64_t position;
    uint64_t origin; /* the position at which this stream began */
    uint64_t speech_end;
    int32_t speech_rows; /* in a run, up to the number that counts as speech */
    phase phase;
    em_trigger trigger;
    em_trigger near_misses; /* apart, so that asking for them changes no other event */
    earmark_event next;
    size_t sentence_at; /* of the next event, or 0 */
    bool has_next;
    bool commands_open, report_not_understood;
    em_window window;
    uint64_t window_samples;
    uint64_t called_from, called_until; /* the last keyword */
    int32_t near_margin;
    uint8_t live[]; /* [keyword], then a bit for each that says whether it wakes */
};

static void *part(earmark *spotter, size_t at) { return (uint8_t *)spotter + at; }

static const em_cascade *cascade_of(earmark *spotter) { return part(spotter, spotter->plan.cascade_at); }

static void *cascade_state(earmark *spotter) {
    return part(spotter, spotter->plan.cascade_at + em_align(sizeof(em_cascade)));
}

static const em_commands *commands_of(earmark *spotter) { return part(spotter, spotter->plan.commands_at); }

static void *commands_state(earmark *spotter) {
    return part(spotter, spotter->plan.commands_at + em_align(sizeof(em_commands)));
}

/* Adds a part to the end of the plan, and says where it is. */
static size_t reserve(layout *plan, size_t bytes) {
    plan->bytes += em_align(bytes);
    return plan->bytes - em_align(bytes);
}

/* The same for a loaded stage, which is copied to the block if that has room. */
static size_t keep(layout *plan, uint8_t *block, size_t room, const void *stage, size_t bytes) {
    size_t at = reserve(plan, bytes);
    if (block && plan->bytes <= room) memcpy(block + at, stage, bytes);
    return at;
}

static earmark_status load(layout *plan, const earmark_config *config, void *block, size_t room) {
    union {
        em_cascade cascade;
        em_commands commands;
    } stage;
    if (!em_table_valid(config->model) || !em_scorer_load(&plan->scorer, config->model))
        return EARMARK_BAD_MODEL;
    earmark_status status = em_search_load(&plan->search, config->model, config->keywords);
    if (status != EARMARK_OK) return status;
    size_t keywords = plan->search.keywords.keyword_count, scratch = em_search_scratch_bytes(&plan->search);
    plan->bytes = plan->cascade_at = plan->commands_at = 0;
    reserve(plan, sizeof(earmark) + keywords + keywords / 8 + 1);
    if (WITH_CASCADE && em_scout_table(config->keywords).size) {
        status = em_cascade_load(&stage.cascade, &plan->scorer, &plan->search, config);
        if (status != EARMARK_OK) return status;
        if (!em_scorer_load(&plan->scorer, em_scout_table(config->model)) ||
            !em_cascade_takes(&stage.cascade, &plan->scorer))
            return EARMARK_BAD_MODEL;
        plan->cascade_at = keep(plan, block, room, &stage, sizeof stage.cascade);
        reserve(plan, em_cascade_state_bytes(&stage.cascade));
        scratch = em_larger(scratch, em_cascade_scratch_bytes(&stage.cascade));
    }
    plan->scorer_at = reserve(plan, em_scorer_state_bytes(&plan->scorer));
    plan->search_at = reserve(plan, em_search_state_bytes(&plan->search));
    if (config->grammar.size) {
        if (!WITH_COMMANDS || !em_commands_load(&stage.commands, config->grammar, &plan->scorer.rows))
            return EARMARK_BAD_GRAMMAR;
        plan->commands_at = keep(plan, block, room, &stage, sizeof stage.commands);
        reserve(plan, em_commands_state_bytes(&stage.commands));
        scratch = em_larger(scratch, em_commands_scratch_bytes(&stage.commands));
    }
    plan->scratch_at = reserve(plan, em_larger(scratch, em_scorer_scratch_bytes(&plan->scorer)));
    return EARMARK_OK;
}

earmark_status earmark_size(const earmark_config *config, size_t *bytes) {
    layout plan;
    earmark_status status = load(&plan, config, NULL, 0);
    *bytes = status == EARMARK_OK ? plan.bytes : 0;
    return status;
}

/* Forgets all audio: what comes next is a new stream. */
static void restart(earmark *spotter) {
    const layout *plan = &spotter->plan;
    spotter->origin = spotter->position;
    spotter->speech_rows = 0;
    if (spotter->phase != PAUSED) spotter->phase = HEARING;
    memset(&spotter->trigger, 0, sizeof spotter->trigger);
    memset(&spotter->near_misses, 0, sizeof spotter->near_misses);
    em_scorer_init(&plan->scorer, part(spotter, plan->scorer_at));
    em_search_init(&plan->search, part(spotter, plan->search_at));
    if (HAS_CASCADE(plan)) {
        em_scorer_keep_early_rows(part(spotter, plan->scorer_at));
        em_cascade_init(cascade_of(spotter), cascade_state(spotter));
    }
    spotter->has_next = false;
    spotter->called_until = 0;
    if (!HAS_COMMANDS(plan)) return;
    if (spotter->window.open)
        em_commands_resume(commands_of(spotter), commands_state(spotter));
    else
        em_commands_init(commands_of(spotter), commands_state(spotter));
    if (!spotter->commands_open) em_commands_close(commands_of(spotter), commands_state(spotter));
}

earmark_status earmark_init(earmark *spotter, size_t bytes, const earmark_config *config) {
    if (!spotter || (uintptr_t)spotter % 8 || bytes < sizeof *spotter) return EARMARK_BAD_BLOCK;
    memset(spotter, 0, sizeof *spotter);
    earmark_status status = load(&spotter->plan, config, spotter, bytes);
    if (status != EARMARK_OK) return status;
    if (bytes < spotter->plan.bytes) return EARMARK_BAD_BLOCK;
    size_t keywords = spotter->plan.search.keywords.keyword_count;
    memset(spotter->live, true, keywords);
    memset(spotter->live + keywords, 0, keywords / 8 + 1);
    spotter->window_samples = EM_USUAL_WINDOW;
    spotter->commands_open = true;
    restart(spotter);
    return EARMARK_OK;
}

static int64_t rows_heard(earmark *spotter) { return em_search_now(part(spotter, spotter->plan.search_at)); }

/* While the large network sleeps, the search lags behind this. */
static int64_t rows_scored(earmark *spotter) {
    int64_t scouted =
        HAS_CASCADE(&spotter->plan) ? em_cascade_now(cascade_of(spotter), cascade_state(spotter)) : 0;
    return scouted > rows_heard(spotter) ? scouted : rows_heard(spotter);
}

static uint64_t step_samples(const earmark *spotter) {
    return (uint64_t)spotter->plan.scorer.rows.step_frames * EM_HOP;
}

/* Where a row's audio begins. A frame stands for the hop at the middle of its window. */
static uint64_t sample_of(const earmark *spotter, int64_t row) {
    uint64_t sample = spotter->origin;
    if (row > 0) sample += (uint64_t)row * step_samples(spotter) + (EM_WINDOW - EM_HOP) / 2;
    return sample < spotter->position ? sample : spotter->position;
}

static void report(earmark *spotter, earmark_kind kind, int64_t start, int64_t end, int32_t score) {
    spotter->next = (earmark_event){.start = sample_of(spotter, start),
                                    .end = sample_of(spotter, end),
                                    .emitted = spotter->position,
                                    .kind = kind,
                                    .score = score};
    spotter->sentence_at = 0;
    spotter->has_next = true;
}

static void report_command(earmark *spotter, const em_command *heard) {
    int64_t start = rows_heard(spotter) - heard->start_ago, end = rows_heard(spotter) - heard->end_ago;
    bool wanted = spotter->window.open ? em_window_was_tried(&spotter->window, sample_of(spotter, end))
                                       : spotter->report_not_understood;
    if (!heard->understood && !wanted) return;
    if (heard->understood && spotter->window.open) earmark_close_commands(spotter);
    report(spotter, heard->understood ? EARMARK_COMMAND : EARMARK_NOT_UNDERSTOOD, start, end, heard->score);
    if (heard->sentence)
        spotter->sentence_at = (size_t)((const uint8_t *)heard->sentence - (uint8_t *)spotter);
}

static void report_window(earmark *spotter, earmark_kind kind, uint64_t start, uint64_t end) {
    report(spotter, kind, 0, 0, spotter->window.score);
    spotter->next.start = start;
    spotter->next.end = end;
    spotter->next.keyword = spotter->window.keyword;
}

static void expire_window(earmark *spotter) {
    spotter->window.open = false;
    spotter->window.expired = true;
}

static uint8_t *wake_bits(earmark *spotter, uint32_t keyword) {
    return spotter->live + spotter->plan.search.keywords.keyword_count + keyword / 8;
}

static void open_commands(earmark *spotter, uint64_t from);

/* Within a sentence a wake word may be one of its words, and then only gives it more time. */
static void wake(earmark *spotter, const earmark_event *call) {
    if (!(spotter->window.open && earmark_commands_busy(spotter))) open_commands(spotter, call->end);
    spotter->window = (em_window){.open = true,
                                  .keyword = call->keyword,
                                  .score = call->score,
                                  .start = call->start,
                                  .from = call->end,
                                  .deadline = call->end + spotter->window_samples,
                                  .woken = true};
}

static void report_keyword(earmark *spotter, earmark_kind kind, const em_candidate *winner) {
    uint32_t keyword = spotter->plan.search.keywords.pronunciations[winner->pronunciation].keyword;
    if (!spotter->live[keyword]) return;
    report(spotter, kind, winner->start, winner->end, winner->score_q10);
    spotter->next.keyword = keyword;
    if (kind != EARMARK_KEYWORD) return;
    spotter->called_from = spotter->next.start;
    spotter->called_until = spotter->next.end;
    if (*wake_bits(spotter, keyword) >> keyword % 8 & 1) wake(spotter, &spotter->next);
}

/* Whether there is an event to poll, once the triggers have been asked for theirs. */
static bool event_ready(earmark *spotter) {
    const em_keywords *keywords = &spotter->plan.search.keywords;
    const em_candidate *winner;
    em_window *window = &spotter->window;
    if (!spotter->has_next && window->woken) {
        window->woken = false;
        report_window(spotter, EARMARK_WOKEN, window->start, window->from);
    }
    while (!spotter->has_next && (winner = em_trigger_take(&spotter->trigger)))
        if (em_passes(keywords, winner)) report_keyword(spotter, EARMARK_KEYWORD, winner);
    while (!spotter->has_next && (winner = em_trigger_take(&spotter->near_misses)))
        if (!em_trigger_explains(&spotter->trigger, keywords, winner))
            report_keyword(spotter, EARMARK_NEAR_MISS, winner);
    if (!spotter->has_next && window->expired) {
        earmark_close_commands(spotter);
        report_window(spotter, EARMARK_TIMED_OUT, window->from, spotter->position);
    }
    return spotter->has_next;
}

static void settle(earmark *spotter, bool all) {
    const void *found = part(spotter, spotter->plan.search_at);
    void *scratch = part(spotter, spotter->plan.scratch_at);
    em_trigger_settle(&spotter->trigger, &spotter->plan.search, found, scratch, spotter->live, all);
    em_trigger_settle(&spotter->near_misses, &spotter->plan.search, found, scratch, spotter->live, all);
}

/* A keyword that falls short of a strict threshold still competes, or a laxer one that sounds like
 * it would fire in its place. One with a word in doubt does not. */
static void find_keywords(earmark *spotter, const uint8_t *row, bool scored) {
    const em_search *search = &spotter->plan.search;
    const em_keywords *keywords = &search->keywords;
    void *state = part(spotter, spotter->plan.search_at);
    uint32_t *proposals = part(spotter, spotter->plan.scratch_at);
    uint32_t count = em_search_step(search, state, proposals, row);
    for (uint32_t i = 0; scored && i < count; i++) {
        const em_pronunciation *proposed = &keywords->pronunciations[proposals[i]];
        if (!spotter->live[proposed->keyword]) continue;
        int32_t features[EM_FEATURE_COUNT];
        em_candidate candidate = em_search_rescore(search, state, proposals, proposals[i],
                                                   em_raw_for(proposed, keywords->floor_q10), features);
        if (candidate.score_q10 >= keywords->floor_q10 &&
            em_search_verify(search, state, proposals, &candidate))
            em_trigger_offer(&spotter->trigger, keywords, &candidate);
        int64_t shortfall = (int64_t)proposed->threshold_q10 - candidate.score_q10;
        if (!proposed->decoy && shortfall > 0 && shortfall <= spotter->near_margin)
            em_trigger_offer(&spotter->near_misses, keywords, &candidate);
    }
    settle(spotter, false);
}

static void follow_speech(earmark *spotter, const uint8_t *row) {
    if (row[EM_SILENCE] <= HALF_COST)
        spotter->speech_rows = 0;
    else if (spotter->speech_rows + 1 < em_steps(&spotter->plan.scorer.rows, LEAST_SPEECH_MS))
        spotter->speech_rows++;
    else
        spotter->speech_end = sample_of(spotter, rows_scored(spotter));
}

static void find_commands(earmark *spotter, const uint8_t *row, int32_t level) {
    const layout *plan = &spotter->plan;
    void *scorer = part(spotter, plan->scorer_at), *state = commands_state(spotter);
    em_command heard;
    if (!WITH_COMMANDS) return;
    if (em_commands_step(commands_of(spotter), state, part(spotter, plan->scratch_at), row, level, &heard))
        report_command(spotter, &heard);
    em_scorer_hold(&plan->scorer, scorer, em_commands_floor(commands_of(spotter), state));
    if (em_window_is_late(&spotter->window, spotter->position, earmark_commands_busy(spotter)))
        expire_window(spotter);
}

static void hear(earmark *spotter, em_due due) {
    find_keywords(spotter, due.row, due.scored);
    if (HAS_COMMANDS(&spotter->plan)) find_commands(spotter, due.row, due.level);
}

/* A stretch is heard whole. Keywords wait in the trigger meanwhile, and commands are closed. */
static void catch_up(earmark *spotter) {
    void *scratch = part(spotter, spotter->plan.scratch_at);
    em_due due;
    while (WITH_CASCADE && em_cascade_next(cascade_of(spotter), cascade_state(spotter), scratch, &due))
        hear(spotter, due);
}

static int32_t level_now(earmark *spotter) {
    return em_scorer_level(&spotter->plan.scorer, part(spotter, spotter->plan.scorer_at));
}

static void take_row(earmark *spotter, const uint8_t *row) {
    const layout *plan = &spotter->plan;
    if (HAS_CASCADE(plan)) {
        em_cascade_step(cascade_of(spotter), cascade_state(spotter), part(spotter, plan->scratch_at),
                        em_scorer_features(&plan->scorer, part(spotter, plan->scorer_at)), level_now(spotter),
                        row, spotter->live);
        if ((HAS_COMMANDS(plan) && spotter->commands_open) || em_trigger_is_waiting(&spotter->trigger) ||
            em_trigger_is_waiting(&spotter->near_misses))
            em_cascade_stay(cascade_state(spotter));
        catch_up(spotter);
    } else {
        hear(spotter, (em_due){row, level_now(spotter), true});
    }
    if (rows_scored(spotter)) follow_speech(spotter, row);
}

/* Counts samples, but no further than a window's deadline. */
static size_t pass_over(earmark *spotter, size_t count) {
    const em_window *window = &spotter->window;
    uint64_t left = window->deadline > spotter->position ? window->deadline - spotter->position : 0;
    if (window->open && left < count) count = (size_t)left;
    spotter->position += count;
    if (em_window_is_late(window, spotter->position, false)) expire_window(spotter);
    return count;
}

size_t earmark_process(earmark *spotter, const int16_t *samples, size_t count) {
    const layout *plan = &spotter->plan;
    if (event_ready(spotter)) return 0;
    if (spotter->phase == PAUSED) return pass_over(spotter, count);
    if (spotter->phase != HEARING) restart(spotter);
    uint64_t before = spotter->position;
    size_t used = 0;
    do {
        const uint8_t *row = em_scorer_feed(&plan->scorer, part(spotter, plan->scorer_at),
                                            part(spotter, plan->scratch_at), samples, count, &used);
        spotter->position = before + used;
        if (row) take_row(spotter, row);
    } while (used < count && !event_ready(spotter));
    return used;
}

/* For edge/tools/tools.h. The rows are the large network's, so no scout takes part. */
size_t em_process_rows(earmark *spotter, const uint8_t *rows, size_t count) {
    const em_rows *shape = &spotter->plan.scorer.rows;
    size_t used = 0;
    for (; used < count && !event_ready(spotter); used++) {
        const uint8_t *row = rows + used * (size_t)shape->columns;
        int32_t level = em_rows_have_level(shape) ? row[em_level_column(shape)] * (EM_DB / EM_ROW_DB) : 0;
        spotter->position += step_samples(spotter);
        hear(spotter, (em_due){row, level, true});
        follow_speech(spotter, row);
    }
    return used;
}

bool earmark_poll(earmark *spotter, earmark_event *event) {
    if (!event_ready(spotter)) return false;
    *event = spotter->next;
    if (spotter->sentence_at) event->sentence = part(spotter, spotter->sentence_at);
    if (event->kind == EARMARK_COMMAND) {
        event->label_count = event->sentence->count;
        event->labels = event->sentence->labels;
    }
    spotter->has_next = false;
    return true;
}

/* Decides all that is still undecided. */
static void end_stream(earmark *spotter) {
    const layout *plan = &spotter->plan;
    em_command heard;
    settle(spotter, true);
    if (HAS_COMMANDS(plan) && em_commands_flush(commands_of(spotter), commands_state(spotter),
                                                part(spotter, plan->scratch_at), &heard))
        report_command(spotter, &heard);
    spotter->phase = ENDED;
}

bool earmark_flush(earmark *spotter, earmark_event *event) {
    const layout *plan = &spotter->plan;
    if (spotter->phase == HEARING) spotter->phase = PADDING;
    while (!earmark_poll(spotter, event)) {
        if (spotter->phase != PADDING && spotter->window.open) {
            expire_window(spotter);
            continue;
        }
        if (spotter->phase != PADDING) {
            restart(spotter);
            return false;
        }
        if ((uint64_t)rows_scored(spotter) * step_samples(spotter) < spotter->position - spotter->origin)
            take_row(spotter, em_scorer_pad(&plan->scorer, part(spotter, plan->scorer_at),
                                            part(spotter, plan->scratch_at)));
        else
            end_stream(spotter);
    }
    return true;
}

void earmark_reset(earmark *spotter) {
    spotter->position = spotter->speech_end = 0;
    if (spotter->window.open || spotter->window.expired) earmark_close_commands(spotter);
    restart(spotter);
}

uint64_t earmark_position(const earmark *spotter) { return spotter->position; }

uint64_t earmark_speech_end(const earmark *spotter) { return spotter->speech_end; }

void earmark_set_paused(earmark *spotter, bool paused) {
    if (paused == (spotter->phase == PAUSED)) return;
    spotter->phase = paused ? PAUSED : HEARING;
    restart(spotter);
}

void earmark_set_live(earmark *spotter, uint32_t keyword, bool live) {
    if (keyword < spotter->plan.search.keywords.keyword_count) spotter->live[keyword] = live;
}

void earmark_set_near_margin(earmark *spotter, int32_t margin) { spotter->near_margin = margin; }

void earmark_set_not_understood(earmark *spotter, bool reported) {
    spotter->report_not_understood = reported;
}

/* A command that was not polled is dropped: its labels lie in the state that is about to change. */
static void switch_commands(earmark *spotter, bool open) {
    spotter->commands_open = open;
    spotter->window.open = spotter->window.expired = false;
    if (spotter->sentence_at) spotter->has_next = false;
}

static uint32_t rows_since(earmark *spotter, uint64_t sample) {
    uint64_t heard = sample_of(spotter, rows_heard(spotter));
    uint32_t ago = sample >= heard ? 0 : heard - sample < INT32_MAX ? (uint32_t)(heard - sample) : INT32_MAX;
    return ago / (uint32_t)step_samples(spotter);
}

static void open_commands(earmark *spotter, uint64_t from) {
    const layout *plan = &spotter->plan;
    switch_commands(spotter, true);
    if (!HAS_COMMANDS(plan)) return;
    void *state = commands_state(spotter);
    em_commands_open(commands_of(spotter), state, rows_since(spotter, from));
    if (from && from == spotter->called_until)
        em_commands_follow(commands_of(spotter), state, rows_since(spotter, spotter->called_from),
                           rows_since(spotter, from));
}

void earmark_open_commands(earmark *spotter, uint64_t from) {
    if (HAS_CASCADE(&spotter->plan) && rows_heard(spotter) < rows_scored(spotter)) {
        em_cascade_rouse(cascade_of(spotter), cascade_state(spotter), 0);
        catch_up(spotter);
    }
    open_commands(spotter, from);
}

void earmark_open_window(earmark *spotter, uint64_t from, uint64_t samples) {
    em_window *window = &spotter->window;
    if (!HAS_COMMANDS(&spotter->plan)) return;
    if (!window->open) *window = (em_window){.keyword = EARMARK_NO_KEYWORD};
    earmark_open_commands(spotter, from);
    window->open = true;
    window->from = from < spotter->position ? from : spotter->position;
    window->deadline = window->from + em_window_length(samples);
}

void earmark_set_wake(earmark *spotter, uint32_t keyword) {
    if (!HAS_COMMANDS(&spotter->plan) || keyword >= spotter->plan.search.keywords.keyword_count) return;
    *wake_bits(spotter, keyword) |= (uint8_t)(1 << keyword % 8);
    earmark_close_commands(spotter);
}

void earmark_set_window(earmark *spotter, uint64_t samples) {
    spotter->window_samples = em_window_length(samples);
}

void earmark_close_commands(earmark *spotter) {
    switch_commands(spotter, false);
    if (HAS_COMMANDS(&spotter->plan)) em_commands_close(commands_of(spotter), commands_state(spotter));
}

bool earmark_commands_busy(const earmark *spotter) {
    earmark *unchanged = (earmark *)spotter;
    return HAS_COMMANDS(&spotter->plan) &&
           em_commands_busy(commands_of(unchanged), commands_state(unchanged));
}
