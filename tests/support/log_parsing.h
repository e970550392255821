/* For tests that feed log text to a reading. The group's state is the built-in profiles. */
#ifndef CW_TESTS_SUPPORT_LOG_PARSING_H
#define CW_TESTS_SUPPORT_LOG_PARSING_H
#include "core/engines/run/log_parser.h"

int log_parsing_load_profiles(void **state);
int log_parsing_free_profiles(void **state);

/* Feeds each line of text, dated by its own prefix. */
const struct summary *log_parsing_say(struct log_parser *parser, const char *text);
const struct summary *log_parsing_say_at(struct log_parser *parser, int64_t written_ms,
                                         const char *text);
const char *log_parsing_fact(const struct log_parser *parser, const char *key); /* "" if absent. */
#endif
