/* A folder for one test's files, which is its working folder and its $XDG_STATE_HOME. */
#ifndef CW_TESTS_SUPPORT_SCRATCH_H
#define CW_TESTS_SUPPORT_SCRATCH_H
#include <stddef.h>

int scratch_setup(void **state);
int scratch_teardown(void **state);
#define scratch_test(name) cmocka_unit_test_setup_teardown(name, scratch_setup, scratch_teardown)

void scratch_write(const char *path, const char *bytes, size_t length);
void scratch_write_text(const char *path, const char *text);
char *scratch_read(const char *path); /* The caller frees it. */

/* As on a full disk, a write beyond this size fails. 0 lifts the limit. */
void scratch_limit_files(size_t bytes);
#endif
