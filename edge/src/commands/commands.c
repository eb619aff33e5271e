#include "commands/commands.h"

#include <string.h>

#include "base/fixed.h"
#include "commands/pause.h"

enum {
    MAX_COST = 1 << 15,
    MAX_WAIT = 1000,
    RECALL_MS = 600,
    GRACE_MS = 90,                           /* a wake word may run on this far past its reported end */
    FAINT_NEGATION = -4 * EARMARK_SCORE_ONE, /* the least fit of a "don't" that is waited on */
    SURE_SPEECH = 4 * EM_NAT, /* the cost of silence at a step whose level may be the caller's */
    UNDER_WAY = 3 * EM_NAT    /* the lead of a sentence that is more than chance */
};

/* The head of the state. The two decoders follow it, and then the ring of rows. */
typedef struct {
    bool open;
    bool judged;                         /* whether `sentence` is of this utterance */
    int32_t score;                       /* of that sentence */
    int32_t newest, remembered, unheard; /* the ring's last row, its rows, and those still to decode */
    int32_t grace;                       /* steps left in which speech does not spoil the pause */
    int32_t lead;                        /* of the best sentence over the filler */
    int32_t speech;                      /* evidence of it, since the last utterance ended */
    uint32_t first_speech, last_speech;  /* steps of the filler */
    em_pause pause;
    em_caller caller;
    earmark_sentence sentence;
} commands_head;

/* The parts of the state and the scratch, for the length of one call. */
typedef struct {
    const em_commands *table;
    commands_head *head;
    em_decoder *sentences, *filler;
    uint8_t *ring;
    int32_t *costs;
    int16_t *misfits;
} parts;

static int32_t all_columns(const em_commands *commands) { return commands->pools.columns + EM_POOLS; }

bool em_commands_load(em_commands *commands, earmark_table grammar, const em_rows *rows) {
    if (!em_table_valid(grammar)) return false;
    em_reader reader = em_section(grammar, "CMDS");
    commands->rows = *rows;
    em_take_int(&reader, rows->step_frames, rows->step_frames);
    em_take_int(&reader, rows->phones, rows->phones);
    em_take_int(&reader, rows->columns, rows->columns);
    em_heads_load(&commands->heads, &reader);
    commands->slack = em_take_int(&reader, 0, MAX_COST);
    commands->reserve = em_take_int(&reader, 0, MAX_COST);
    commands->rivalry = em_take_int(&reader, 0, MAX_COST);
    commands->intrusion = em_take_int(&reader, 0, MAX_COST);
    commands->doubt = em_take_int(&reader, 0, MAX_COST);
    commands->least_speech = em_take_int(&reader, 1, MAX_COST);
    commands->pause = em_take_int(&reader, 1, EM_MAX_PAUSE);
    commands->short_wait = em_take_int(&reader, 1, MAX_WAIT);
    commands->long_wait = em_take_int(&reader, commands->short_wait, MAX_WAIT);
    commands->ending = em_take_int(&reader, commands->short_wait, commands->long_wait);
    commands->patience = em_take_int(&reader, commands->long_wait, MAX_WAIT);
    commands->negation = em_take_int(&reader, commands->patience, MAX_WAIT);
    em_following_load(&commands->following, &reader);
    em_pools_load(&commands->pools, &reader, 2 * rows->phones);
    uint32_t labels = (uint32_t)em_take_int(&reader, 1, UINT16_MAX + 1);
    uint32_t columns = (uint32_t)all_columns(commands);
    em_misfits_load(&commands->misfits, &reader, rows->phones);
    em_tests_load(&commands->tests, &reader, labels);
    if (!em_graph_load(&commands->filler, &reader, columns, 1)) return false;
    if (!em_graph_load(&commands->sentences, &reader, columns, labels)) return false;
    commands->sentences.senses = em_take(&reader, labels, sizeof(em_sense));
    commands->tail = em_take_int(&reader, 0, commands->sentences.node_count - 1);
    /* The first mark of a path must never be forgotten: it is not a label. */
    return em_finished(&reader) && commands->sentences.horizon == INT32_MAX;
}

static int32_t ring_rows(const em_commands *commands) { return em_steps(&commands->rows, RECALL_MS) + 1; }

static size_t decoder_scratch_bytes(const em_commands *commands) {
    return em_larger(em_decoder_scratch_bytes(&commands->sentences),
                     em_decoder_scratch_bytes(&commands->filler));
}

size_t em_commands_state_bytes(const em_commands *commands) {
    return em_align(sizeof(commands_head)) + em_decoder_state_bytes(&commands->sentences) +
           em_decoder_state_bytes(&commands->filler) +
           em_align((size_t)(ring_rows(commands) * commands->rows.columns));
}

size_t em_commands_scratch_bytes(const em_commands *commands) {
    size_t columns = (size_t)all_columns(commands);
    return decoder_scratch_bytes(commands) + columns * (sizeof(int32_t) + sizeof(int16_t));
}

static parts parts_of(const em_commands *commands, void *state, void *scratch) {
    uint8_t *sentences = (uint8_t *)state + em_align(sizeof(commands_head));
    uint8_t *filler = sentences + em_decoder_state_bytes(&commands->sentences);
    int32_t *costs = scratch ? (int32_t *)((uint8_t *)scratch + decoder_scratch_bytes(commands)) : NULL;
    return (parts){commands,
                   state,
                   (em_decoder *)sentences,
                   (em_decoder *)filler,
                   filler + em_decoder_state_bytes(&commands->filler),
                   costs,
                   costs ? (int16_t *)(costs + all_columns(commands)) : NULL};
}

static void end_utterance(const parts *p) {
    p->sentences->count = 0;
    p->head->lead = p->head->speech = 0;
    p->head->judged = false;
    if (!p->head->caller.held) p->head->caller.caller = EM_NO_LEVEL;
}

static void start_afresh(const parts *p, bool open) {
    em_decoder_init(&p->table->sentences, p->sentences);
    em_decoder_init(&p->table->filler, p->filler);
    em_pause_init(&p->head->pause, p->table->pause);
    if (!open) p->head->caller.held = 0;
    end_utterance(p);
    p->head->open = open;
    p->head->unheard = p->head->grace = 0;
}

void em_commands_init(const em_commands *commands, void *state) {
    commands_head *head = memset(state, 0, em_commands_state_bytes(commands));
    em_caller_init(&head->caller);
    em_commands_resume(commands, state);
}

void em_commands_resume(const em_commands *commands, void *state) {
    parts p = parts_of(commands, state, NULL);
    p.head->remembered = 0;
    start_afresh(&p, true);
}

void em_commands_open(const em_commands *commands, void *state, uint32_t rows_back) {
    parts p = parts_of(commands, state, NULL);
    start_afresh(&p, true);
    p.head->unheard = rows_back < (uint32_t)p.head->remembered ? (int32_t)rows_back : p.head->remembered;
    p.head->grace = em_steps(&commands->rows, GRACE_MS);
}

void em_commands_follow(const em_commands *commands, void *state, uint32_t start_ago, uint32_t end_ago) {
    em_caller *caller = &((commands_head *)state)->caller;
    if (end_ago >= EM_LEVELS) return;
    int32_t delay = commands->rows.delay, farthest = start_ago < EM_LEVELS ? (int32_t)start_ago : EM_LEVELS;
    em_caller_hold(caller, delay + (int32_t)end_ago, delay + farthest - 1);
}

void em_commands_close(const em_commands *commands, void *state) {
    parts p = parts_of(commands, state, NULL);
    start_afresh(&p, false);
}

static int32_t cheapest_column(const int32_t *costs, int32_t count) {
    int32_t best = 0;
    for (int32_t column = 1; column < count; column++) best = costs[column] < costs[best] ? column : best;
    return best;
}

/* Turns the costs into those of what the caller says. */
static void follow_caller(const parts *p, int32_t back) {
    const em_commands *table = p->table;
    commands_head *head = p->head;
    int32_t *costs = p->costs, count = table->pools.columns;
    int32_t level = em_caller_level(&head->caller, &table->rows, back);
    em_pause_step(&head->pause, head->grace ? 0 : costs[EM_SILENCE]);
    if (costs[EM_SILENCE] >= SURE_SPEECH && level > head->caller.caller) head->caller.caller = level;

    int32_t fading = em_fading_level(&table->following, &head->caller, &table->rows, back);
    int32_t dearest = em_dearest_silence(&table->following, &head->caller, head->caller.caller, fading);
    int32_t silence = em_clamp(dearest, 0, costs[EM_SILENCE]);
    if (em_too_faint(&table->following, &head->caller, fading))
        for (int32_t column = 0; column < count; column++) costs[column] += table->following.faint_cost;
    costs[EM_SILENCE] = silence;
}

/* From the scorer's emissions in p->costs to the cost and the misfit of every column. */
static void weigh_columns(const parts *p, int32_t back) {
    int32_t count = p->table->pools.columns, cheapest = cheapest_column(p->costs, count);
    int32_t doubt = p->costs[cheapest];
    for (int32_t column = 0; column < count; column++) p->costs[column] -= doubt;
    follow_caller(p, back);
    em_weigh_misfits(&p->table->misfits, p->costs, cheapest, doubt, p->misfits);
    em_fill_pools(&p->table->pools, p->costs, p->misfits);
}

/* Steps the filler, and returns what the step cost it. */
static int32_t step_filler(const parts *p, void *scratch) {
    uint32_t before = p->filler->total;
    if (!p->filler->count) em_decoder_enter(p->filler, 0, 0);
    em_decoder_step(&p->table->filler, p->filler, scratch, p->costs, NULL, EM_NO_CEILING);
    return em_difference(p->filler->total, before);
}

/* The evidence of speech at a step is how much dearer silence is than the best phone. */
static void note_speech(const parts *p) {
    commands_head *head = p->head;
    int32_t evidence = head->grace ? 0 : p->costs[EM_SILENCE] - p->table->doubt;
    head->grace -= head->grace > 0;
    if (evidence <= 0 || !p->filler->count) return;
    if (em_node_of(&p->table->filler, p->filler->tokens[0].node)->column == EM_SILENCE) return;
    if (!head->speech) head->first_speech = p->filler->step - 1;
    head->last_speech = p->filler->step;
    head->speech = em_clamp(head->speech + evidence, 0, MAX_COST);
}

/* Takes one step at p->costs. The totals of the sentences are kept net of the filler's. */
static void hear(const parts *p, void *scratch, int32_t back) {
    const em_commands *table = p->table;
    commands_head *head = p->head;
    em_pause_sound sound =
        em_sound_in_pause(&head->pause, &table->following, &head->caller, &table->rows, back);
    weigh_columns(p, back);
    int32_t filler_cost = em_clamp(step_filler(p, scratch), -MAX_COST, MAX_COST);
    if (sound.plain <= table->intrusion)
        em_decoder_enter(p->sentences, head->lead + sound.plain, (uint16_t)(sound.weighed + 1));
    uint32_t before = p->sentences->total;
    em_decoder_step(&table->sentences, p->sentences, scratch, p->costs, p->misfits,
                    head->lead + filler_cost + table->slack);
    p->sentences->total -= (uint32_t)filler_cost;
    int32_t lead = p->sentences->count ? head->lead - em_difference(p->sentences->total, before) : 0;
    head->lead = em_clamp(lead, -table->slack, table->reserve);
    note_speech(p);
}

static bool under_way(const parts *p) { return p->sentences->count && p->head->lead > UNDER_WAY; }

static const em_mark *last_mark(const parts *p) {
    if (!p->sentences->count) return NULL;
    return em_decoder_mark(&p->table->sentences, p->sentences, p->sentences->tokens[0].mark);
}

static bool is_complete(const parts *p) {
    return last_mark(p) && p->sentences->tokens[0].node == (uint32_t)p->table->tail;
}

static bool is_decoy(const parts *p, const em_token *token) {
    const em_mark *mark = em_decoder_mark(&p->table->sentences, p->sentences, token->mark);
    for (; mark && mark->previous != EM_NO_MARK;
         mark = em_decoder_mark(&p->table->sentences, p->sentences, mark->previous))
        if (mark->label == EM_DECOY) return true;
    return false;
}

/* Whether the best path is a whole sentence, and has been waited on long enough. */
static bool is_finished(const parts *p) {
    const em_decoder *decoder = p->sentences;
    if (!is_complete(p)) return false;
    int32_t wait = p->table->short_wait;
    for (int32_t i = 1; i < decoder->count; i++)
        if (decoder->tokens[i].cost < p->table->rivalry && !is_decoy(p, &decoder->tokens[i]))
            wait = p->table->long_wait;
    return decoder->step - last_mark(p)->step >= (uint32_t)wait;
}

static bool judge(const parts *p, em_verdict *verdict) {
    commands_head *head = p->head;
    head->judged =
        em_test_sentence(&p->table->tests, &p->table->sentences, p->sentences, &head->sentence, verdict);
    if (head->judged) head->score = verdict->score;
    return head->judged;
}

/* The steps of silence that end what has been said, which is no finished sentence. */
static int32_t patience_for(const parts *p) {
    const em_mark *last = last_mark(p);
    em_verdict verdict;
    if (!is_complete(p) && !under_way(p)) return p->table->ending;
    bool negated = last && last->previous != EM_NO_MARK && last->label == EM_NEGATION;
    if (negated && judge(p, &verdict) && verdict.weakest_word >= FAINT_NEGATION) return p->table->negation;
    return p->table->patience;
}

static bool decide(const parts *p, em_command *heard) {
    const commands_head *head = p->head;
    em_verdict verdict;
    bool finished = is_finished(p);
    if (finished && judge(p, &verdict) && verdict.score >= p->table->tests.threshold) {
        *heard = (em_command){verdict.start_ago, verdict.end_ago, verdict.score, true, &head->sentence};
        end_utterance(p);
        return true;
    }
    uint32_t quiet = p->filler->step - head->last_speech;
    if (!head->speech || quiet < (uint32_t)(finished ? p->table->ending : patience_for(p))) return false;
    bool ended = head->speech >= p->table->least_speech;
    *heard = (em_command){p->filler->step - head->first_speech, quiet, head->judged ? head->score : INT16_MIN,
                          false, head->judged ? &head->sentence : NULL};
    end_utterance(p);
    return ended;
}

bool em_commands_step(const em_commands *commands, void *state, void *scratch, const uint8_t *row,
                      int32_t level, em_command *heard) {
    parts p = parts_of(commands, state, scratch);
    int32_t size = ring_rows(commands), columns = commands->rows.columns;
    p.head->newest = (p.head->newest + 1) % size;
    p.head->remembered += p.head->remembered < size - 1;
    memcpy(p.ring + p.head->newest * columns, row, (size_t)columns);
    em_caller_step(&p.head->caller, &commands->rows, level, under_way(&p));
    if (!p.head->open) return false;
    for (int32_t back = p.head->unheard; back >= 0; back--) {
        const uint8_t *recalled = p.ring + (p.head->newest + size - back) % size * columns;
        em_emissions(&commands->heads, &commands->rows, recalled, p.costs);
        hear(&p, scratch, back);
    }
    p.head->unheard = 0;
    return decide(&p, heard);
}

bool em_commands_flush(const em_commands *commands, void *state, void *scratch, em_command *heard) {
    parts p = parts_of(commands, state, scratch);
    bool ended = false;
    uint32_t added = 0;
    while (p.head->open && !ended && added++ <= (uint32_t)commands->negation) {
        for (int32_t column = 0; column < commands->pools.columns; column++)
            p.costs[column] = column == EM_SILENCE ? 0 : UINT8_MAX;
        hear(&p, scratch, 0);
        ended = decide(&p, heard);
    }
    if (ended) {
        heard->start_ago -= heard->start_ago < added ? heard->start_ago : added;
        heard->end_ago -= heard->end_ago < added ? heard->end_ago : added;
    }
    start_afresh(&p, p.head->open);
    p.head->remembered = 0;
    return ended;
}

bool em_commands_busy(const em_commands *commands, const void *state) {
    parts p = parts_of(commands, (void *)state, NULL);
    return p.head->speech && (under_way(&p) || is_complete(&p));
}

int32_t em_commands_floor(const em_commands *commands, const void *state) {
    parts p = parts_of(commands, (void *)state, NULL);
    if (!p.head->caller.held && !under_way(&p)) return EM_NO_LEVEL;
    return em_caller_floor(&commands->following, &p.head->caller);
}
