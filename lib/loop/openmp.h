/* OpenMP, as a library must use it in a process that forks and unloads libraries. */
#ifndef STF_LIB_LOOP_OPENMP_H
#define STF_LIB_LOOP_OPENMP_H

/* How many threads a parallel region that the calling thread opens may have. */
int stfi_openmp_workers(void);

/* The calling thread's number in its region. */
int stfi_openmp_worker(void);

#endif
