#include "lib/watch/turn.h"

#include <inttypes.h>
#include <stdio.h>

struct stfi_turn_name stfi_turn_name(const struct stfi_turn *turn, uint32_t arg) {
    char iterations[160] = "";
    for (uint32_t d = 0; d < turn->driver->depth; d++) {
        const size_t length = strlen(iterations);
        (void)snprintf(iterations + length, sizeof iterations - length, "%s%" PRId64,
                       d == 0 ? ", iteration " : "/", turn->driver->iterations[d]);
    }
    const uint32_t datum = stfi_arg_number(turn->task.args[arg]);
    const struct stfi_datum *whole = stfi_run_whole(turn->run, datum);
    struct stfi_turn_name name;
    (void)snprintf(name.text, sizeof name.text, "%s%s, argument %u, %s%s",
                   stfi_job_task_name(turn->run->job, turn->number).text, iterations, arg + 1,
                   whole == stfi_run_datum(turn->run, datum) ? "" : "a tile of ",
                   stfi_datum_name(whole).text);
    return name;
}
