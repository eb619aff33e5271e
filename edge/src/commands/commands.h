/* The commands stage: hears the sentences of a grammar in the scorer's rows, and rejects other speech.
 *
 * Two decoders hear each row. One searches the grammar, and the other a loop of all phones, the filler.
 * A sentence may begin at any step that follows a pause. It is dropped once it falls `slack` behind the
 * filler, and may keep no more than `reserve` of a lead over it. It has ended when it is the best path
 * after `long_wait` of silence, or has no rival after `short_wait`. Then verdict.h tests it. Sound that
 * caller.h takes for background counts as silence. earmark.grammar.table makes the table.
 *
 * The columns are those of graph/emission.h, less the cheapest, and then those of pools.h.
 */
#ifndef EARMARK_COMMANDS_H
#define EARMARK_COMMANDS_H

#include "commands/caller.h"
#include "commands/misfit.h"
#include "commands/pools.h"
#include "commands/verdict.h"
#include "graph/emission.h"

/* cffi: begin */
typedef struct {
    em_rows rows;
    em_heads heads;
    em_graph sentences, filler;
    em_misfits misfits;
    em_tests tests;
    em_following following;
    em_pools pools;
    int32_t tail;                    /* the node of the silence after every sentence */
    int32_t slack, reserve, rivalry; /* costs; a rival is within `rivalry` of the best path */
    int32_t intrusion;               /* the most sound in a pause after which a sentence may begin */
    int32_t doubt;        /* taken off each step's evidence of speech, so that a murmur gives none */
    int32_t least_speech; /* less than this is not reported as an utterance */
    int32_t pause, short_wait, long_wait; /* steps */
    /* Steps of silence that end other speech, an incomplete sentence, and a negation. */
    int32_t ending, patience, negation;
} em_commands;

/* An utterance that has ended. It covers the rows from `start_ago` to `end_ago` + 1 before the next. */
typedef struct {
    uint32_t start_ago, end_ago;
    int32_t score; /* in units of EARMARK_SCORE_ONE */
    bool understood;
    const earmark_sentence *sentence; /* NULL if none came near; in the state, until that next changes */
} em_command;

/* Validates the whole table, and that it was compiled for such rows. */
bool em_commands_load(em_commands *commands, earmark_table grammar, const em_rows *rows);
size_t em_commands_state_bytes(const em_commands *commands);
size_t em_commands_scratch_bytes(const em_commands *commands);

/* Forgets all rows, and leaves the grammar open. */
void em_commands_init(const em_commands *commands, void *state);

/* The same, except that the levels of the caller and the room are kept. */
void em_commands_resume(const em_commands *commands, void *state);

/* Starts afresh, as after a pause, with the last `rows_back` rows heard again if they are remembered. */
void em_commands_open(const em_commands *commands, void *state, uint32_t rows_back);

/* For some seconds, or until it is closed, follows whoever spoke these rows. They are counted back as in
 * em_command. */
void em_commands_follow(const em_commands *commands, void *state, uint32_t start_ago, uint32_t end_ago);
void em_commands_close(const em_commands *commands, void *state);

/* Takes every row, open or closed, with the scorer's level. True if an utterance has ended. */
bool em_commands_step(const em_commands *commands, void *state, void *scratch, const uint8_t *row,
                      int32_t level, em_command *heard);

/* Ends the stream, as a long silence would. True if that ended an utterance. */
bool em_commands_flush(const em_commands *commands, void *state, void *scratch, em_command *heard);

/* Whether an utterance is under way that may yet be a command. */
bool em_commands_busy(const em_commands *commands, const void *state);

/* The level at which to hold the scorer's, so that it hears no one but the caller; or EM_NO_LEVEL. */
int32_t em_commands_floor(const em_commands *commands, const void *state);
/* cffi: end */

#endif
