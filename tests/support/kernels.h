/* Kernels for tests. Each is a real kernel or a simulated one, as the suite is built, and has a
 * host version. To add one, write it in kernel_bodies.hpp and declare it here.
 *
 * Any grid covers all n elements. `n` is a size_t, and all other numbers and elements are uint32_t,
 * whose arithmetic is exact:
 *
 *     stf_kernel(ctx, k_add, stf_grid_for(n, 64), stf_value(size_t, n), stf_value(uint32_t, 1),
 *                stf_inout(x));
 */
#ifndef STF_TESTS_SUPPORT_KERNELS_H
#define STF_TESTS_SUPPORT_KERNELS_H

#include <stf/stf.h>

STF_IMPORT_KERNEL(k_nothing);  /* () */
STF_IMPORT_KERNEL(k_iota);     /* (n, first, out):  out[i] = first + i */
STF_IMPORT_KERNEL(k_add);      /* (n, a, x):        x[i] += a */
STF_IMPORT_KERNEL(k_multiply); /* (n, a, x):        x[i] *= a */
STF_IMPORT_KERNEL(k_copy);     /* (n, in, out):     out[i] = in[i] */
STF_IMPORT_KERNEL(k_axpy);     /* (n, a, x, y):     y[i] += a * x[i] */
STF_IMPORT_KERNEL(k_sum);      /* (n, in, total):   *total = the sum of in */
STF_IMPORT_KERNEL(k_append);   /* (value, log):     log[++log[0]] = value */
STF_IMPORT_KERNEL(k_is_given); /* (in, out):        *out = in != NULL */

/* (n, a, x, next): k_add, which runs on from x into the tile after it. */
STF_IMPORT_KERNEL(k_add_across);

/* (value, log): k_append, where `log` is not a datum but stf_value(uint32_t *, pinned memory). */
STF_IMPORT_KERNEL(k_append_raw);

/* (microseconds, n, in, out): k_copy after a delay. A simulation runs it as late as it can. */
STF_IMPORT_KERNEL(k_slow_copy);
STF_IMPORT_KERNEL(k_quick_copy); /* the same parameters, and no delay */

/* k_copy, fit for stf_launch.awaits. */
STF_IMPORT_KERNEL(k_awaiting_copy);

/* (struct blob, out): copies the struct's bytes to `out`. */
STF_IMPORT_KERNEL(k_store_blob);
struct blob {
    unsigned char bytes[1001];
};

/* (MANY_VALUES numbers, out): out[i] = number i. */
STF_IMPORT_KERNEL(k_store_many);
#define MANY_VALUES 70

/* (out): stores a struct launch_report. On a GPU it also touches all its dynamic shared memory. */
STF_IMPORT_KERNEL(k_report_launch);
struct launch_report {
    uint32_t grid[3], block[3];
    uint32_t cluster[3]; /* all 1 for none */
    uint32_t shared_bytes;
};

/* (): faults the device. On a GPU no CUDA call of the process works afterwards. */
STF_IMPORT_KERNEL(k_fault);

/* (struct mix, 0 to 4 data): see mix.h. The a and b kernels give different results. */
STF_IMPORT_KERNEL(k_mix_a0);
STF_IMPORT_KERNEL(k_mix_a1);
STF_IMPORT_KERNEL(k_mix_a2);
STF_IMPORT_KERNEL(k_mix_a3);
STF_IMPORT_KERNEL(k_mix_a4);
STF_IMPORT_KERNEL(k_mix_b0);
STF_IMPORT_KERNEL(k_mix_b1);
STF_IMPORT_KERNEL(k_mix_b2);
STF_IMPORT_KERNEL(k_mix_b3);
STF_IMPORT_KERNEL(k_mix_b4);

#endif
