/* write_costs FILE: measures some tasks and saves their costs. `freeze` runs it on a release. */
#include <stf/stf.h>

#include <string.h>

STF_LOOP(count_up, (i), (STF_EACH_OUT(int64_t, x)), { *x = i; });

int main(int argc, char **argv) {
    char too_long[200] = {0};
    memset(too_long, 'n', sizeof too_long - 1);
    const char *const labels[] = {"with some spaces", " padded ",     "end 3", "12 34",
                                  "tab\tinside",      "na\xc3\xafve", too_long};

    stf_context *ctx;
    if (argc != 2 || stf_context_create(&ctx, NULL) != STF_OK)
        return 1;
    bool ok = stf_costs_measure(ctx, true) == STF_OK;
    for (int64_t count = 1; count <= 1000000; count *= 100) {
        const stf_data x = stf_data_create(ctx, (size_t)count, sizeof(int64_t));
        for (int run = 0; run < 10; run++) {
            stf_run(ctx, count_up, stf_range(count), x);
            ok = ok && stf_submit(ctx) == STF_OK;
        }
    }
    const stf_data y = stf_data_scalar(ctx, sizeof(int64_t));
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++) {
        stf_label_next_task(ctx, labels[i]);
        stf_run(ctx, count_up, stf_range(1), y);
        ok = ok && stf_submit(ctx) == STF_OK;
    }
    ok = ok && stf_costs_save(ctx, argv[1]) == STF_OK;
    return stf_context_destroy(ctx) == STF_OK && ok ? 0 : 1;
}
