/* at_exit FILE: watched host contexts run their last epoch, and are destroyed, while the process
 * exits. C++ destroys static objects through the same list as atexit. Their summaries go to
 * FILE.first and FILE.second. */
#include <stf/stf.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { POINTS = 100000 };

STF_LOOP(count, (i), (STF_ACCUMULATE(STF_SUM(int64_t, sum))), { *sum += 1; });

STF_LOOP(late, (i), (STF_EACH_OUT(int64_t, x)), { *x = i; });

STF_LOOP(last, (i), (STF_EACH_OUT(int64_t, x)), { *x = -i; });

static struct job {
    stf_context *ctx;
    int64_t sum;
    char path[4096];
} jobs[2];

static bool start(struct job *job, const char *name, const char *ending) {
    (void)snprintf(job->path, sizeof job->path, "%s.%s", name, ending);
    const stf_watch_params watching = {
        .dot = "/dev/null", .trace = "/dev/null", .summary = job->path};
    const stf_context_params params = {.backend = STF_HOST_BACKEND, .concurrent = true};
    if (stf_context_create(&job->ctx, &params) != STF_OK ||
        stf_watch_configure(job->ctx, &watching) != STF_OK)
        return false;
    const stf_data sum = stf_data_wrap(job->ctx, &job->sum, 1, sizeof job->sum);
    return stf_run(job->ctx, count, stf_range(POINTS), sum) == STF_OK &&
           stf_submit(job->ctx) == STF_OK &&
           stf_run(job->ctx, count, stf_range(POINTS), sum) == STF_OK;
}

static bool finish(struct job *job) {
    if (!job->ctx || stf_context_destroy(job->ctx) != STF_OK || job->sum != 2 * POINTS)
        return false;
    char text[256] = "";
    FILE *file = fopen(job->path, "r");
    if (!file)
        return false;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    return fclose(file) == 0 && unlink(job->path) == 0 && strstr(text, "epochs: 2,");
}

static bool first_is_right;

static void finish_first(void) {
    first_is_right = stf_loop_check(jobs[0].ctx, &late) == STF_OK && finish(&jobs[0]);
}

__attribute__((destructor)) static void finish_second(void) {
    _exit(first_is_right && stf_loop_check(jobs[1].ctx, &last) == STF_OK && finish(&jobs[1]) ? 0
                                                                                             : 1);
}

/* The handler is older than any that stf's libraries register, and so runs after those. With no
 * disk cache, checking a loop has to start NVRTC. */
int main(int argc, char **argv) {
    const stf_disk_cache_params no_cache = {.disabled = true};
    if (argc == 2 && stf_disk_cache_configure(&no_cache) == STF_OK && atexit(finish_first) == 0 &&
        start(&jobs[0], argv[1], "first") && stf_loop_check(jobs[0].ctx, &count) == STF_OK)
        (void)start(&jobs[1], argv[1], "second");
    return 1; /* the destructor has the last word */
}
