/* A scratch folder for a test's files, and ways to look at those. */
#ifndef STF_TESTS_SUPPORT_FOLDER_H
#define STF_TESTS_SUPPORT_FOLDER_H

#include "fixture.h"

/* A bare test. Afterwards the folder is deleted, and the disk cache has its default settings. */
#define FOLDER_TEST(function)                                                                      \
    cmocka_unit_test_setup_teardown(function, folder_setup, folder_teardown)

int folder_setup(void **state);
int folder_teardown(void **state);

/* The text lasts for the next 7 calls. */
const char *path_of(const char *name);

/* The file's text, which lasts as long as the fixture. */
const char *read_report(struct fixture *f, const char *name);

size_t count_in(const char *text, const char *part);

/* The first line that holds the part, until the next call. */
const char *line_with(const char *text, const char *part);

/* Makes path_of("cache") the disk cache. */
void use_own_disk_cache(void);

/* A new f->ctx under STF_EXPLAIN, with these passes off. */
stf_context *create_explained_context(struct fixture *f, unsigned passes_off);

/* Submits, and returns what that context has explained since the last call. */
const char *explanation_of(struct fixture *f);

#endif
