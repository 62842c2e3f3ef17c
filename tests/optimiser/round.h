/* A round: a program's data at one size, in the library and in the model, which run side by side.
 */
#ifndef STF_TESTS_OPTIMISER_ROUND_H
#define STF_TESTS_OPTIMISER_ROUND_H

#include "model.h"
#include "recorder.h"

struct round {
    struct geometry geometry;
    struct model model;
    struct recorder recorder;
    void *wrapped[LASTING_DATA];
};

/* Declares the data in f->ctx, with random contents. The round must not move afterwards. */
void round_begin(struct round *round, struct fixture *f, const struct program *program,
                 struct geometry geometry);

/* Runs every epoch once, with new values, and swaps the buffers. Checking after each epoch waits
 * and changes where data are valid, so runs without it are needed too. */
void round_run(struct round *round, bool checks_epochs);

/* Checks the data, and the gaps of wrapped ones, and destroys them. */
void round_end(struct round *round);

#endif
