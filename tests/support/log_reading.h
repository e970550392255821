/* For tests that feed log text to a reading. The group's state is the built-in profiles. */
#ifndef CW_TESTS_SUPPORT_LOG_READING_H
#define CW_TESTS_SUPPORT_LOG_READING_H
#include "core/engines/reading.h"

int log_reading_load_profiles(void **state);
int log_reading_free_profiles(void **state);

/* Feeds each line of text, dated by its own prefix. */
const struct summary *log_reading_say(struct reading *reading, const char *text);
const struct summary *log_reading_say_at(struct reading *reading, int64_t written_ms,
                                         const char *text);
const char *log_reading_fact(const struct reading *reading, const char *key); /* "" if absent. */
#endif
